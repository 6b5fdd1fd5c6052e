import { LABELS } from "../../job/run-identity.ts";
import { type Api, ApiError, hasStatus } from "../../kube/api.ts";
import { type CallOptions, firstContact } from "../../kube/requests.ts";
import { type RunPlan, runsAlone } from "../../plan/build.ts";
import type { Live, PlannedPod, RunResource, V1CronJob, V1Pod } from "../../pod/types.ts";
import { COMMON_IMAGE, KEYS } from "../../spark/keys.ts";
import { getOwn } from "../../support/data.ts";
import { joinErrors, SparkOnK8SError } from "../../support/errors.ts";
import { annotation, driverConf } from "../../model/driver.ts";
import { gated, ownedBy, type Sendable, writeObject } from "./objects.ts";

/** Takes every object, and one executor pod, through admission, and stores none. */
export async function askAdmission(api: Api, plan: RunPlan, options: CallOptions): Promise<void> {
  const driver = await admit(api, gated(plan.root), plan, options);
  requireFields(plan.root, driver);
  await admitAttempt(api, plan, options);
  const executor = sampleExecutor(plan);
  const results = await Promise.allSettled([...plan.dependents, ...executor ? [executor] : []]
    .map((object) => admit(api, ownedBy(driver, object), plan, options)));
  const errors = results.flatMap((result) => result.status === "rejected" ? [result.reason] : []);
  if (errors.length === 0) return;
  throw errors.find((error) => !(error instanceof ApiError)) ?? joinErrors(errors);
}

/** A Job is admitted whatever its pods are like, and would then try for ever to create one. */
export async function admitAttempt(
  api: Api,
  plan: RunPlan,
  options: CallOptions,
  { startsNow = true } = {},
): Promise<void> {
  if (plan.root === plan.pod) return;
  const admitted = await admit(api, gated(plan.pod), plan, options).catch((error: unknown) => {
    // The Job creates the pod with its own rights, and a quota may have room by then.
    const harmless = hasStatus(error, 403) && (error.message.includes("cannot create resource") ||
      (!startsNow && error.message.includes("exceeded quota")));
    if (!harmless) throw error;
  });
  if (admitted) refuseInjectedSidecars(plan.pod, admitted);
}

/** This annotation lists the injected sidecars that end by themselves once the driver has. */
const SELF_ENDING = "sidecars.spark-on-k8s.io/self-ending";

/** While a sidecar runs, its Job neither ends nor retries, and holds up the job's schedule. */
function refuseInjectedSidecars(sent: V1Pod, admitted: V1Pod): void {
  const namesIn = ({ spec }: V1Pod): string[] => spec?.containers.map(({ name }) => name) ?? [];
  const known = [...namesIn(sent), ...annotation(admitted, SELF_ENDING)?.split(/[\s,]+/) ?? []];
  const injected = namesIn(admitted).filter((name) => !known.includes(name)).join(",");
  if (!injected) return;
  throw new SparkOnK8SError(
    "operation_error",
    `This cluster adds the sidecar ${injected} to the driver, which would keep its Job from ending\n` +
      "Have its webhook inject a native sidecar or none, through driver_annotations or driver_labels\n" +
      `If it ends by itself, add ${SELF_ENDING}: "${injected}" to driver_annotations`,
  );
}

/** A server drops the fields that it does not know, and would then keep a weaker promise. */
export function requireFields(sent: RunResource, stored: RunResource): void {
  const fieldsOf = ({ kind, spec }: V1CronJob): object =>
    kind === "Pod" ? {} : { timeZone: spec.timeZone, ...spec.jobTemplate?.spec ?? spec };
  const kept = fieldsOf(stored as V1CronJob);
  const dropped = Object.entries(fieldsOf(sent as V1CronJob))
    .filter(([name, value]) => value !== undefined && getOwn(kept, name) === undefined);
  if (dropped.length === 0) return;
  throw new SparkOnK8SError(
    "operation_error",
    `This cluster's ${sent.kind}s have no ${dropped.map(([name]) => name).join(" or ")}. ` +
      "retries, ttl_after_finished, schedule and restart need Kubernetes 1.29 or later",
  );
}

export function admit<Sent extends Sendable>(
  api: Api,
  body: Sent,
  plan: RunPlan,
  options: CallOptions,
): Promise<Live<Sent>> {
  return writeObject(api, body, plan, firstContact(options), "All");
}

/** An executor pod as Spark would send it, unless the run has none or only Spark can know it. */
export function sampleExecutor(plan: RunPlan): PlannedPod | undefined {
  const { executorPod, pod: driver, appId, namespace } = plan;
  if (!executorPod || runsAlone(plan)) return undefined;
  const { containers: [spark, ...sidecars], ...spec } = executorPod.spec;
  const image = driverConf(driver, KEYS.executor.image) ?? driverConf(driver, COMMON_IMAGE);
  const serviceAccountName = driverConf(driver, KEYS.executor.serviceAccount) ??
    driver.spec.serviceAccountName;
  const { labels, annotations } = executorPod.metadata ?? {};
  return {
    ...executorPod,
    kind: "Pod",
    metadata: {
      name: `${appId}-exec-1`,
      namespace,
      annotations,
      labels: { ...labels, [LABELS.role]: "executor" },
    },
    spec: {
      ...spec,
      serviceAccountName,
      restartPolicy: "Never",
      containers: [{ ...spark, image }, ...sidecars],
    },
  };
}
