// What Kubernetes' Job and CronJob controllers would do, one step at a time.
import type { Json } from "./cluster.ts";
import { exited, type FakeApi, running } from "./fake-api.ts";
import { at } from "./fake-store.ts";

export const ofKind = (api: FakeApi, kind: string): Json[] =>
  api.store.objects.filter((each) => each.kind === kind);

const ownedBy = (
  { kind, metadata: { name, uid } }: Json,
) => [{ apiVersion: "batch/v1", kind, name, uid }];

export function fire(api: FakeApi, cronJob: Json): Json {
  const { metadata, spec } = structuredClone(cronJob.spec.jobTemplate);
  const name = `${cronJob.metadata.name}-${api.store.history.length}`;
  api.store.change(
    cronJob,
    () => cronJob.status = { ...cronJob.status, lastScheduleTime: at(-60) },
  );
  const own = { ...metadata, name, ownerReferences: ownedBy(cronJob) };
  return api.store.add({ kind: "Job", metadata: own, spec });
}

/** Starts an attempt and, given an exit code, ends it. */
export function attempt(api: FakeApi, job: Json, exitCode?: number): Json {
  const { metadata, spec } = structuredClone(job.spec.template);
  metadata.labels["batch.kubernetes.io/controller-uid"] = job.metadata.uid;
  const name = `${job.metadata.name}-p${api.store.history.length}`;
  const own = { ...metadata, name, ownerReferences: ownedBy(job) };
  const pod = api.store.add({ kind: "Pod", metadata: own, spec });
  if (exitCode === undefined) api.report(pod, "Running", { driver: running() });
  else api.report(pod, exitCode ? "Failed" : "Succeeded", { driver: exited(exitCode) });
  if (exitCode) api.store.change(job, () => job.status = { failed: (job.status?.failed ?? 0) + 1 });
  return pod;
}

export function endJob(api: FakeApi, job: Json, type: "Complete" | "Failed") {
  const condition = {
    type,
    status: "True",
    reason: "BackoffLimitExceeded",
    lastTransitionTime: at(),
  };
  api.store.change(job, () => job.status = { ...job.status, conditions: [condition] });
}
