// Kubernetes' own Job and CronJob retry and schedule a driver, which becomes their pod template.
import type { V1PodFailurePolicyRule } from "@kubernetes/client-node";
import { deployedKind, MAX_CRON_JOB_NAME } from "../../../job/controller.ts";
import { CONTROLLED_LABEL, DEPLOYED_LABEL, LABELS } from "../../../job/run-identity.ts";
import { DEFAULT_HISTORY, DEFAULT_TIME_ZONE } from "../../../job/settings.ts";
import { clockHazard } from "../../../pod/clock-changes.ts";
import { nextTimes, parseCron, timeZoneProblem } from "../../../pod/cron.ts";
import {
  EVICTION_CONDITIONS,
  isPreemptedByDeletion,
  PREEMPTED_EXIT_CODE,
} from "../../../pod/eviction.ts";
import type { PlannedCronJob, PlannedJob, PlannedPod, V1CronJob } from "../../../pod/types.ts";
import { K8S } from "../../../spark/keys.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { paramAnnotations } from "./params.ts";

const POLICIES = { forbid: "Forbid", allow: "Allow", replace: "Replace" };

/** Refuses what cannot work under a Job. */
export function checkController(context: BuildContext, pod: PlannedPod, setting: string): void {
  const { problems, conf, job: { settings } } = context;
  if (setting === "restart") {
    for (const name of ["schedule", "retries", "ttl_after_finished"] as const) {
      if (settings[name] === undefined) continue;
      problems.error([name], "excludes restart: always; keep one, or remove it with null");
    }
  }
  if (deployedKind(settings) && context.name.length > MAX_CRON_JOB_NAME) {
    problems.error([setting], `needs a job name of at most ${MAX_CRON_JOB_NAME} characters`);
  }
  if (settings.schedule) {
    const { cron, time_zone } = settings.schedule;
    const parsed = cron === undefined ? { problem: "is required" } : parseCron(cron);
    if ("problem" in parsed) problems.error(["schedule", "cron"], parsed.problem);
    const problem = time_zone !== undefined && timeZoneProblem(time_zone);
    if (problem) problems.error(["schedule", "time_zone"], problem);
    const hazard = cron && time_zone && !problem && clockHazard(cron, time_zone);
    if (hazard) {
      const nearest = hazard.safe ? `the nearest safe time, "${hazard.safe}", or ` : "";
      problems.error(
        ["schedule", "cron"],
        `${hazard.problem}; use ${nearest}a time_zone without clock changes, such as Etc/UTC`,
      );
    }
  }
  for (const sidecar of pod.spec.containers.slice(1)) {
    context.blame(
      sidecar,
      `with ${setting}, a sidecar would keep the run from ending or fail it; ` +
        "move it to initContainers, with restartPolicy: Always",
    );
  }
  const noService = `needs the driver's Service, and with ${setting} there is none`;
  if (settings.ui_reverse_proxy) problems.error(["ui_reverse_proxy"], noService);
  for (const [, { key }] of conf.under(`${K8S}driver.service.`)) conf.warn(key, noService);
}

export function controllerLabels({ id, job }: BuildContext): Record<string, string> {
  const kind = id.deploys && deployedKind(job.settings);
  return { [CONTROLLED_LABEL]: "true", ...kind && { [DEPLOYED_LABEL]: kind } };
}

export function buildController(
  context: BuildContext,
  pod: PlannedPod,
  labels: Record<string, string>,
): PlannedJob | PlannedCronJob {
  const { id, namespace, job: { settings } } = context;
  const { name: _, namespace: __, ...metadata } = pod.metadata;
  // Each attempt has its own Spark application ID, which no template can know.
  const { [LABELS.appSelector]: selector, ...podLabels } = metadata.labels;
  const ownSelector = selector === id.sparkAppId ? undefined : selector;
  const spec = compact({
    backoffLimit: settings.retries ?? 0,
    // Otherwise the next attempt starts while the previous attempt is still stopping.
    podReplacementPolicy: "Failed",
    podFailurePolicy: settings.retries === undefined ? undefined : { rules: evictionRules(pod) },
    ttlSecondsAfterFinished: settings.ttl_after_finished,
    template: {
      metadata: {
        ...metadata,
        ...id.deploys && settings.schedule &&
          { annotations: { ...metadata.annotations, ...paramAnnotations(context) } },
        labels: { ...podLabels, ...ownSelector && { [LABELS.appSelector]: ownSelector } },
      },
      spec: pod.spec,
    },
  });
  const apiVersion = "batch/v1";
  if (!(DEPLOYED_LABEL in labels)) {
    return { apiVersion, kind: "Job", metadata: { name: id.appId, namespace, labels }, spec };
  }
  // A Job backs off for minutes and keeps every pod. A CronJob that is always due does neither.
  const schedule = { cron: "* * * * *", ...settings.schedule };
  return {
    apiVersion,
    kind: "CronJob",
    metadata: { name: context.name, namespace, labels },
    spec: compact({
      schedule: schedule.cron,
      timeZone: schedule.time_zone ?? DEFAULT_TIME_ZONE,
      concurrencyPolicy: POLICIES[schedule.concurrency ?? "forbid"],
      suspend: schedule.suspend ?? false,
      // Without a deadline, Kubernetes warns once a hundred scheduled times were missed.
      startingDeadlineSeconds: settings.schedule ? undefined : 600,
      successfulJobsHistoryLimit: schedule.keep_succeeded ?? DEFAULT_HISTORY,
      failedJobsHistoryLimit: schedule.keep_failed ?? DEFAULT_HISTORY,
      jobTemplate: { metadata: { labels }, spec },
    }),
  };
}

/** The failures that use up no retry. */
function evictionRules(pod: PlannedPod): V1PodFailurePolicyRule[] {
  const onPodConditions = EVICTION_CONDITIONS.map((type) => ({ type, status: "True" }));
  const containerName = pod.spec.containers[0].name;
  const onExitCodes = { containerName, operator: "In", values: [PREEMPTED_EXIT_CODE] };
  return [
    { action: "Ignore", onPodConditions },
    ...isPreemptedByDeletion(pod.spec) ? [{ action: "Ignore", onExitCodes }] : [],
  ];
}

/** The next times of a scheduled job, or none while it is suspended. Other jobs give undefined. */
export function dueTimes(
  { metadata = {}, spec, status }: V1CronJob,
  count: number,
  afterMs?: number,
): string[] | undefined {
  if (metadata.labels?.[DEPLOYED_LABEL] !== "scheduled" || !spec?.jobTemplate) return undefined;
  const cron = parseCron(spec.schedule);
  const zone = spec.timeZone ?? DEFAULT_TIME_ZONE;
  if (spec.suspend || "problem" in cron || timeZoneProblem(zone)) return [];
  // An interval counts from the last time, and for a new job from its creation.
  const since = "every" in cron && (status?.lastScheduleTime ?? metadata.creationTimestamp);
  return nextTimes(cron, zone, afterMs ?? (since ? new Date(since).getTime() : Date.now()), count);
}

/** Whether a time of its schedule has passed for which Kubernetes has not yet noted a run. */
export function isOverdue(cronJob: V1CronJob): boolean {
  const since = cronJob.status?.lastScheduleTime ?? cronJob.metadata?.creationTimestamp;
  const [due] = since && dueTimes(cronJob, 1, new Date(since).getTime()) || [];
  return due !== undefined && Date.parse(due) <= Date.now();
}
