// A listener in the driver writes events to a volume, and a sidecar copies them to its own log, where
// they last as long as the pod.
import type { V1PodSpec } from "../../../pod/types.ts";
import { RECORDER_DIRECTORY, RECORDING_DIRECTORY } from "../../../programs/contract.ts";
import {
  COMPILE_RECORDER_SH,
  COPY_RECORDING_SH,
  RECORDER_JAVA,
} from "../../../programs/embedded.ts";
import { METRICS_KEYS } from "../../../spark/keys.ts";
import { compact } from "../../../support/data.ts";
import { escapeForKubelet } from "../../../pod/references.ts";
import type { BuildContext } from "../context.ts";

export const RECORDING_CONTAINER = "spark-on-k8s-recording";
const VOLUME = "spark-on-k8s-recording";
const CLASSES = `${RECORDING_DIRECTORY}/classes`;
const ORIGIN = ["record_metrics"];

const SIDECAR_SIZE = { cpu: "50m", memory: "32Mi" };

export function addRecorder(context: BuildContext): void {
  const { conf, job } = context;
  if (!job.settings.record_metrics) return;
  conf.setDefault(METRICS_KEYS.processTree, "true");
  conf.setDefault(METRICS_KEYS.polling, "500ms");
  context.classPath.push(CLASSES);
  const data = { "Recorder.java": RECORDER_JAVA };
  context.mountConfigMap("recorder", RECORDER_DIRECTORY, { data }, ORIGIN);
  context.mountVolume({ name: VOLUME, emptyDir: {} }, { mountPath: RECORDING_DIRECTORY }, ORIGIN);
}

/** Both containers have the driver's image and rights, so they pass the same policies. */
export function addRecordingContainers(context: BuildContext, spec: V1PodSpec): void {
  if (!context.job.settings.record_metrics) return;
  const { image, imagePullPolicy, resources, securityContext } = spec.containers[0];
  const shared = { image, imagePullPolicy, securityContext };
  const mount = { name: VOLUME, mountPath: RECORDING_DIRECTORY };
  const source = { name: "spark-on-k8s-recorder", mountPath: RECORDER_DIRECTORY, readOnly: true };
  // A CPU limit where the driver has one keeps the pod's class of service, and satisfies a quota.
  const limits = resources?.limits?.cpu ? SIDECAR_SIZE : { memory: SIDECAR_SIZE.memory };
  const containers = [{
    name: "spark-on-k8s-recorder",
    ...shared,
    command: ["sh", "-c", escapeForKubelet(COMPILE_RECORDER_SH)],
    resources,
    volumeMounts: [source, mount],
  }, {
    name: RECORDING_CONTAINER,
    ...shared,
    command: ["sh", "-c", COPY_RECORDING_SH],
    restartPolicy: "Always",
    resources: { requests: SIDECAR_SIZE, limits },
    volumeMounts: [mount],
  }].map((container) => context.trace(structuredClone(compact(container)), ORIGIN));
  spec.initContainers = [...spec.initContainers ?? [], ...containers];
}
