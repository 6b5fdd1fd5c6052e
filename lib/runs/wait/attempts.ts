// A wait for a Job: for each attempt as for any driver, and between them for the Job's next step.
import type { Api } from "../../kube/api.ts";
import { isTerminal } from "../../kube/pod-status.ts";
import { cleanUpRetries } from "../../kube/requests.ts";
import { PREEMPTED_EXIT_CODE } from "../../pod/eviction.ts";
import type { LiveJob, LivePod } from "../../pod/types.ts";
import { asRunError, sleep, within } from "../../support/abort.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import {
  endOfJob,
  type JobRun,
  readJob,
  refusalOfAttempt,
  summarizeJob,
  withAttempts,
} from "../../model/attempts.ts";
import { killTarget, runOf } from "../../model/driver.ts";
import type { Notice } from "../events.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { isFinal } from "../../model/outcome.ts";
import { noteEnd } from "../../model/key-record.ts";
import type { Run } from "../../model/types.ts";
import { type Conclusion, DEFAULT_SECONDS, stallTimer } from "./context.ts";
import { endRun, leftAlone, type OnAbort } from "./give-up.ts";
import { reportOnJob, withNote } from "./ending.ts";
import type { RunReport, WaitOptions } from "./types.ts";

type WaitForOne = (attempt: LivePod, options: WaitOptions) => Promise<RunReport>;

const [FIRST_POLL_MS, LONGEST_POLL_MS] = [50, 1000];
/** Most attempts exist by then, and the Job's events are never read. */
const PATIENCE_MS = 2000;

/** With `onAbort` the caller is the run's submitter, who ends a run that it gives up on. */
export async function waitForAttempts(
  api: Api,
  job: LiveJob,
  given: WaitOptions,
  waitFor: WaitForOne,
  onAbort?: OnAbort,
): Promise<RunReport> {
  const options = { ...given, signal: within(given.timeout && given.timeout * 1000, given.signal) };
  const wait = new JobWait(api, job, options, onAbort);
  const report = await wait.follow(waitFor);
  const [run, summary] = [runOf(job), summarizeJob(wait.whole)];
  const { status, reason, findings, error } = report;
  if (status && isFinal({ status, reason }) && report.stopped !== "deleted") {
    const finished_at = summary.finished_at ?? new Date().toISOString();
    const end = { outcome: { status, reason }, findings, summary: { ...summary, finished_at } };
    await noteEnd(api, job, end, { ...options, signal: cleanUpRetries(options).signal });
  }
  // A wait for one attempt would miss the next.
  const advice = error?.advice.map((each) => each.action === "wait" ? { ...each, run } : each);
  const restated = error &&
    new SparkOnK8SError(error.code, error.problems, { cause: error.cause, advice });
  return { ...report, run, attempts: wait.seen.map(({ run }) => run!), error: restated };
}

class JobWait {
  whole: JobRun;
  /** The report on each attempt so far. */
  readonly seen: RunReport[] = [];
  #refusal?: Finding;

  constructor(
    readonly api: Api,
    job: LiveJob,
    readonly options: WaitOptions & { signal: AbortSignal },
    readonly onAbort?: OnAbort,
  ) {
    this.whole = { job, attempts: [] };
  }

  async follow(waitFor: WaitForOne): Promise<RunReport> {
    while (true) {
      const next = await this.#next().catch((cause: unknown): Conclusion => {
        const { signal } = this.options;
        return {
          kind: signal.aborted ? "aborted" : "unobservable",
          error: asRunError(cause, signal),
        };
      });
      if (!("attempt" in next)) return await this.#conclude(next);
      this.#sayAttempt(runOf(next.attempt));
      const report = await waitFor(next.attempt, this.options);
      this.seen.push(report);
      const hasEnded = report.status === "Succeeded" || report.status === "Failed";
      if (report.stopped || !(hasEnded || report.ending === "vanished")) return report;
      // A sidecar that a webhook added keeps the pod, and so the Job, from ending.
      if (report.exit_code !== null && report.pod_phase === "Running" && !isStopped(report)) {
        return report;
      }
    }
  }

  /** The next attempt, or why there is none. */
  async #next(): Promise<{ attempt: LivePod } | Conclusion> {
    const { api, options: { signal, startup_timeout } } = this;
    const limitMs = (name: keyof typeof DEFAULT_SECONDS): number =>
      (this.options[name] ?? DEFAULT_SECONDS[name]) * 1000;
    const retries = { signal, timings: { giveUpMs: limitMs("api_timeout") } };
    const { namespace, app_id, driver_uid } = runOf(this.whole.job);
    const [began, stalledFor] = [performance.now(), stallTimer()];
    let said: { message: string; at: number } | undefined;
    for (let delayMs = FIRST_POLL_MS;; delayMs = Math.min(delayMs * 2, LONGEST_POLL_MS)) {
      const job = await readJob(api, namespace, app_id, retries);
      if (!job || job.metadata.uid !== driver_uid) return { kind: "vanished" };
      // The pods are read second, so that a Job that has ended has no attempt that they lack.
      this.whole = await withAttempts(api, job, retries);
      const attempt = this.whole.attempts.find(({ metadata }) =>
        !this.seen.some(({ run }) => run!.driver_uid === metadata.uid)
      );
      if (attempt) return { attempt };
      if (endOfJob(job)) return { kind: "ended", outcome: summarizeJob(this.whole) };

      const waitedMs = performance.now() - began;
      if (waitedMs > PATIENCE_MS) {
        const refusal = this.#refusal = await refusalOfAttempt(api, this.whole, retries);
        const lasting = refusal && isError(refusal) ? refusal.message : undefined;
        if (lasting && stalledFor(lasting) >= limitMs("stall_timeout")) return { kind: "stalled" };
        const what = refusal ?? this.#delay();
        if (what.message !== said?.message || waitedMs - said.at >= limitMs("report_interval")) {
          this.#say(refusal ? "warning" : "progress", what);
          said = { message: what.message, at: waitedMs };
        }
      }
      if (startup_timeout && this.seen.length === 0 && waitedMs >= startup_timeout * 1000) {
        return { kind: "startup_timeout" };
      }
      await sleep(delayMs, signal);
    }
  }

  #delay(): { reason: string; message: string } {
    const stopping = this.whole.attempts.find((pod) => !isTerminal(pod));
    const message = stopping
      ? `Nothing more starts until the node confirms that ${stopping.metadata.name} has stopped`
      : this.whole.job.spec.suspend
      ? "The run's Job is suspended"
      : this.#isLast(this.seen.at(-1))
      ? "Waiting for Kubernetes to end the run"
      : "Waiting for Kubernetes to start an attempt";
    return { reason: "WaitingForAttempt", message };
  }

  #sayAttempt({ app_id }: Run): void {
    const [last, number] = [this.seen.at(-1), this.seen.length + 1];
    if (last) {
      const why = last.findings[0]?.message ?? last.reason ?? "Its pod vanished";
      const message = `Attempt ${number - 1} did not succeed. ${why}`;
      this.#say("warning", { reason: "AttemptFailed", message });
    }
    this.#say("progress", { reason: "Attempt", message: `Attempt ${number} is ${app_id}` });
  }

  #say(type: Notice["type"], { reason, message }: Pick<Notice, "reason" | "message">): void {
    this.options.on_event?.({
      type,
      state: "starting",
      run: runOf(this.whole.job),
      reason,
      message,
    });
  }

  async #conclude(conclusion: Conclusion): Promise<RunReport> {
    const { api, options, onAbort, whole: { job } } = this;
    const last = this.seen.at(-1);
    if (last && this.#speaksForTheRun(last, conclusion)) {
      if (!last.error || last.status === "Succeeded" || killTarget(job)) return last;
      const note = endOfJob(job)?.type === "Complete"
        ? "It exited 0 as it was stopped, so Kubernetes takes the run for complete"
        : `That was attempt ${this.seen.length} of run ${runOf(job).app_id}, and the last`;
      return withNote(last, note);
    }
    const findings = this.#refusal ? [this.#refusal] : [];
    const report = reportOnJob(summarizeJob(this.whole), conclusion, options, findings);
    switch (conclusion.kind) {
      case "ended":
      case "vanished":
        return report;
      case "stalled":
      case "startup_timeout":
        if (onAbort) return await endRun(api, job, report, "kill", options);
        break;
      case "aborted":
        if (onAbort && onAbort !== "detach") {
          return await endRun(api, job, report, onAbort, options);
        }
    }
    return leftAlone(report);
  }

  /** Whether no attempt can have come and gone unseen after this one. */
  #speaksForTheRun(last: RunReport, conclusion: Conclusion): boolean {
    if (last.status === "Succeeded") return true;
    if (conclusion.kind === "ended") {
      const { status, reason } = conclusion.outcome;
      if (killTarget(this.whole.job)) return last.reason === reason;
      return last.exit_code === 0 || (status === "Failed" && last.status === "Failed");
    }
    // A short ttl_after_finished removes the Job as it ends.
    return conclusion.kind === "vanished" && this.#isLast(last);
  }

  #isLast(attempt?: RunReport): boolean {
    const { backoffLimit, podFailurePolicy } = this.whole.job.spec;
    const counted = this.seen.filter(({ reason, exit_code }) =>
      !(podFailurePolicy && (reason === "Evicted" || exit_code === PREEMPTED_EXIT_CODE))
    );
    return attempt?.status === "Succeeded" || counted.length > backoffLimit!;
  }
}

function isStopped({ reason }: RunReport): boolean {
  return /^(?:Evicted|Deleted|Killed|DeadlineExceeded)$/.test(reason ?? "");
}
