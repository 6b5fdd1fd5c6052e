import { withPodFindings } from "../../diagnose/findings.ts";
import type { WithHistories } from "../../history/histories.ts";
import { recallRun } from "../../history/recall.ts";
import { jobReference } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries, type CallOptions } from "../../kube/requests.ts";
import { describeExecutor, listExecutors } from "../../model/executors.ts";
import { tryRecordOutcome } from "../../model/key-record.ts";
import type { RunDetails, RunSelector } from "../../model/types.ts";

export async function runStatus(
  api: Api,
  selector: RunSelector,
  options: CallOptions & WithHistories = {},
): Promise<RunDetails> {
  const run = await recallRun(api, selector, options);
  await tryRecordOutcome(api, withPodFindings(run), options);
  const executors = run.driver ? await listExecutors(api, run.driver, briefRetries(options)) : [];
  const hasAttempts = run.summary.driver_pod === jobReference(run.summary.app_id);
  return {
    ...run.summary,
    ...hasAttempts && (run.retries || run.summary.from_history) &&
      { attempts: run.attempts.map(({ summary }) => summary) },
    executors: run.stored?.pod.executors ?? executors.map(describeExecutor),
  };
}
