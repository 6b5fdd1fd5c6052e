import type { V1PolicyRule } from "@kubernetes/client-node";

/** Verbs for each resource. */
export type Permissions = Readonly<Record<string, readonly string[]>>;

/** What Spark's own client asks for. It lists and sweeps claims even if a job has no volume. */
export const DRIVER_PERMISSIONS: Permissions = {
  pods: ["get", "list", "watch", "create", "patch", "delete", "deletecollection"],
  configmaps: ["create", "deletecollection"],
  services: ["deletecollection"],
  persistentvolumeclaims: ["list", "create", "deletecollection"],
};

/** What submit, wait, logs, kill and diagnose ask for. A retried submit reads what it had made. */
export const SUBMITTER_PERMISSIONS: Permissions = {
  pods: ["get", "list", "watch", "create", "patch", "delete"],
  "pods/log": ["get"],
  // For result files, the UI and Spark Connect. Kubernetes checks one verb or both, by its version.
  "pods/portforward": ["get", "create"],
  services: ["get", "create"],
  // The last three are for the records of keyed runs.
  configmaps: ["get", "create", "list", "update", "delete"],
  // Spark Connect reads its token.
  secrets: ["get", "create"],
  events: ["list"],
  jobs: ["get", "list", "create", "patch", "delete"],
  cronjobs: ["get", "list", "create", "update", "delete"],
  // To count a run that is started by hand, and to keep a changed or resumed schedule from running
  // for a past time.
  "cronjobs/status": ["patch"],
  podgroups: ["get", "create"],
};

/** Kubernetes' own `admin` role lacks these, and a submit can do without them. */
export const RARE_RESOURCES: readonly string[] = ["cronjobs/status", "podgroups"];

export function groupOf(resource: string): string {
  if (resource === "podgroups") return "scheduling.volcano.sh";
  return resource.includes("jobs") ? "batch" : "";
}

export function asRules(permissions: Permissions): V1PolicyRule[] {
  return Object.entries(permissions)
    .map(([resource, verbs]) => ({
      apiGroups: [groupOf(resource)],
      resources: [resource],
      verbs: [...verbs],
    }));
}
