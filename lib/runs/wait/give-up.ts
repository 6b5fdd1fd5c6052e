// What becomes of a run that a waiter stops watching before its end.
import type { Api } from "../../kube/api.ts";
import { cleanUpRetries } from "../../kube/requests.ts";
import { failureText } from "../../support/abort.ts";
import { type Root, runOf } from "../../model/driver.ts";
import type { KillOptions } from "../stop/kill-driver.ts";
import { deleteWhole, killWhole } from "../stop/stop.ts";
import type { StopAction } from "../../model/types.ts";
import { withNote } from "./ending.ts";
import type { RunReport } from "./types.ts";

export type OnAbort = "detach" | "kill" | "delete";

const ENDED: Record<StopAction, string> = {
  killed: "The run was killed; its pod is kept",
  sidecars_killed: "The driver had ended, and its sidecars were killed",
  deleted: "The run was deleted",
  none: "The run had ended by then",
};

export function leftAlone(report: RunReport): RunReport {
  const run = report.run!;
  return withNote(report, "The run was left alone", { action: "kill", run }, {
    action: "wait",
    run,
  });
}

export async function endRun(
  api: Api,
  root: Root,
  report: RunReport,
  how: "kill" | "delete",
  { api_timeout, cause }: KillOptions,
): Promise<RunReport> {
  const options = { api_timeout, cause, signal: cleanUpRetries({}).signal };
  try {
    const stopped = await (how === "kill" ? killWhole : deleteWhole)(api, root, options);
    const status = report.ending === "failed" ? "Failed" : report.status;
    return withNote({ ...report, status, stopped }, ENDED[stopped]);
  } catch (error) {
    return withNote(report, `The run could not be ended (${failureText(error)})`, {
      action: how,
      run: runOf(root),
    });
  }
}
