// Finds a run in the cluster and, where the cluster has forgotten it, in a history.
import type { Api } from "../kube/api.ts";
import type { CallOptions } from "../kube/requests.ts";
import { identityOf } from "../model/driver.ts";
import { tryRecordOutcome } from "../model/key-record.ts";
import { findRun, idsMeantBy, type Lookup } from "../model/lookup.ts";
import { isFinal } from "../model/outcome.ts";
import { isLive, type SparkRun } from "../model/run.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { fromHistory, type RecalledRun } from "./from-history.ts";
import type { WithHistories } from "./histories.ts";
import type { RunQuestion } from "./queries/runs.ts";

type Options = CallOptions & WithHistories;

/** Like `findRun`, for a caller who only reads. */
export async function recallRun(
  api: Api,
  selector: Lookup,
  options: Options,
): Promise<RecalledRun> {
  const { namespace, app_id, driver_uid: uid } = selector;
  const ids = idsMeantBy(app_id);
  let run: RecalledRun;
  try {
    run = await findRun(api, { namespace, app_id, driver_uid: uid }, options);
  } catch (error) {
    const isGone = error instanceof SparkOnK8SError && error.code === "not_found";
    const stored = isGone && await storedRun(namespace, { uid, ids, job: app_id }, options);
    if (!stored) throw error;
    run = stored;
  }
  const isNamed = !ids.includes(run.summary.app_id);
  if (isNamed && !run.summary.from_history) run = await latestOf(app_id, run, options);
  if (isNamed) selector.onNamed?.(identityOf(run.summary));
  if (mayLackItsPod(run)) run = await completed(run, options);
  if (run.summary.from_history) options.histories?.options.onRecalled?.(run.summary);
  return run;
}

async function storedRun(
  namespace: string,
  question: RunQuestion,
  { histories, signal }: Options,
): Promise<RecalledRun | undefined> {
  const [reply] = await histories?.ask(namespace, "run", question, signal) ?? [];
  const found = reply?.answer;
  return found ? fromHistory(reply.history, found.run, found.attempts) : undefined;
}

/** A job's latest run may have been deleted, and an earlier one kept. */
async function latestOf(job: string, kept: SparkRun, options: Options): Promise<RecalledRun> {
  const stored = await storedRun(kept.summary.namespace, { job }, options);
  const isLater = stored && stored.serverOf === undefined &&
    Date.parse(stored.summary.created_at) > Date.parse(kept.summary.created_at);
  return isLater ? stored : kept;
}

/** The pod of an earlier attempt may outlast that of the last. */
function mayLackItsPod({ summary, isOver, driver, retries, attempts }: SparkRun): boolean {
  if (!isOver || summary.from_history) return false;
  return !driver || (Boolean(retries?.limit) && attempts.at(-1)?.summary.status === "Failed");
}

/** Adds what was stored of this very run, unless the cluster has another outcome or a later pod. */
async function completed(run: SparkRun, options: Options): Promise<RecalledRun> {
  const { namespace, driver_uid: uid, status } = run.summary;
  const found = await storedRun(namespace, { uid }, options);
  if (!found || !isFinal(found.summary)) return run;
  if (isFinal(run.summary) && status !== found.summary.status) return run;
  const { summary, attempts, findings, stored } = found;
  const kept = attempts.findIndex((it) => it.summary.driver_uid === run.driver?.metadata.uid);
  if (run.driver && (kept < 0 || kept === attempts.length - 1)) return run;
  return { ...run, summary, attempts, findings, stored, driver: undefined };
}

/** A key record that nobody saw end gets the outcome that was stored for its UID, and keeps it. */
export async function withKnownOutcome(
  api: Api,
  run: SparkRun,
  options: Options,
): Promise<SparkRun> {
  if (isLive(run) || isFinal(run.summary)) return run;
  const known = await completed(run, options);
  if (known === run) return run;
  await tryRecordOutcome(api, known, options);
  options.histories?.options.onRecalled?.(known.summary);
  return known;
}
