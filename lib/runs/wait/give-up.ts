// What becomes of a run that a waiter stops watching before its end.
import { cleanUpRetries } from "../../kube/requests.ts";
import { failureText } from "../../support/abort.ts";
import { isError } from "../../model/finding.ts";
import type { SparkRun } from "../../model/run.ts";
import type { StopAction } from "../../model/types.ts";
import { kill, remove } from "../stop/stop.ts";
import type { EndingDetail, WaitContext } from "./context.ts";
import { withNote } from "./ending.ts";
import type { KnownRunReport } from "./types.ts";

export type OnAbort = "detach" | "kill" | "delete";

const ENDED: Record<StopAction, string> = {
  killed: "The run was killed; its pod is kept",
  sidecars_killed: "The driver had ended, and its sidecars were killed",
  deleted: "The run was deleted",
  none: "The run had ended by then",
};

export function cannotStart({ kind }: EndingDetail): boolean {
  return kind === "stalled" || kind === "startup_timeout";
}

/** Only a submitter has `onAbort`. It kills a run that cannot start, whatever `onAbort` says. */
export async function giveUp(
  { api, run, options: { api_timeout } }: WaitContext,
  target: SparkRun,
  report: KnownRunReport,
  detail: EndingDetail,
  onAbort?: OnAbort,
): Promise<KnownRunReport> {
  if (["ended", "vanished", "unseen"].includes(detail.kind)) return report;
  const action = onAbort && cannotStart(detail) ? "kill" : onAbort ?? "detach";
  if (action === "detach" || detail.kind === "unobservable") {
    const advice = [{ action: "kill", run }, { action: "wait", run }] as const;
    return withNote(report, "The run was left alone", ...advice);
  }
  const cause = cannotStart(detail) ? report.findings.find(isError) : undefined;
  const options = { api_timeout, cause, signal: cleanUpRetries({}).signal };
  try {
    const stopped = await (action === "kill" ? kill : remove)(api, target, options);
    const status = report.ending === "failed" ? "Failed" : report.status;
    return withNote({ ...report, status, stopped }, ENDED[stopped]);
  } catch (error) {
    return withNote(report, `The run could not be ended (${failureText(error)})`, { action, run });
  }
}
