// Under a Job, Kubernetes names each attempt's pod, so the driver learns who it is only as it starts.
import { APP_ID_VARIABLE, LABELS } from "../../../job/run-identity.ts";
import { scheduledParamsOf } from "../../../job/scheduled-params.ts";
import { isPreemptedByDeletion } from "../../../pod/eviction.ts";
import type { V1EnvVar, V1PodSpec } from "../../../pod/types.ts";
import { START_ATTEMPT_SH } from "../../../programs/embedded.ts";
import { K8S } from "../../../spark/keys.ts";
import type { BuildContext } from "../context.ts";
import { fillScript } from "./params.ts";
import { nameAttemptForYunikorn } from "./queue.ts";

const DIRECTORY = "/opt/spark/attempt";
const FILE = "start.sh";
const OWN_BASH_ENV = "SPARK_NEXT_BASH_ENV";
const SCHEDULED_TIME = "SPARK_SCHEDULED_TIME";
const OWN_POD = "SPARK_OWN_POD_PATH";

/** A proxy that a mesh injects as an ordinary sidecar would keep the Job from ending. */
export const NATIVE_PROXY: Readonly<Record<string, string>> = {
  "sidecar.istio.io/nativeSidecar": "true",
  // Linkerd renamed this annotation in 2.19 and in 2.20.
  "config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
  "config.beta.linkerd.io/proxy-enable-native-sidecar": "true",
  "config.linkerd.io/proxy-enable-native-sidecar": "true",
};

const KEYS_WITH_THE_ID = [
  "spark.app.id",
  `${K8S}driver.pod.name`,
  `${K8S}executor.podNamePrefix`,
  `${K8S}executor.label.${LABELS.appId}`,
];

/** Lets the kubelet fill in the conf that names the driver, and ships the script that starts it. */
export function addAttemptIdentity(context: BuildContext, origin: string): void {
  const { conf, confVariables } = context;
  for (const key of KEYS_WITH_THE_ID.filter((key) => !conf.entry(key)?.origin)) {
    conf.delete(key);
    confVariables.set(key, `$(${APP_ID_VARIABLE})`);
  }
  // Spark then takes SPARK_LOCAL_HOSTNAME, and puts an IPv6 address in the brackets that it needs.
  conf.delete("spark.driver.host");
  nameAttemptForYunikorn(context);
  const scheduled = scheduledParamsOf(context.job);
  const script = (scheduled ? fillScript(scheduled) : "") + START_ATTEMPT_SH;
  context.mountConfigMap("attempt", DIRECTORY, { data: { [FILE]: script } }, [origin]);
}

export function addAttemptVariables(context: BuildContext, spec: V1PodSpec): void {
  const [container] = spec.containers;
  const { env = [] } = container;
  const { schedule, retries } = context.job.settings;
  const fields = {
    [APP_ID_VARIABLE]: "metadata.name",
    SPARK_RUN_ID: "metadata.labels['batch.kubernetes.io/job-name']",
    SPARK_LOCAL_HOSTNAME: "status.podIP",
  };
  const given = env.map((variable): V1EnvVar => {
    if (Object.hasOwn(fields, variable.name)) {
      context.blame(variable, `${variable.name} is set for each attempt; remove it`);
    }
    if (variable.name === SCHEDULED_TIME && schedule) {
      const message = `${SCHEDULED_TIME} is set for each scheduled run; remove it, ` +
        "or set schedule to null to submit a run for that time";
      context.blame(variable, message);
    }
    return variable.name === "BASH_ENV" ? { ...variable, name: OWN_BASH_ENV } : variable;
  });
  const ownPod = `/api/v1/namespaces/${context.namespace}/pods/$(${APP_ID_VARIABLE})`;
  const reportsDeletion = retries !== undefined && isPreemptedByDeletion(spec);
  container.env = [
    ...Object.entries(fields).map(([name, fieldPath]) => (
      { name, valueFrom: { fieldRef: { fieldPath } } }
    )),
    ...given,
    ...reportsDeletion ? [{ name: OWN_POD, value: ownPod }] : [],
    { name: "BASH_ENV", value: `${DIRECTORY}/${FILE}` },
  ];
}
