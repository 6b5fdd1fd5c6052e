import { appIdOf, driverPodName, LABELS } from "../job/run-identity.ts";
import { SERVER_LABEL } from "../job/server.ts";
import { type Api, corePath, notFoundIn } from "../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  readPod,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { watch } from "../kube/watch.ts";
import { checkNamespace, DNS_LABEL, DNS_SUBDOMAIN } from "../pod/names.ts";
import type { LivePod } from "../pod/types.ts";
import { sleep } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { type JobRun, readJob, refusalOfAttempt, summarizeJob, withAttempts } from "./attempts.ts";
import { identityOf, isDriver, isJob, jobOwning, runOf } from "./driver.ts";
import { describeCause } from "./finding.ts";
import { isFinal } from "./outcome.ts";
import { labelsOfRecord, listRecords, readRecord, type StoredRecord } from "./key-record.ts";
import { listRoots, summarizeRoot } from "./root.ts";
import type { Run, RunSelector, RunSummary } from "./types.ts";

/**
 * A run's driver pod or, once that has gone, the record of a keyed run. For a Job the driver is its
 * latest attempt, and without one the Job itself gives the record.
 */
export type FoundRun =
  & ({ driver: LivePod; record?: undefined } | { driver?: undefined; record: StoredRecord })
  & { whole?: JobRun };

/** A selector, and who to tell if it turns out to be a job's name. */
export type Lookup = RunSelector & { onNamed?: (run: Run) => void };

/** A job's name means its latest run. For what cannot be undone, that must be the `only` one. */
export async function findRun(
  api: Api,
  selector: Lookup,
  options: CallOptions,
  byName: "latest" | "only" = "latest",
): Promise<FoundRun> {
  const { namespace, app_id, driver_uid } = selector;
  checkNamespace(namespace);
  const check = (found: Run): void => {
    if (driver_uid === undefined || found.driver_uid === driver_uid) return;
    const message = `Run ${app_id} is gone, and a later run in namespace ${namespace} has its ID`;
    throw new SparkOnK8SError("not_found", message);
  };
  const ids = [...new Set([app_id.replace(/^job\//, ""), appIdOf(app_id)])]
    .filter((id) => DNS_SUBDOMAIN.pattern.test(driverPodName(id)));
  for (const id of ids) {
    const path = corePath(namespace, "pods", driverPodName(id));
    const driver = await unlessAbsent(send<LivePod>(api, { path }, firstContact(options)));
    if (driver && isDriver(driver)) {
      check(runOf(driver));
      return { driver };
    }
    const controlled = await findControlled(api, namespace, id, options);
    if (controlled) {
      check(runOf(controlled.whole?.job ?? controlled.driver!));
      return controlled;
    }
    const record = await readRecord(api, { namespace, app_id: id }, options);
    if (!record) continue;
    check(record.summary);
    return { record };
  }
  const named = driver_uid === undefined ? await runsNamed(api, selector, options) : [];
  if (named.length > 1 && byName === "only") throw ambiguous(app_id, named);
  if (named.length > 0) {
    const run = identityOf(named[0]);
    selector.onNamed?.(run);
    return await findRun(api, run, options);
  }
  const message = `No run ${JSON.stringify(app_id)} in namespace ${namespace}`;
  throw notFoundIn(api, namespace, message, { action: "list_all" });
}

/** The runs of the job that a selector names, newest first. Its servers count only if it has no other. */
async function runsNamed(
  api: Api,
  { namespace, app_id: name }: RunSelector,
  options: CallOptions,
): Promise<RunSummary[]> {
  if (!DNS_LABEL.pattern.test(name)) return [];
  const selection = { namespace, labelSelector: `${LABELS.appName}=${name}`, jobs: true };
  const roots = await unlessForbidden(listRoots(api, selection, briefRetries(options))) ?? [];
  const uids = new Set<string | undefined>(roots.map(({ metadata }) => metadata.uid));
  const records = (await listRecords(api, namespace, undefined, options) ?? []).filter((record) =>
    labelsOfRecord(record)[LABELS.appName] === name && !uids.has(record.summary.driver_uid)
  );
  const own = roots.filter(({ metadata }) => !metadata.labels![SERVER_LABEL]);
  return [
    ...(own.length + records.length > 0 ? own : roots)
      .filter((root) => isJob(root) || !uids.has(jobOwning(root)?.uid))
      .map((root) => summarizeRoot(root)),
    ...records.map(({ summary }) => summary),
  ].sort((a, b) =>
    Date.parse(b.created_at) - Date.parse(a.created_at) ||
    b.app_id.localeCompare(a.app_id, "en", { numeric: true })
  );
}

const RUNS_SHOWN = 5;

function ambiguous(name: string, runs: RunSummary[]): SparkOnK8SError {
  const lines = runs.toSorted((a, b) => Number(isFinal(a)) - Number(isFinal(b))).slice(
    0,
    RUNS_SHOWN,
  )
    .map(({ app_id, status }) => `${app_id} (${status})`);
  const headline = `Job ${name} has ${runs.length} runs, and nothing was stopped; give one's ID`;
  return new SparkOnK8SError("operation_error", [headline, ...lines].join("\n"));
}

/** One attempt, or a Job. */
async function findControlled(
  api: Api,
  namespace: string,
  name: string,
  options: CallOptions,
): Promise<FoundRun | undefined> {
  const retries = briefRetries(options);
  const pod = await readPod(api, { metadata: { namespace, name } }, retries);
  if (pod && isDriver(pod) && jobOwning(pod)) return { driver: pod };
  const job = await unlessForbidden(readJob(api, namespace, name, retries));
  if (!job) return undefined;
  const whole = await withAttempts(api, job, retries);
  if (whole.attempts.length > 0) return { driver: whole.attempts.at(-1)!, whole };
  const findings = [await refusalOfAttempt(api, whole, retries) ?? []].flat();
  const record = { schema_version: 1, key: null, attempt: 1, fingerprint: "" } as const;
  const summary = summarizeJob(whole);
  return { record: { ...record, summary, findings, metadata: job.metadata }, whole };
}

/** A Job creates its first pod within moments. */
const FIRST_ATTEMPT_POLLS = 20;
const POLL_MS = 250;

/** For what only a pod can give, such as a log. */
export async function findDriver(
  api: Api,
  selector: RunSelector,
  options: CallOptions,
): Promise<LivePod> {
  for (let polls = 1;; polls++) {
    const { driver, record, whole } = await findRun(api, selector, options);
    if (driver) return driver;
    selector = identityOf(record.summary);
    const isToCome = whole && !isFinal(record.summary);
    if (isToCome && polls < FIRST_ATTEMPT_POLLS) {
      await sleep(POLL_MS, options.signal);
      continue;
    }
    const run = identityOf(record.summary);
    const message = isToCome
      ? [`Run ${run.app_id} has no driver pod yet`, ...record.findings.map(describeCause)].join(
        "\n",
      )
      : `The driver pod of run ${run.app_id} is gone, and only its record is left`;
    throw new SparkOnK8SError("not_found", message, { advice: [{ action: "status", run }] });
  }
}

/** This very pod as it is now and after each change, until it is gone. */
export async function* watchDriver(
  api: Api,
  driver: LivePod,
  retries: RetryOptions,
): AsyncIterable<{ pod: LivePod; gone: boolean }> {
  const { namespace, name, uid } = driver.metadata;
  let seen = false;
  for await (
    const event of watch<LivePod>(api, { path: corePath(namespace, "pods"), name }, retries)
  ) {
    if (event.type === "synced") {
      // Also after an outage in which nothing changed, so that the caller learns that it is over.
      yield { pod: driver, gone: !seen };
    } else if (event.object.metadata.uid === uid) {
      [driver, seen] = [event.object, true];
      yield { pod: driver, gone: event.type === "deleted" };
    }
  }
}
