/** The labels by which a run's objects are found. Live runs carry them, so they never change. */
export const LABELS = {
  appId: "spark-app-id",
  appName: "spark-app-name",
  role: "spark-role",
  uiProxy: "spark-ui-proxy",
  managedBy: "app.kubernetes.io/managed-by",
} as const;

export const MANAGER = "spark-on-k8s";

/** Names the container that runs Spark, for kubectl and for us. */
export const DEFAULT_CONTAINER_ANNOTATION = "kubectl.kubernetes.io/default-container";
