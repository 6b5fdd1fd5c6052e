// A listener in the driver writes events to a volume, and a sidecar copies them to its own log, where
// they last as long as the pod.
import type { V1PodSpec } from "../../../pod/types.ts";
import { compact } from "../../../support/data.ts";
import { escapeForKubelet } from "../../../pod/references.ts";
import type { BuildContext } from "../context.ts";
import { RECORDER_SOURCE, RECORDING_DIRECTORY } from "../recorder.ts";

export const RECORDING_CONTAINER = "spark-on-k8s-recording";
const VOLUME = "spark-on-k8s-recording";
const SOURCE_DIRECTORY = "/opt/spark/recorder";
const CLASSES = `${RECORDING_DIRECTORY}/classes`;
const ORIGIN = ["record_metrics"];

/** Spark puts this on the driver's class path, and on Kubernetes nothing else has a use for it. */
const CLASS_PATH_VARIABLE = "YARN_CONF_DIR";

/** Every Spark has Janino. If it fails, Spark finds no hook, and the run goes on unrecorded. */
const COMPILE = `cd ${RECORDING_DIRECTORY}
jars=\${SPARK_HOME:-/opt/spark}/jars
mkdir -p classes/META-INF/services
"\${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "$jars/*" \\
  org.codehaus.commons.compiler.samples.CompilerDemo -d classes \\
  -classpath "$(printf %s: "$jars"/*.jar)" \\
  ${SOURCE_DIRECTORY}/Recorder.java &&
  echo 'sparkonk8s.Recorder$Hook' >classes/META-INF/services/org.apache.spark.scheduler.ExternalClusterManager
exit 0`;

/** The kubelet stops a native sidecar only once the driver has ended. */
const COPY = `trap 'over=1' TERM
cd ${RECORDING_DIRECTORY}
umask 0
: >>log
exec 3<log
while [ -z "$over" ]; do cat <&3; sleep 1 & [ -n "$over" ] || wait $!; done
cat <&3
echo
cat last 2>/dev/null
exit 0`;

const SIDECAR_SIZE = { cpu: "50m", memory: "32Mi" };

export function addRecorder(context: BuildContext): void {
  const { conf, job } = context;
  if (!job.settings.record_metrics) return;
  conf.setDefault("spark.executor.processTreeMetrics.enabled", "true");
  conf.setDefault("spark.executor.metrics.pollingInterval", "500ms");
  const data = { "Recorder.java": RECORDER_SOURCE };
  context.mountConfigMap("recorder", SOURCE_DIRECTORY, { data }, ORIGIN);
  context.volumes.push(context.trace({ name: VOLUME, emptyDir: {} }, ORIGIN));
  context.mounts.push(context.trace({ name: VOLUME, mountPath: RECORDING_DIRECTORY }, ORIGIN));
}

/** Both have the driver's image and rights, and so pass the same policies. */
export function addRecordingContainers(context: BuildContext, spec: V1PodSpec): void {
  if (!context.job.settings.record_metrics) return;
  const { image, imagePullPolicy, resources, securityContext, env = [] } = spec.containers[0];
  const given = env.find(({ name }) => name === CLASS_PATH_VARIABLE);
  if (given?.valueFrom) context.blame(given, "with record_metrics, give this variable as a value");
  spec.containers[0].env = [
    ...env.filter((variable) => variable !== given),
    { name: CLASS_PATH_VARIABLE, value: given?.value ? `${given.value}:${CLASSES}` : CLASSES },
  ];
  const shared = { image, imagePullPolicy, securityContext };
  const mount = { name: VOLUME, mountPath: RECORDING_DIRECTORY };
  const source = { name: "spark-on-k8s-recorder", mountPath: SOURCE_DIRECTORY, readOnly: true };
  // A CPU limit where the driver has one keeps the pod's class of service, and satisfies a quota.
  const limits = resources?.limits?.cpu ? SIDECAR_SIZE : { memory: SIDECAR_SIZE.memory };
  const containers = [{
    name: "spark-on-k8s-recorder",
    ...shared,
    command: ["sh", "-c", escapeForKubelet(COMPILE)],
    resources,
    volumeMounts: [source, mount],
  }, {
    name: RECORDING_CONTAINER,
    ...shared,
    command: ["sh", "-c", COPY],
    restartPolicy: "Always",
    resources: { requests: SIDECAR_SIZE, limits },
    volumeMounts: [mount],
  }].map((container) => context.trace(structuredClone(compact(container)), ORIGIN));
  spec.initContainers = [...spec.initContainers ?? [], ...containers];
}
