import assert from "node:assert/strict";
import { cluster, type Json, type Namespace, QUICK_JVM } from "./cluster.ts";

/** Runs real spark-submit in cluster mode, and resolves to the driver pod that it made. */
export async function realDriverPod(namespace: Namespace, words: string[]): Promise<Json> {
  const { success, stderr } = await new Deno.Command(`${cluster.sparkHome}/bin/spark-submit`, {
    args: ["--conf", "spark.kubernetes.submission.waitAppCompletion=false", ...words],
    env: {
      SPARK_HOME: cluster.sparkHome,
      SPARK_SUBMIT_OPTS: QUICK_JVM,
      KUBECONFIG: cluster.kubeconfig,
    },
  }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  const pods = await namespace.list("pods", "spark-role=driver,spark-version");
  assert.equal(pods.length, 1);
  return pods[0];
}

const SPARKS_OWN_LABELS = /^(spark-(app-selector|app-id|version)|app.kubernetes.io\/managed-by)$/;
const SPARKS_OWN_ENV = /^SPARK_(USER|APPLICATION_ID|CONF_DIR)$/;

/** A driver pod without what each tool adds for its own use. */
export function comparable({ metadata, spec }: Json) {
  // Cluster mode puts Spark's container last.
  const container = spec.containers.find(({ args }: Json) => args?.[0] === "driver");
  // Without a volume of the user's to spill to, cluster mode adds one with a random path.
  const isOwnMount = ({ name, mountPath }: Json) =>
    /^(kube-api-access|spark-conf-volume|pod-template-volume|spark-on-k8s)/.test(name) ||
    mountPath.startsWith("/var/data/spark-");
  const byName = (list: Json[] = []) =>
    Object.fromEntries(list.map((entry) => [entry.name, entry]));
  const mounts = container.volumeMounts.filter((mount: Json) => !isOwnMount(mount));
  const without = (map: object, pattern: RegExp) =>
    Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !pattern.test(key)));
  return {
    labels: without(metadata.labels, SPARKS_OWN_LABELS),
    annotations: without(metadata.annotations, /default-container$|^spark-on-k8s.io\//),
    image: [container.image, container.imagePullPolicy],
    resources: container.resources,
    env: byName(
      container.env.filter(({ name, value }: Json) =>
        !SPARKS_OWN_ENV.test(name) && !value?.startsWith("/var/data/spark-")
      ),
    ),
    mounts: byName(mounts),
    volumes: byName(spec.volumes.filter(({ name }: Json) => name in byName(mounts))),
    placement: [
      spec.serviceAccountName,
      spec.nodeSelector,
      spec.schedulerName,
      spec.imagePullSecrets,
      spec.tolerations,
    ],
    sidecars: spec.containers.filter((other: Json) => other !== container).map((
      { name, resources }: Json,
    ) => [name, resources]),
  };
}
