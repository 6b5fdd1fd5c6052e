import type { Retention } from "../../history/limits.ts";
import type { CallOptions } from "../../kube/requests.ts";

/** How a monitor is installed. What is not given stays as the last install had it. */
export interface MonitorSettings extends Retention {
  /** An image that has `deno` on its path; Deno's own distroless image unless given. */
  image?: string;
  /** The Secret with which that image is pulled. */
  image_pull_secret?: string;
  /** The storage class of a new volume; the cluster's default unless given. */
  storage_class?: string;
}

/** Options of installing a monitor. */
export interface InstallOptions extends MonitorSettings, CallOptions {
  /** The file that says where alerts go. */
  config?: string;
  /** Only works out the objects of a first install, and contacts no cluster. */
  dry_run?: boolean;
  /** Seconds to wait until the monitor answers; 300 unless given. */
  timeout?: number;
  /** Is told what the install is waiting for. */
  on_progress?: (message: string) => void;
}

/** One object of an installed monitor, as plain JSON. */
export interface MonitorObject {
  /** Its group and version. */
  apiVersion: string;
  /** Such as `StatefulSet`. */
  kind: string;
  /** Its name, place, labels and annotations. */
  metadata: {
    name: string;
    namespace: string;
    labels: Record<string, string>;
    annotations?: Record<string, string>;
  };
  /** The fields of its kind. */
  [field: string]: unknown;
}

/** What became of one object of a monitor. */
export interface MonitorChange {
  /** Such as `StatefulSet`. */
  kind: string;
  /** Its name. */
  name: string;
  /** What was done to it. */
  action: "created" | "updated" | "unchanged" | "deleted" | "kept";
}

/** What installing or uninstalling a monitor did. */
export interface InstallReport {
  /** The namespace. */
  namespace: string;
  /** What was done to each object. Empty in a dry run. */
  changes: MonitorChange[];
  /** In a dry run, the objects. The Secret with the token is not among them. */
  resources?: MonitorObject[];
  /** The kubeconfig context that was used, unless it was a dry run. */
  context?: string;
  /** The API server that was used, unless it was a dry run. */
  server?: string;
}

/** Options of uninstalling a monitor. */
export interface UninstallOptions extends CallOptions {
  /** Also deletes the volume, and so every stored run. */
  delete_history?: boolean;
}
