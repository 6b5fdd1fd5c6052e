import { withPodFindings } from "../../diagnose/findings.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries, type CallOptions } from "../../kube/requests.ts";
import { describeExecutor, listExecutors } from "../../model/executors.ts";
import { tryRecordOutcome } from "../../model/key-record.ts";
import { findRun } from "../../model/lookup.ts";
import type { RunDetails, RunSelector } from "../../model/types.ts";

export async function runStatus(
  api: Api,
  selector: RunSelector,
  options: CallOptions = {},
): Promise<RunDetails> {
  const run = await findRun(api, selector, options);
  await tryRecordOutcome(api, withPodFindings(run), options);
  const executors = run.driver ? await listExecutors(api, run.driver, briefRetries(options)) : [];
  return {
    ...run.summary,
    ...run.retries && { attempts: run.attempts.map(({ summary }) => summary) },
    executors: executors.map(describeExecutor),
  };
}
