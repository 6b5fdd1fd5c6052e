// Starts the deployed version of a scheduled job by hand. The Job gets the name that Kubernetes would
// give it for that time, so that only one of those who ask at once can create it.
import { SUBMISSION_ANNOTATION, SUBMITTING_GATE } from "../job/run-identity.ts";
import { inZone } from "../job/scheduled-params.ts";
import { type Api, saving } from "../kube/api.ts";
import { isOwnedBy, millis } from "../kube/pod-status.ts";
import {
  briefRetries,
  cleanUpRetries,
  deleteObject,
  send,
  unlessForbidden,
  unlessStatus,
} from "../kube/requests.ts";
import { annotation, identityOf } from "../model/driver.ts";
import {
  type DueTime,
  fateAt,
  MANUAL_ANNOTATION,
  type ScheduleEvidence,
  updatedRecord,
} from "../model/schedule/due-times.ts";
import { readJob } from "../model/jobs.ts";
import {
  noteTimes,
  readEvidence,
  saveCronJob,
  untilUncontested,
} from "../model/schedule/cron-job.ts";
import { withSetupAdvice } from "../model/rights.ts";
import { minuteOf, withRecord, zoneOf } from "../model/schedule/schedule-record.ts";
import { writeTime } from "../pod/cron.ts";
import type { LiveCronJob, LiveJob } from "../pod/types.ts";
import { ownedBy } from "../runs/create/objects.ts";
import { submitWarning } from "../runs/events.ts";
import { failureText } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { type DeployedRun, type JobPlace, requireCronJob } from "./deployed.ts";
import { enlist, type OnOverlap, refusal, release, takeTurn, WAITING } from "./turn.ts";
import type { RunJobOptions } from "./types.ts";

export interface RunRequest {
  place: JobPlace;
  /** The time to run for. */
  ms: number;
  /** Which times may run: any, one that cannot have succeeded, or only one that never ran. */
  accepts: "any" | "unfinished" | "missed";
  /** Whether to wait for the runs that `forbid` puts first. */
  queues: boolean;
  past?: ScheduleEvidence["past"];
}

export interface Started {
  run: DeployedRun;
  /** Whether someone else had started it. */
  attached: boolean;
  /** With the zone's offset. */
  scheduled_time: string;
}

/** Resolves to nothing if only a missed time was wanted, and this time has run. */
export async function startRun(
  api: Api,
  request: RunRequest,
  options: RunJobOptions,
): Promise<Started | undefined> {
  const start = new Start(api, request, options);
  const result = await poll(
    { firstMs: 100, everyMs: 1000, signal: options.signal },
    start.attempt,
  );
  return result === "has run" ? undefined : result;
}

type StartResult = Started | "has run";

class Start {
  /** The runs for this time that had ended before it was asked for. */
  #earlier?: Set<string>;
  #hasReported = false;

  constructor(
    readonly api: Api,
    readonly request: RunRequest,
    readonly options: RunJobOptions,
  ) {}

  /** Resolves to nothing if someone else is starting this time right now. */
  readonly attempt = async (): Promise<StartResult | undefined> => {
    const { api, options, request: { place, past } } = this;
    const evidence = await this.#read(options);
    const settled = this.#settled(evidence);
    if (settled) return settled;
    const onOverlap = this.#onOverlap(evidence.cronJob);
    const [active] = evidence.runs.filter((run) => !run.isOver && !run.isGated);
    if (active && onOverlap === "refuse") throw refusal(place.name, active.summary);
    const rival = this.#runsOfTime(evidence).find(({ isGated }) => isGated);
    if (rival) return await this.#giveWay(rival);
    await noteTimes(api, place, { ...options, past });
    const wanted = this.#jobFor(evidence);
    let result: StartResult | undefined;
    try {
      const job = await this.#create(wanted, evidence.cronJob);
      if (job && onOverlap) await takeTurn(api, place, job, onOverlap, options);
      return result = job && await this.#begin(job, evidence.cronJob);
    } finally {
      if (typeof result !== "object" || result.attached) await this.#withdraw(wanted);
    }
  };

  async #read(options: RunJobOptions): Promise<ScheduleEvidence> {
    const cronJob = await requireCronJob(this.api, this.request.place, options);
    return { ...await readEvidence(this.api, cronJob, options), past: this.request.past };
  }

  #runsOfTime({ runs }: ScheduleEvidence): DeployedRun[] {
    const minute = minuteOf(this.request.ms);
    return runs.filter(({ summary }) => minuteOf(millis(summary.scheduled_time) ?? 0) === minute);
  }

  /** The result if no new run is called for. It throws if one would need a rerun. */
  #settled(evidence: ScheduleEvidence): StartResult | undefined {
    const { ms, accepts, place } = this.request;
    const runs = this.#runsOfTime(evidence).filter(({ isGated }) => !isGated);
    const earlier = this.#earlier ??= new Set(
      runs.filter(({ isOver }) => isOver).map(({ summary }) => summary.driver_uid),
    );
    const run = runs.findLast(({ summary }) => !earlier.has(summary.driver_uid));
    const scheduled_time = this.#timeIn(evidence.cronJob);
    if (run) return { run, attached: true, scheduled_time };
    const fate = fateAt(evidence, ms);
    if (accepts === "missed") return fate && NEVER_RAN.includes(fate) ? undefined : "has run";
    if (accepts === "any" || !fate || fate === "failed" || NEVER_RAN.includes(fate)) return;
    const message = fate === "succeeded"
      ? `Job ${place.name} has already succeeded for ${scheduled_time}`
      : `The cluster cannot tell whether job ${place.name} has succeeded for ${scheduled_time}, ` +
        "because it keeps only the latest runs";
    throw new SparkOnK8SError("run_conflict", message, { advice: [{ action: "rerun_time" }] });
  }

  #timeIn(cronJob: LiveCronJob): string {
    return writeTime(inZone(this.request.ms, zoneOf(cronJob)));
  }

  #onOverlap({ spec }: LiveCronJob): OnOverlap | undefined {
    const { accepts, queues } = this.request;
    if (spec.concurrencyPolicy === "Forbid") return queues ? "wait" : "refuse";
    // Making up for an old time is no reason to stop the run of a newer one.
    if (spec.concurrencyPolicy === "Replace") return accepts === "missed" ? "wait" : "replace";
  }

  async #giveWay(rival: DeployedRun): Promise<undefined> {
    if (rival.isOver) await rival.remove(this.api, briefRetries(this.options));
    else if (!this.#hasReported) {
      this.#hasReported = true;
      const run = identityOf(rival.summary);
      const message = `Waiting for another command, which is starting run ${run.app_id}`;
      const notice = { type: "progress", state: "submitting", reason: "Queued" } as const;
      this.options.on_event?.({ ...notice, run, message });
    }
  }

  #jobFor(evidence: ScheduleEvidence): WaitingJob {
    const { metadata: { namespace, name }, spec: { jobTemplate } } = evidence.cronJob;
    const numbers = this.#runsOfTime(evidence)
      .map(({ summary }) => Number(RERUN_NUMBER.exec(summary.app_id)?.[1] ?? 1));
    const prefix = numbers.length === 0
      ? name
      : `${name.slice(0, 48)}-r${Math.max(...numbers) + 1}`;
    const annotations = {
      ...jobTemplate.metadata?.annotations,
      [MANUAL_ANNOTATION]: "manual",
      [SUBMITTING_GATE]: "true",
      [SUBMISSION_ANNOTATION]: crypto.randomUUID(),
    };
    const { labels } = jobTemplate.metadata ?? {};
    const metadata = {
      name: `${prefix}-${minuteOf(this.request.ms)}`,
      namespace,
      labels,
      annotations,
    };
    const spec = { ...jobTemplate.spec, ...WAITING };
    const job = { apiVersion: "batch/v1", kind: "Job", metadata, spec };
    return ownedBy({ kind: "CronJob", metadata: evidence.cronJob.metadata }, job);
  }

  /** Resolves to nothing if someone else has taken the name for the same time. */
  async #create(wanted: WaitingJob, cronJob: LiveCronJob): Promise<LiveJob | undefined> {
    const { namespace, name } = wanted.metadata;
    const retries = briefRetries(this.options);
    const creation = withSetupAdvice(namespace, send<LiveJob>(this.api, saving(wanted), retries));
    const job = await unlessStatus([409], creation) ??
      await readJob(this.api, namespace, name, retries);
    if (job && isOwnedBy(job, cronJob)) return isSame(job, wanted) ? job : undefined;
    const message = `Another Job has the name ${name}; try again once it has gone`;
    throw new SparkOnK8SError("run_conflict", message);
  }

  /**
   * The time is noted as unknown first. If the command dies here, the time then reads as neither
   * missed nor run. An interrupt waits for these few requests.
   */
  async #begin(job: LiveJob, { spec }: LiveCronJob): Promise<StartResult> {
    const { api, request: { place, ms, past } } = this;
    this.options.signal?.throwIfAborted();
    const options = { ...this.options, signal: cleanUpRetries(this.options).signal };
    const noted = await untilUncontested(async () => {
      const evidence = await this.#read(options);
      const settled = this.#settled(evidence);
      if (settled) return settled;
      const record = updatedRecord(evidence);
      if (record.times[minuteOf(ms)] !== "succeeded") record.times[minuteOf(ms)] = "unknown";
      return await saveCronJob(api, withRecord(evidence.cronJob, record), options);
    });
    if (noted === "has run" || "run" in noted) return noted;
    // With `allow`, nothing depends on the list of active Jobs.
    await untilUncontested(async () =>
      await unlessForbidden(enlist(api, await this.#read(options), [job], options))
    );
    const run = await release(api, job, spec.jobTemplate.spec?.ttlSecondsAfterFinished, options);
    await noteTimes(api, place, { ...options, past }).catch((why: unknown) => {
      const message = `The run has started, but its CronJob has no note of it (${
        failureText(why)
      })`;
      options.on_event?.(submitWarning("ScheduleRecord", message));
    });
    return { run, attached: false, scheduled_time: this.#timeIn(noted) };
  }

  /** If this fails, the Job expires by itself. */
  async #withdraw(wanted: WaitingJob): Promise<void> {
    const { namespace, name } = wanted.metadata;
    const retries = cleanUpRetries(this.options);
    await readJob(this.api, namespace, name, retries).then(async (job) => {
      if (!job || !isSame(job, wanted) || !annotation(job, SUBMITTING_GATE)) return;
      await deleteObject(this.api, "jobs", job, retries);
    }).catch(() => {});
  }
}

type WaitingJob = ReturnType<typeof ownedBy>;

const NEVER_RAN: readonly DueTime["fate"][] = ["missed", "paused", "due"];
const RERUN_NUMBER = /-r(\d+)-\d+$/;

function isSame(job: LiveJob, wanted: WaitingJob): boolean {
  return annotation(job, SUBMISSION_ANNOTATION) === annotation(wanted, SUBMISSION_ANNOTATION);
}
