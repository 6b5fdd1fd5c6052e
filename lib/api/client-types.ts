// The options and reports that only the client's own methods have.
import type { CallOptions } from "../kube/requests.ts";
import type { RunSelector } from "../model/types.ts";
import type { Check } from "../namespace/doctor/check.ts";
import type { SetupObject } from "../namespace/objects.ts";
import type { SetupChange } from "../namespace/setup.ts";

/**
 * A run's ID in the client's namespace, or anything that names a run, such as a {@link Run}. A job's
 * name means its latest run. `kill` and `delete` accept a name only if the job has one run.
 */
export type RunReference = string | RunSelector;

/** Where to look. */
export interface ListOptions extends CallOptions {
  /** The client's namespace unless given. */
  namespace?: string;
  /** Looks in every namespace. */
  all_namespaces?: boolean;
}

/** Where drivers run. */
export interface NamespaceOptions extends CallOptions {
  /** The client's namespace unless given. */
  namespace?: string;
  /** The drivers' service account; `spark` unless given. */
  service_account?: string;
}

/** Options of preparing a namespace. */
export interface SetupOptions extends NamespaceOptions {
  /** Service accounts that may submit and manage runs, each as `NAMESPACE:ACCOUNT`. */
  submitters?: readonly string[];
  /** Only works out the objects, and contacts no cluster. */
  dry_run?: boolean;
}

/** What preparing a namespace did. */
export interface SetupReport {
  /** The namespace. */
  namespace: string;
  /** Whether no cluster was contacted. */
  dry_run: boolean;
  /** The objects that it needs. */
  resources: SetupObject[];
  /** What was done to each object. A dry run has no `changes`, `context` or `server`. */
  changes?: SetupChange[];
  /** The kubeconfig context that was used. */
  context?: string;
  /** The API server that was used. */
  server?: string;
}

/** What would stop a run. */
export interface DoctorReport {
  /** The namespace that was checked. */
  namespace: string;
  /** Whether no check failed. */
  passed: boolean;
  /** Each check. */
  checks: Check[];
}
