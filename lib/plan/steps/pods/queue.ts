// What a batch scheduler needs to see on a run's pods. Its gang is in gang.ts.
import type { Settings } from "../../../job/job.ts";
import { cleanName } from "../../../job/run-identity.ts";
import { DNS_SUBDOMAIN, LABEL_VALUE } from "../../../pod/names.ts";
import { type Role, ROLES } from "../../../pod/template.ts";
import { K8S, KEYS } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { deployedKind } from "../../../job/controller.ts";
import { setDriverVariable } from "../routing/route-secrets.ts";
import { driverScheduler } from "../conf/pod-conf.ts";

export const KUEUE_QUEUE = "kueue.x-k8s.io/queue-name";
export const VOLCANO_GROUP = "scheduling.k8s.io/group-name";
export const VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name";
export const VOLCANO_STEP = "org.apache.spark.deploy.k8s.features.VolcanoFeatureStep";
export const POD_GROUP_TEMPLATE = `${K8S}scheduler.volcano.podGroupTemplateFile`;
export const YUNIKORN = "yunikorn.apache.org/";

const YUNIKORN_ID = `${YUNIKORN}app-id`;
const KUEUE_PARENT = "kueue.x-k8s.io/pod-suspending-parent";
const QUEUE = ["queue"];

/** Labels or annotations to set. An undefined value means that the job must not have the key. */
type Marks = Record<string, string | undefined>;

/** Puts both roles in the job's queue, and refuses conf that gets only part of the way there. */
export function joinQueue(context: BuildContext): void {
  const { queue } = context.job.settings;
  refuseVolcanoConf(context);
  if (queue) join(context, queue);
  else warnOfUnqueuedExecutors(context);
}

function join(context: BuildContext, { scheduler, name }: NonNullable<Settings["queue"]>): void {
  const { problems } = context;
  if (!scheduler) {
    return problems.error([...QUEUE, "scheduler"], "is required: kueue, volcano or yunikorn");
  }
  const rules = {
    kueue: [DNS_SUBDOMAIN, LABEL_VALUE],
    volcano: [DNS_SUBDOMAIN],
    yunikorn: [LABEL_VALUE],
  };
  const broken = rules[scheduler].find(({ pattern }) => name && !pattern.test(name));
  if (broken) return problems.error([...QUEUE, "name"], broken.message);
  if (scheduler === "kueue") return joinKueue(context, name);
  useScheduler(context, scheduler);
  if (scheduler === "volcano") joinVolcano(context);
  else joinYunikorn(context, name);
}

/** Kueue admits each pod by itself: a group would wait for executors that only its driver can make. */
function joinKueue(context: BuildContext, name: string | undefined): void {
  if (!name) return context.problems.error(QUEUE, "needs the name of a LocalQueue");
  for (const role of ROLES) {
    mark(context, role, "labels", {
      [KUEUE_QUEUE]: name,
      "kueue.x-k8s.io/pod-group-name": undefined,
    });
  }
  // Kueue would otherwise skip a pod whose owner it manages.
  mark(context, "executor", "labels", { "kueue.x-k8s.io/managed": "true" });
  if (!written(context, "executor", "annotations", KUEUE_PARENT)) {
    mark(context, "executor", "annotations", { [KUEUE_PARENT]: "spark-driver" });
  }
}

function joinVolcano(context: BuildContext): void {
  // Volcano reserves a gang once, from the moment that its PodGroup exists.
  if (deployedKind(context.job.settings)) {
    context.problems.error(
      QUEUE,
      `with ${context.controlledFor}, Volcano would need a PodGroup for each run, and nothing ` +
        `makes one; to go without a gang, set ${K8S}scheduler.name and give both roles the ` +
        `annotation ${VOLCANO_QUEUE}`,
    );
  }
  for (const role of ROLES) {
    mark(context, role, "annotations", {
      [VOLCANO_GROUP]: context.id.appId,
      [VOLCANO_QUEUE]: undefined,
    });
  }
}

function joinYunikorn(context: BuildContext, name: string | undefined): void {
  for (const role of ROLES) {
    // YuniKorn groups the pods by Spark's own label, unless one of these says otherwise.
    const overrides = { [YUNIKORN_ID]: undefined, [`${YUNIKORN}queue`]: undefined };
    mark(context, role, "labels", { ...overrides, applicationId: undefined, queue: name });
    mark(context, role, "annotations", {
      ...overrides,
      [`${YUNIKORN}task-groups`]: undefined,
      [`${YUNIKORN}task-group-name`]: undefined,
    });
  }
}

/**
 * No template can hold an attempt's ID. YuniKorn puts the pod's UID in place of this suffix, and
 * the driver gives the result to its executors.
 */
export function nameAttemptForYunikorn(context: BuildContext): void {
  const { conf, job: { settings } } = context;
  const scheduler = driverScheduler(context) ??
    settings.driver_pod_template?.spec?.schedulerName;
  const hasOwnId = ROLES.some((role) =>
    written(context, role, "labels", YUNIKORN_ID) ||
    written(context, role, "labels", "applicationId") ||
    written(context, role, "annotations", YUNIKORN_ID)
  );
  if (scheduler !== "yunikorn" || hasOwnId) return;
  // This prefix and a UID together are as long as a label may be.
  const prefix = cleanName(context.name, 26);
  const valueFrom = { fieldRef: { fieldPath: "metadata.uid" } };
  setDriverVariable(context, { name: "SPARK_DRIVER_POD_UID", valueFrom }, QUEUE);
  conf.set(KEYS.driver.labels + YUNIKORN_ID, `${prefix}-uniqueautogen`, QUEUE);
  context.confVariables.set(
    KEYS.executor.labels + YUNIKORN_ID,
    `${prefix}-$(SPARK_DRIVER_POD_UID)`,
  );
}

function useScheduler({ conf, job, problems }: BuildContext, scheduler: string): void {
  const message = `disagrees with the queue's scheduler, ${scheduler}; remove it`;
  for (const key of ["", "driver.", "executor."].map((role) => `${K8S}${role}scheduler.name`)) {
    if ((conf.get(key) ?? scheduler) !== scheduler) conf.fail(key, message);
  }
  for (const template of ROLES.map((role) => `${role}_pod_template` as const)) {
    if ((job.settings[template]?.spec?.schedulerName ?? scheduler) === scheduler) continue;
    problems.error([template, "spec", "schedulerName"], message);
  }
  conf.set(`${K8S}scheduler.name`, scheduler, QUEUE);
}

function mark(
  context: BuildContext,
  role: Role,
  kind: "labels" | "annotations",
  marks: Marks,
): void {
  for (const [name, value] of Object.entries(marks)) {
    const own = written(context, role, kind, name);
    if (own && own.value !== value) {
      context.problems.error(own.path, "is decided by the queue setting; remove it");
    } else if (value !== undefined) context.conf.set(KEYS[role][kind] + name, value, QUEUE);
  }
}

/** A label or an annotation that the job itself gives a role. */
function written(
  { conf, job }: BuildContext,
  role: Role,
  kind: "labels" | "annotations",
  name: string,
): { value: string; path: Path } | undefined {
  const entry = conf.entry(KEYS[role][kind] + name);
  if (entry) return { value: entry.value, path: entry.origin ?? [] };
  const template = `${role}_pod_template` as const;
  const value = job.settings[template]?.metadata?.[kind]?.[name];
  return value === undefined ? undefined : { value, path: [template, "metadata", kind, name] };
}

/** Only spark-submit makes the PodGroup that these keys are about. */
function refuseVolcanoConf({ conf }: BuildContext): void {
  const advice = "remove it, and set queue with the scheduler volcano";
  if (conf.has(POD_GROUP_TEMPLATE)) {
    conf.fail(POD_GROUP_TEMPLATE, `is read only by spark-submit; ${advice}`);
  }
  for (const key of ROLES.map((role) => `${K8S}${role}.pod.featureSteps`)) {
    if (!conf.list(key).includes(VOLCANO_STEP)) continue;
    conf.fail(key, `Volcano's step names a PodGroup that only spark-submit creates; ${advice}`);
  }
}

/** Only a warning, because a job with only its driver in the queue still runs. */
function warnOfUnqueuedExecutors(context: BuildContext): void {
  const label = written(context, "driver", "labels", KUEUE_QUEUE);
  if (!label || written(context, "executor", "annotations", KUEUE_PARENT)) return;
  const message = "puts only the driver in Kueue's queue; set queue with the scheduler kueue";
  context.problems.warn(label.path, message);
}
