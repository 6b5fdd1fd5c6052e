// What a driver pod and its executors took, and what a report on it is made from.
import { HOUR_MS, sum } from "../../analysis/numbers.ts";
import { reportOn } from "../../analysis/report.ts";
import type { ObservedRun } from "../../analysis/run.ts";
import { shapeSeenIn, tune } from "../../analysis/tune.ts";
import { gzip } from "../../history/compression.ts";
import type { Resources, StoredObservation, StoredUsage } from "../../history/stored/types.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries } from "../../kube/requests.ts";
import type { Finding } from "../../model/finding.ts";
import type { LiveRun } from "../../model/run.ts";
import type { LivePod } from "../../pod/types.ts";
import { observeDriver } from "../../runs/inspect/observe.ts";
import { readRecording } from "../../runs/recording.ts";
import { failureText, within } from "../../support/abort.ts";
import { firstExecutorsOf, requestOf } from "./stored-run.ts";

const READ_MS = 120_000;

export async function readObservation(
  api: Api,
  { root: driver, summary }: LiveRun<LivePod>,
  findings: readonly Finding[],
  stop: AbortSignal,
): Promise<{ run: ObservedRun; stored: StoredObservation }> {
  const outcome = { status: summary.status, reason: summary.reason };
  const causes = outcome.status === "Failed" ? findings : [];
  try {
    const retries = briefRetries({ signal: within(READ_MS, stop) });
    const read = await readRecording(api, driver, retries);
    const run = await observeDriver(driver, outcome, causes, read);
    const { app, ...observed } = run;
    const recording = app && read
      ? { gzip: await gzip(read.bytes), has_gaps: read.notes.length > 0 }
      : null;
    return { run, stored: { observed, recording } };
  } catch (error) {
    stop.throwIfAborted();
    const run = await observeDriver(driver, outcome, causes, undefined);
    run.notes.push(`The monitor could not read the recording: ${failureText(error)}`);
    return { run, stored: { observed: run, recording: null } };
  }
}

/** `watched` is what the executors' pods took, in hours, if the monitor saw all of them. */
export function usageOf(driver: LivePod, run: ObservedRun, watched?: Resources): StoredUsage {
  const hours = (run.end - run.driverStart) / HOUR_MS;
  const [own, first] = [requestOf(driver), firstExecutorsOf(driver)];
  const executors = watched ?? { cores: first.cores * hours, gib: first.gib * hours };
  const { usage, totals } = reportOn(run, {});
  const saved = savingOf(run, hours);
  return {
    core_hours: own.cores * hours + (usage.executors.core_hours.requested ?? executors.cores),
    gib_hours: own.gib * hours + (usage.executors.gib_hours.requested ?? executors.gib),
    is_estimate: usage.executors.core_hours.requested === null && !watched && hours > 0,
    input_bytes: totals?.input_bytes ?? null,
    saved_core_hours: saved?.cores ?? null,
    saved_gib_hours: saved?.gib ?? null,
  };
}

/** What the advice from this run alone would have saved, in hours. */
function savingOf(run: ObservedRun, hours: number): Resources | undefined {
  const { prediction, advice } = tune([run], shapeSeenIn(run), {});
  if (prediction) {
    const { current, advised } = prediction;
    return {
      cores: current.core_hours - advised.core_hours,
      gib: current.gib_hours - advised.gib_hours,
    };
  }
  // A run without executors has no prediction, and all its advice is about the driver's memory.
  if (!run.local || !run.app || run.status !== "succeeded") return undefined;
  const mib = sum(advice, ({ current, advised }) => Number(current) - Number(advised));
  return { cores: 0, gib: mib / 1024 * hours };
}
