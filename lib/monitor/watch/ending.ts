// How a run is stored once it has ended, or has gone.
import { diagnosePod } from "../../diagnose/diagnose.ts";
import { savedFinding } from "../../diagnose/saved.ts";
import { afterThePod } from "../../diagnose/without-pod.ts";
import type { StoredRun } from "../../history/stored/types.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries, rereadPod } from "../../kube/requests.ts";
import { hasStarted } from "../../model/driver.ts";
import { describeExecutor, listExecutors } from "../../model/executors.ts";
import type { Finding } from "../../model/finding.ts";
import { isFinal, type Outcome, timestamp, wasRetired } from "../../model/outcome.ts";
import type { LiveRun } from "../../model/run.ts";
import type { RunSummary } from "../../model/types.ts";
import type { LivePod } from "../../pod/types.ts";
import { sleep, within } from "../../support/abort.ts";

export const DELETED: Outcome = { status: "Failed", reason: "Deleted" };
export const VANISHED: Outcome = { status: "Unknown", reason: "PodGone" };

/** A diagnosis that lacks evidence is tried again, but an alert should not wait long for it. */
const [TRIES, PAUSE_MS, TRY_AGAIN_MS] = [3, 500, 5000];
const LIST_MS = 2000;

/** `seen` is about an executor that the monitor saw fail. */
export async function diagnosed(
  api: Api,
  { root: driver, summary }: LiveRun<LivePod>,
  seen: Finding | undefined,
  signal: AbortSignal,
): Promise<Pick<StoredRun, "diagnosis" | "executors">> {
  const { status, reason } = summary;
  const executor = savedFinding(driver, "executor") ?? seen;
  for (let tries = 1;; tries++) {
    const began = performance.now();
    const listing = briefRetries({ signal: within(LIST_MS, signal) });
    const [{ findings, inspected_pods, inspected_events, incomplete }, pods] = await Promise.all([
      diagnosePod(api, driver, { status, reason }, { signal }, executor),
      hasStarted(driver) ? listExecutors(api, driver, listing).catch(() => []) : [],
    ]);
    signal.throwIfAborted();
    const mayImprove = incomplete && tries < TRIES && performance.now() - began < TRY_AGAIN_MS;
    const diagnosis = { findings, inspected_pods, inspected_events, incomplete };
    if (mayImprove) {
      // If the API server is down, this waits for it, as the true cause is worth more than haste.
      if (await rereadPod(api, driver, { signal }).catch(() => driver)) {
        await sleep(PAUSE_MS, signal);
        continue;
      }
      // The pod has gone, so it is no use to try again or to check permissions.
      const known = findings.filter(({ code }) => code !== "collection_incomplete");
      diagnosis.findings = afterThePod(summary, known);
    }
    return { diagnosis, executors: pods.map(describeExecutor) };
  }
}

/** A run whose pod cannot be asked. It keeps its outcome, if it was seen to have one. */
export function withoutPod(run: StoredRun, otherwise: Outcome): StoredRun {
  const summary = isFinal(run.summary) ? run.summary : endedAs(run.summary, otherwise);
  const findings = afterThePod(summary, run.diagnosis?.findings ?? []);
  const diagnosis = { findings, inspected_pods: 0, inspected_events: 0, incomplete: true };
  return { ...run, summary, diagnosis };
}

function endedAs(summary: RunSummary, outcome: Outcome): RunSummary {
  return { ...summary, ...outcome, finished_at: isFinal(outcome) ? timestamp(Date.now()) : null };
}

/** A Job's run, with what its attempts tell. Their pods may have gone long before. */
export function withAttempts(job: StoredRun, attempts: StoredRun[], otherwise: Outcome): StoredRun {
  const last = attempts.at(-1);
  if (!last) return withoutPod(job, otherwise);
  const { status, reason, pod_phase, exit_code, finished_at } = last.summary;
  const { started_at } = attempts[0].summary;
  const run = { ...job, attempts: attempts.length };
  run.summary = { ...job.summary, started_at, pod_phase, exit_code };
  if (isFinal(job.summary)) {
    const isStopped = job.summary.reason === "Killed" || wasRetired(job.summary);
    if (status === job.summary.status && !isStopped) run.summary.reason = reason;
  } else if (status === "Succeeded" || reason === "Killed") {
    // No attempt follows either.
    Object.assign(run.summary, { status, reason, finished_at });
  } else return withoutPod(run, otherwise);
  // The attempt that ended the run may not have been seen.
  if (status !== run.summary.status) return withoutPod(run, otherwise);
  return { ...run, diagnosis: last.diagnosis, executors: last.executors };
}
