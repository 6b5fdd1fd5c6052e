import { withPodFindings } from "../../diagnose/findings.ts";
import { DEPLOYED_LABEL, LABELS } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries, type CallOptions, unlessForbidden } from "../../kube/requests.ts";
import { driverState, identityOf } from "../../model/driver.ts";
import { deleteOrphans } from "../../model/executors.ts";
import { freeKey, recordOutcome } from "../../model/key-record.ts";
import { findRun } from "../../model/lookup.ts";
import { noteTimes } from "../../model/schedule/cron-job.ts";
import { parentOf } from "../../model/read.ts";
import { withSetupAdvice } from "../../model/rights.ts";
import type { KillOptions, SparkRun } from "../../model/run.ts";
import type { Run, RunSelector, StopAction } from "../../model/types.ts";

/** The reply to a request to stop a run. The pod may take its grace period to end. */
export interface Stopped {
  /** The run that was asked to stop. */
  run: Run;
  /** What was done to it. */
  action: StopAction;
  /** The deployed job with `restart: always` that will start another driver. */
  restarted_by?: string;
}

/** Options of a deletion. */
export interface DeleteOptions extends CallOptions {
  /** Skips the grace period. */
  force?: boolean;
}

export async function killRun(
  api: Api,
  selector: RunSelector,
  options: CallOptions = {},
): Promise<Stopped> {
  const run = await findRun(api, selector, options, "only");
  const action = await kill(api, run, options);
  if (run.driver && driverState(run.driver).terminated) {
    await deleteOrphans(api, run.driver, briefRetries(options));
  }
  return stopped(run, action);
}

export async function deleteRun(
  api: Api,
  selector: RunSelector,
  options: DeleteOptions = {},
): Promise<Stopped> {
  const run = await findRun(api, selector, options, "only");
  return stopped(run, await remove(api, run, options));
}

/** Stops a run and its retries. An attempt stands for its whole run, because another would follow it. */
export async function kill(api: Api, named: SparkRun, options: KillOptions): Promise<StopAction> {
  const run = await parentOf(api, named, briefRetries(options));
  const { action, deleted } = await run.kill(api, options);
  if (deleted) await recordOutcome(api, withPodFindings(deleted), options);
  return action;
}

/** Deletes a run with all its attempts, and frees its key. */
export async function remove(
  api: Api,
  named: SparkRun,
  options: DeleteOptions,
): Promise<StopAction> {
  const retries = briefRetries(options);
  const run = await parentOf(api, named, retries);
  if (run.labels[DEPLOYED_LABEL] === "scheduled") {
    const job = { namespace: run.summary.namespace, name: run.labels[LABELS.appName] };
    await unlessForbidden(noteTimes(api, job, options));
  }
  // Whatever the reply, the run is going or gone: a conflict means that a later run has its name.
  await withSetupAdvice(run.summary.namespace, run.remove(api, retries, { force: options.force }));
  if (run.keyId) await freeKey(api, run.summary, run.keyId, options);
  return "deleted";
}

function stopped({ summary, labels }: SparkRun, action: StopAction): Stopped {
  const { [DEPLOYED_LABEL]: kind, [LABELS.appName]: name } = labels;
  return { run: identityOf(summary), action, ...kind === "always" && { restarted_by: name } };
}
