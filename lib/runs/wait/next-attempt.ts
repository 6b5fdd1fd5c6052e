import { isTerminal } from "../../kube/pod-status.ts";
import { PREEMPTED_EXIT_CODE } from "../../pod/eviction.ts";
import type { LivePod } from "../../pod/types.ts";
import { asRunError } from "../../support/abort.ts";
import { poll } from "../../support/poll.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { isFinal } from "../../model/outcome.ts";
import type { SparkRun } from "../../model/run.ts";
import { type EndingDetail, stallTimer, type WaitContext } from "./context.ts";
import type { KnownRunReport } from "./types.ts";

/** How far the wait for a run has got. */
export interface RunWait {
  context: WaitContext;
  /** The run as last seen. */
  run: SparkRun;
  /** The report on each attempt so far. */
  reports: KnownRunReport[];
  /** What is known without a driver, such as why the next attempt cannot be created. */
  findings: Finding[];
}

type Next = { driver: LivePod } | EndingDetail;

/** Most attempts exist within this time, and the run's events are then never read. */
const PATIENCE_MS = 2000;

/** Resolves to the driver of the next attempt, or to why there is none. */
export async function nextAttempt(wait: RunWait, signal: AbortSignal): Promise<Next> {
  const { retries, driver, summary } = wait.run;
  if (!retries && driver) return { driver };
  if (!retries) return isFinal(summary) ? { kind: "ended", outcome: summary } : { kind: "unseen" };
  return await pollForAttempt(wait, signal).catch((cause: unknown) => ({
    kind: signal.aborted ? "aborted" : "unobservable",
    error: asRunError(cause, signal),
  }));
}

function pollForAttempt(wait: RunWait, signal: AbortSignal): Promise<Next> {
  const { context, reports } = wait;
  const { api, options: { startup_timeout } } = context;
  const retries = context.retries(signal);
  const [say, stalledFor] = [context.reporter({ remind: true }), stallTimer()];
  const seen = new Set(reports.map(({ run }) => run.driver_uid));
  return poll<Next>({ firstMs: 50, everyMs: 1000, signal }, async (waitedMs) => {
    const run = await wait.run.reread(api, retries);
    if (!run) return { kind: "vanished" };
    wait.run = run;
    const attempt = run.attempts.find(({ summary }) => !seen.has(summary.driver_uid));
    if (attempt?.driver) {
      announce(wait, attempt.summary.app_id);
      return { driver: attempt.driver };
    }
    if (run.isOver) return { kind: "ended", outcome: run.summary };

    if (waitedMs > PATIENCE_MS) {
      const refusal = await run.retries?.findRefusal(api, retries);
      wait.findings = refusal ? [refusal] : [];
      const obstacle = refusal && isError(refusal) ? refusal.message : undefined;
      if (obstacle && stalledFor(obstacle) >= context.limitMs("stall_timeout")) {
        return { kind: "stalled" };
      }
      if (refusal) say("warning", { reason: refusal.reason, message: refusal.message });
      else say("progress", { reason: "WaitingForAttempt", message: describeDelay(wait) });
    }
    if (startup_timeout && reports.length === 0 && waitedMs >= startup_timeout * 1000) {
      return { kind: "startup_timeout" };
    }
  });
}

function announce({ context: { say }, reports }: RunWait, appId: string): void {
  const last = reports.at(-1);
  if (last) {
    const why = last.findings[0]?.message ?? last.reason ?? "Its pod vanished";
    const message = `Attempt ${reports.length} did not succeed. ${why}`;
    say("warning", { reason: "AttemptFailed", message });
  }
  say("progress", { reason: "Attempt", message: `Attempt ${reports.length + 1} is ${appId}` });
}

function describeDelay(wait: RunWait): string {
  const { attempts, retries } = wait.run;
  const pod = attempts.find(({ driver }) => driver && !isTerminal(driver))?.summary.driver_pod;
  if (pod) return `Nothing more starts until the node confirms that ${pod} has stopped`;
  if (retries?.isSuspended) return "The run's Job is suspended";
  return `Waiting for Kubernetes to ${isLastAttempt(wait) ? "end the run" : "start an attempt"}`;
}

/** Whether the attempts that this wait has seen leave no room for another. */
export function isLastAttempt({ run: { retries }, reports }: RunWait): boolean {
  if (!retries || reports.at(-1)?.status === "Succeeded") return true;
  const counted = reports.filter(({ reason, exit_code }) =>
    !(retries.ignoresEvictions && (reason === "Evicted" || exit_code === PREEMPTED_EXIT_CODE))
  );
  return counted.length > retries.limit;
}
