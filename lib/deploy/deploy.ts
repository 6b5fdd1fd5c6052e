import {
  DEPLOYED_LABEL,
  LABELS,
  SUBMISSION_ANNOTATION,
  SUBMITTING_GATE,
} from "../job/run-identity.ts";
import { scheduledParamsOf } from "../job/scheduled-params.ts";
import { type Api, ApiError, hasStatus } from "../kube/api.ts";
import { briefRetries, cleanUpRetries, deleteObject } from "../kube/requests.ts";
import type { RunPlan } from "../plan/build.ts";
import { dueTimes } from "../plan/steps/pods/controllers.ts";
import type { LiveCronJob, PlannedCronJob } from "../pod/types.ts";
import { redactParams } from "../secrets/params.ts";
import { asRunError, failureText } from "../support/abort.ts";
import { SparkOnK8SError, withLine } from "../support/errors.ts";
import { identityOf } from "../model/driver.ts";
import { submitWarning } from "../runs/events.ts";
import { originOf, outdates, type Source, withOrigin } from "../model/origin.ts";
import { isFinal } from "../model/outcome.ts";
import { untilUncontested } from "../model/schedule/cron-job.ts";
import { isPaused, recordOn } from "../model/schedule/schedule-record.ts";
import { listLiveRuns } from "../model/read.ts";
import { allSettled } from "../runs/create/dependents.ts";
import { admit, admitAttempt, requireFields } from "../runs/create/dry-run.ts";
import { gated, writeObject } from "../runs/create/objects.ts";
import type { ValidJob } from "../runs/create/types.ts";
import { changesBetween } from "./changes.ts";
import {
  isAlwaysOn,
  isIncomplete,
  type JobPlace,
  listConfigMaps,
  readCronJob,
  versionIdOf,
} from "./deployed.ts";
import { handOver } from "./hand-over.ts";
import { retireEarlierRuns } from "./retire.ts";
import type { DeployOptions, DeployReport } from "./types.ts";
import {
  createVersion,
  findDeployed,
  type Found,
  missing,
  planVersion,
  removeVersions,
} from "./versions.ts";

/** Creates or updates a job's CronJob. If this is cut short, no incomplete version is in force. */
export async function deployJob(
  api: Api,
  valid: ValidJob,
  source: Source,
  options: DeployOptions,
): Promise<DeployReport> {
  const deployment = new Deployment(api, valid, source, options);
  const cronJob = await deployment.apply();
  const { dry_run } = options;
  const replaced_runs = dry_run
    ? []
    : await retireEarlierRuns(api, deployment.place, options).catch((why) => {
      // For a scheduled job, reading its runs could only have led to a warning.
      if (!deployment.wasAlwaysOn && !isAlwaysOn(cronJob)) return [];
      const note = "The new version is deployed. Deploy again to stop the earlier one's driver";
      throw withLine(asRunError(why, options.signal), note);
    });
  return {
    ...deployment.place,
    ...deployment.result,
    replaced_runs,
    paused: staysPaused(cronJob, valid.preview),
    fixed_params: fixedParams(valid),
    next_time: dueTimes(cronJob, 1)?.[0] ?? null,
    dry_run: dry_run !== undefined,
    context: api.context,
    server: api.server,
  };
}

class Deployment {
  readonly place: JobPlace;
  result: Pick<DeployReport, "action" | "changes"> = { action: "unchanged", changes: [] };
  wasAlwaysOn = false;

  constructor(
    readonly api: Api,
    readonly valid: ValidJob,
    readonly source: Source,
    readonly options: DeployOptions,
  ) {
    this.place = { namespace: valid.preview.namespace, name: valid.preview.root.metadata.name };
  }

  apply(): Promise<LiveCronJob> {
    return untilUncontested(async () =>
      await this.#applyTo(await findDeployed(this.api, this.place, this.options))
    );
  }

  async #applyTo(found: Found): Promise<LiveCronJob> {
    const { api, options, valid: { preview } } = this;
    const { cronJob: current, configMaps, secret } = found;
    this.wasAlwaysOn ||= current !== undefined && isAlwaysOn(current);
    const plan = await planVersion(this.valid, found);
    await this.#refuseSecondDriver(plan);
    await admitAttempt(api, plan, options, { startsNow: false });
    const admitted = await this.#write(plan, current ? asUpdate(current, plan) : plan.root, "All");
    requireFields(plan.root, admitted);
    if (current) this.#warnOfTakeOver(current);
    if (current && !isIncomplete(current)) {
      const own = configMaps.filter((each) => versionIdOf(each) === versionIdOf(current));
      const before = { cronJob: current, dependents: [...secret ? [secret] : [], ...own] };
      const after = { cronJob: admitted, dependents: plan.dependents };
      const changes = changesBetween(before, after, preview);
      // After a conflict, the version in force may be this deploy's own, so its result stands.
      if (changes.length > 0 || versionIdOf(current) !== plan.appId) {
        this.result = { action: "updated", changes };
      } else if (!outdates(this.source, originOf(current))) return current;
    } else this.result = { action: "created", changes: [] };
    if (options.dry_run) {
      await allSettled(missing(plan, found).map((object) => admit(api, object, plan, options)));
      return admitted;
    }
    let before: LiveCronJob, after: LiveCronJob;
    try {
      const cronJob = current ?? await this.#write(plan, gated(plan.root));
      await createVersion(api, plan, { ...found, cronJob }, options);
      // A submit that began meanwhile may have looked for the CronJob before it existed.
      if (!current) await this.#refuseSecondDriver(plan);
      const next = asUpdate(cronJob, plan);
      const suspender = staysPaused(cronJob, plan)
        ? "person"
        : next.spec.suspend
        ? "file"
        : undefined;
      before = { ...cronJob, metadata: await handOver(api, cronJob, next, suspender, options) };
      after = await this.#write(plan, { ...asUpdate(before, plan), spec: next.spec });
    } catch (error) {
      if (!hasStatus(error, 409)) {
        return await this.#undo(plan, current, asRunError(error, options.signal));
      }
      const now = await readCronJob(api, this.place, options);
      if (now) await this.#discard(plan, current, now, options);
      throw error;
    }
    // A write that only repaired the version in force has not made other deploys start again.
    if (after.metadata.resourceVersion !== before.metadata.resourceVersion) {
      await this.#removeEarlierVersions(after, found);
    }
    return after;
  }

  #warnOfTakeOver(current: LiveCronJob): void {
    const { repository, path } = originOf(current) ?? {};
    if (!repository || !this.source.repository || repository === this.source.repository) return;
    const message = `This replaces the job of the same name from ${path} in ${repository}`;
    this.options.on_event?.(submitWarning("OtherRepository", message));
  }

  /** The version that was replaced stays: Kubernetes may be starting one of its runs right now. */
  async #removeEarlierVersions(now: LiveCronJob, { cronJob, configMaps }: Found): Promise<void> {
    const replaced = cronJob && !isIncomplete(cronJob) && versionIdOf(cronJob);
    const earlier = configMaps.filter((each) => versionIdOf(each) !== replaced);
    await removeVersions(this.api, now, earlier, this.options).catch((why) => {
      const message = `Earlier versions stay until a later deploy (${failureText(why)})`;
      this.options.on_event?.(submitWarning("EarlierVersions", message));
    });
  }

  /** Removes the version that this deploy created, once its write is known to have failed. */
  async #discard(
    { appId }: RunPlan,
    before: LiveCronJob | undefined,
    now: LiveCronJob,
    options: DeployOptions,
  ): Promise<void> {
    if (before && versionIdOf(before) === appId) return;
    const all = await listConfigMaps(this.api, this.place, options);
    await removeVersions(this.api, now, all.filter((each) => versionIdOf(each) === appId), options);
  }

  /** A second driver would write to the checkpoint of the one that was submitted by hand. */
  async #refuseSecondDriver({ root }: RunPlan): Promise<void> {
    if (!isAlwaysOn(root)) return;
    const { namespace, name } = this.place;
    const selection = { namespace, labelSelector: `${LABELS.appName}=${name}`, jobs: true };
    const runs = await listLiveRuns(this.api, selection, briefRetries(this.options));
    const live = runs.find(({ labels, serverOf, summary }) =>
      !labels[DEPLOYED_LABEL] && serverOf === undefined && !isFinal(summary)
    );
    if (!live) return;
    const run = identityOf(live.summary);
    const message =
      `Run ${run.app_id} of this job is alive, and a deploy would start a second driver`;
    throw new SparkOnK8SError("run_conflict", message, { advice: [{ action: "kill", run }] });
  }

  async #write(plan: RunPlan, body: RunPlan["root"], dryRun?: "All"): Promise<LiveCronJob> {
    const retries = briefRetries(this.options);
    const noted = withOrigin(body, this.source);
    return await writeObject(this.api, noted, plan, retries, dryRun) as LiveCronJob;
  }

  /** Throws the error with what was done about it, unless the deploy turns out to have happened. */
  async #undo(
    plan: RunPlan,
    before: LiveCronJob | undefined,
    error: SparkOnK8SError,
  ): Promise<LiveCronJob> {
    const { api, place } = this;
    const retries = cleanUpRetries(this.options);
    const options = { ...this.options, signal: retries.signal };
    let note = "Deploy again: it is not known whether this version is in force";
    try {
      const now = await readCronJob(api, place, options);
      if (now && !isIncomplete(now)) {
        const hasChanged = now.metadata.generation !== before?.metadata.generation;
        if (hasChanged && versionIdOf(now) === plan.appId) return now;
        // A request that had no answer may still arrive, and would need this version's objects.
        if (error instanceof ApiError && !error.transient) {
          await this.#discard(plan, before, now, options);
        }
        note = "The version that was deployed is still in force";
      } else if (
        !now || await deleteObject(api, "cronjobs", now, retries, { unchanged: true }) !== "changed"
      ) {
        note = "Nothing was deployed";
      }
    } catch (cause) {
      asRunError(cause, retries.signal);
    }
    throw withLine(error, note);
  }
}

/** The plan's CronJob as an update of the existing one, whose labels, annotations and pause it keeps. */
function asUpdate(current: LiveCronJob, plan: RunPlan): PlannedCronJob {
  const [{ metadata }, root] = [current, cronJobOf(plan)];
  const { [SUBMITTING_GATE]: _, [SUBMISSION_ANNOTATION]: __, ...annotations } =
    metadata.annotations ?? {};
  const labels = { ...metadata.labels, ...root.metadata.labels };
  const spec = { ...root.spec, ...isPaused(current) && { suspend: true } };
  return { ...root, metadata: { ...metadata, labels, annotations }, spec };
}

function cronJobOf({ root }: RunPlan): PlannedCronJob {
  return root as PlannedCronJob;
}

/** If the file suspends the job too, only a pause that was noted as a person's outlasts that. */
function staysPaused(cronJob: LiveCronJob, plan: RunPlan): boolean {
  return isPaused(cronJob) &&
    (!cronJobOf(plan).spec.suspend || recordOn(cronJob)?.suspended_by === "person");
}

function fixedParams({ job, preview }: ValidJob): Record<string, string> {
  const scheduled = scheduledParamsOf(job)?.params ?? {};
  const all = Object.entries(redactParams(job, preview));
  return Object.fromEntries(all.filter(([name]) => !Object.hasOwn(scheduled, name)));
}
