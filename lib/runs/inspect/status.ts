import type { Api } from "../../kube/api.ts";
import { briefRetries, type CallOptions } from "../../kube/requests.ts";
import { summarizeJob } from "../../model/attempts.ts";
import { endOfJobRun } from "../../diagnose/ends.ts";
import { endOf } from "../../diagnose/findings.ts";
import { describeExecutor, listExecutors } from "../../model/executors.ts";
import { findRun } from "../../model/find.ts";
import { summarize } from "../../model/outcome.ts";
import { noteEnd } from "../../model/key-record.ts";
import type { RunDetails, RunSelector } from "../../model/types.ts";

export async function runStatus(
  api: Api,
  selector: RunSelector,
  options: CallOptions = {},
): Promise<RunDetails> {
  const { driver, record, whole } = await findRun(api, selector, options);
  const summary = whole ? summarizeJob(whole) : driver ? summarize(driver) : record.summary;
  const attempts = whole && { attempts: whole.attempts.map((pod) => summarize(pod)) };
  if (whole) await noteEnd(api, whole.job, endOfJobRun(whole), options);
  else if (driver) await noteEnd(api, driver, endOf(driver), options);
  const executors = driver ? await listExecutors(api, driver, briefRetries(options)) : [];
  return { ...summary, ...attempts, executors: executors.map(describeExecutor) };
}
