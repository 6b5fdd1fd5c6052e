// Finds the run that a user means: by its ID, by its driver pod's name or by its job's name.
import { appIdOf, driverPodName, LABELS } from "../job/run-identity.ts";
import { type Api, notFoundIn } from "../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  readPod,
  unlessForbidden,
} from "../kube/requests.ts";
import { checkNamespace, DNS_LABEL, DNS_SUBDOMAIN } from "../pod/names.ts";
import type { LivePod } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { identityOf, isDriver, jobOwning } from "./driver.ts";
import { describeCause } from "./finding.ts";
import { withAttempts } from "./from-job.ts";
import { fromPod } from "./from-pod.ts";
import { fromRecord } from "./from-record.ts";
import { readJob } from "./jobs.ts";
import { listRecords, readRecord } from "./key-record.ts";
import { isFinal } from "./outcome.ts";
import { listLiveRuns } from "./read.ts";
import type { SparkRun } from "./run.ts";
import type { Run, RunSelector, RunSummary } from "./types.ts";

/** A selector, and who to tell if it turns out to be a job's name. */
export type Lookup = RunSelector & { onNamed?: (run: Run) => void };

const RUNS_SHOWN = 5;
/** A Job creates its first pod within moments. */
const [FIRST_ATTEMPT_MS, POLL_MS] = [5000, 250];

/** A job's name means its latest run. For what cannot be undone, that must be the `only` one. */
export async function findRun(
  api: Api,
  selector: Lookup,
  options: CallOptions,
  byName: "latest" | "only" = "latest",
): Promise<SparkRun> {
  const { namespace, app_id, driver_uid } = selector;
  checkNamespace(namespace);
  for (const id of idsMeantBy(app_id)) {
    const run = await runWithId(api, namespace, id, options);
    if (!run) continue;
    if (driver_uid === undefined || run.summary.driver_uid === driver_uid) return run;
    const message = `Run ${app_id} is gone, and a later run in namespace ${namespace} has its ID`;
    throw new SparkOnK8SError("not_found", message);
  }
  const named = driver_uid === undefined ? await runsOfJob(api, namespace, app_id, options) : [];
  if (named.length > 1 && byName === "only") throw ambiguous(app_id, named);
  if (named.length > 0) {
    const run = identityOf(named[0]);
    selector.onNamed?.(run);
    return await findRun(api, run, options);
  }
  const message = `No run ${JSON.stringify(app_id)} in namespace ${namespace}`;
  throw notFoundIn(api, namespace, message, { action: "list_all" });
}

/** The IDs that a user may mean by a run's ID, its driver pod's name or `job/ID`. */
export function idsMeantBy(text: string): string[] {
  return [...new Set([text.replace(/^job\//, ""), appIdOf(text)])]
    .filter((id) => DNS_SUBDOMAIN.pattern.test(driverPodName(id)));
}

/** Asks each source in turn: a driver pod, one attempt of a Job, a Job, and a key record. */
async function runWithId(
  api: Api,
  namespace: string,
  id: string,
  options: CallOptions,
): Promise<SparkRun | undefined> {
  const retries = briefRetries(options);
  const metadata = { namespace, name: driverPodName(id) };
  const driver = await readPod(api, { metadata }, firstContact(options));
  if (driver && isDriver(driver)) return fromPod(driver);

  const attempt = await readPod(api, { metadata: { namespace, name: id } }, retries);
  if (attempt && isDriver(attempt) && jobOwning(attempt)) return fromPod(attempt);

  const job = await unlessForbidden(readJob(api, namespace, id, retries));
  if (job) {
    const run = await withAttempts(api, job, retries);
    const refusal = !run.driver && await run.retries?.findRefusal(api, retries);
    return refusal ? { ...run, findings: [refusal] } : run;
  }

  const record = await readRecord(api, { namespace, app_id: id }, options);
  return record && fromRecord(record);
}

/** A job's runs, newest first. Its Spark Connect servers count only if it has no other run. */
async function runsOfJob(
  api: Api,
  namespace: string,
  name: string,
  options: CallOptions,
): Promise<RunSummary[]> {
  if (!DNS_LABEL.pattern.test(name)) return [];
  const selection = { namespace, labelSelector: `${LABELS.appName}=${name}`, jobs: true };
  const live = await unlessForbidden(listLiveRuns(api, selection, briefRetries(options))) ?? [];
  const uids = new Set<string | undefined>(live.map(({ summary }) => summary.driver_uid));
  const recorded = (await listRecords(api, namespace, undefined, options) ?? []).map(fromRecord)
    .filter(({ labels, summary }) =>
      labels[LABELS.appName] === name && !uids.has(summary.driver_uid)
    );
  const runs = [...live.filter(({ parentUid }) => !uids.has(parentUid)), ...recorded];
  const withoutServers = runs.filter(({ serverOf }) => serverOf === undefined);
  return (withoutServers.length > 0 ? withoutServers : runs).map(({ summary }) => summary)
    .sort((a, b) =>
      Date.parse(b.created_at) - Date.parse(a.created_at) ||
      b.app_id.localeCompare(a.app_id, "en", { numeric: true })
    );
}

function ambiguous(name: string, runs: RunSummary[]): SparkOnK8SError {
  const activeFirst = runs.toSorted((a, b) => Number(isFinal(a)) - Number(isFinal(b)));
  const lines = activeFirst.slice(0, RUNS_SHOWN).map((run) => `${run.app_id} (${run.status})`);
  const headline = `Job ${name} has ${runs.length} runs, and nothing was stopped; give one's ID`;
  return new SparkOnK8SError("operation_error", [headline, ...lines].join("\n"));
}

/** For what only a pod can give, such as a log. */
export async function driverOf(api: Api, found: SparkRun, options: CallOptions): Promise<LivePod> {
  const run = identityOf(found.summary);
  if (!found.driver && !found.isOver) {
    await poll(
      { everyMs: POLL_MS, limitMs: FIRST_ATTEMPT_MS, signal: options.signal },
      async () => {
        found = await findRun(api, run, options);
        return found.driver ?? found.isOver;
      },
    );
  }
  if (found.driver) return found.driver;
  const lines = found.isOver
    ? [`The driver pod of run ${run.app_id} is gone, and only its record is left`]
    : [`Run ${run.app_id} has no driver pod yet`, ...found.findings.map(describeCause)];
  throw new SparkOnK8SError("not_found", lines.join("\n"), { advice: [{ action: "status", run }] });
}
