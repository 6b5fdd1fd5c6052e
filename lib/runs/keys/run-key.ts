import { withKnownOutcome } from "../../history/recall.ts";
import type { Job } from "../../job/job.ts";
import {
  FINGERPRINT_ANNOTATION,
  keyedRunId,
  LABELS,
  MANAGER,
  recordName,
  rerunNumberOf,
  RUN_KEY_LABEL,
  type RunId,
} from "../../job/run-identity.ts";
import { corePath } from "../../kube/api.ts";
import { isOwnedBy } from "../../kube/pod-status.ts";
import { briefRetries, firstContact, readIfAllowed, unlessForbidden } from "../../kube/requests.ts";
import { secretValues } from "../../kube/secrets.ts";
import { buildRun, type RunPlan } from "../../plan/build.ts";
import { podOf } from "../../pod/template.ts";
import type { LiveConfigMap, LiveSecret } from "../../pod/types.ts";
import { poll } from "../../support/poll.ts";
import { parseJson } from "../../support/data.ts";
import { type Advice, SparkOnK8SError } from "../../support/errors.ts";
import { identityOf } from "../../model/driver.ts";
import { submitWarning } from "../events.ts";
import {
  credentialParams,
  type Fingerprint,
  fingerprintOf,
  secretNames,
} from "../../model/fingerprint.ts";
import { isSameAsLegacy, type Values } from "../../model/legacy-fingerprint.ts";
import { gracePeriodMs, isFinal } from "../../model/outcome.ts";
import {
  hashNames,
  isKeyed,
  keepRecord,
  listRecords,
  readRecord,
  recordOutcome,
  type StoredRecord,
} from "../../model/key-record.ts";
import { submitterSetup } from "../../model/rights.ts";
import { fromRecord } from "../../model/from-record.ts";
import { listLiveRuns, readLiveRun } from "../../model/read.ts";
import { isLive, type LiveRun, type SparkRun } from "../../model/run.ts";
import { withPodFindings } from "../../diagnose/findings.ts";
import type { Run, RunSummary } from "../../model/types.ts";
import { ensureObject } from "../create/dependents.ts";
import { rollBack } from "../create/gate.ts";
import type { Marks } from "../create/objects.ts";
import type { SubmitOptions, SubmitRequest } from "../create/types.ts";
import { defaultsOf } from "./work.ts";

/** The run that a submit is for: one that exists, or else the ID of one to create. */
export interface Choice {
  id: RunId;
  existing?: SparkRun;
}

type Rerun = SubmitOptions["rerun"];

export class RunConflict extends SparkOnK8SError {
  readonly run: Run;

  constructor(run: Run, problem: string, ...advice: Advice[]) {
    super("run_conflict", `The run key belongs to run ${run.app_id}, ${problem}`, { advice });
    this.run = identityOf(run);
  }
}

const STOP_MARGIN_MS = 10_000;
const SECRET_HASH = "fingerprint";

/** Jobs are listed only for a job that has one itself. Any other is found through its key record. */
export function listKeyedRuns(
  { api, valid: { preview: { namespace, root, pod } }, options }: SubmitRequest,
  labelSelector: string,
): Promise<LiveRun[]> {
  return listLiveRuns(api, { namespace, labelSelector, jobs: root !== pod }, firstContact(options));
}

/** One job's claim on a run key. */
export class RunKey {
  readonly #job: Job;
  /** A backfill's key stands for a piece of work, whichever version of the job did it. */
  readonly #isBackfill: boolean;
  #keepsRecords = true;

  constructor(readonly request: SubmitRequest, readonly key: string, readonly keyId: string) {
    this.#job = request.valid.job;
    this.#isBackfill = request.backfill !== undefined;
  }

  async metadata(): Promise<Marks> {
    const { fingerprint } = await fingerprintOf(
      this.#job,
      secretNames(this.#job, this.request.valid.preview.credentialKeys),
      credentialParams(this.#job),
    );
    return {
      labels: { [RUN_KEY_LABEL]: this.keyId },
      annotations: { [FINGERPRINT_ANNOTATION]: JSON.stringify(fingerprint) },
    };
  }

  async choose(rerun: Rerun): Promise<Choice> {
    const { api, options } = this.request;
    const latest = await this.#latestOnceSettled(rerun);
    if (!latest) return { id: keyedRunId(this.keyId, 1) };
    const { summary } = latest;
    const number = rerunNumberOf(summary.app_id);
    const ended = latest.isOver || isFinal(summary);
    if (rerun === "finished" ? ended : rerun && summary.status === "Failed") {
      return { id: keyedRunId(this.keyId, number + 1) };
    }
    // A run that a finalizer holds stands for its key only while it has a record.
    if (latest.isDeleting && !(ended && await readRecord(api, summary, options))) {
      throw new RunConflict(summary, "which is still being deleted. Submit again once it is gone");
    }
    const id = keyedRunId(this.keyId, number);
    const takesAnyJob = (ended && !isFinal(summary)) || (this.#isBackfill && !latest.isGated);
    if (takesAnyJob || await this.#isSameJob(latest, id)) return { id, existing: latest };
    if (!this.#isBackfill || !isLive(latest)) throw differs(summary);
    // An earlier version of the job never started, and this one cannot complete it.
    await rollBack(api, latest, true, options);
    return await this.choose(rerun);
  }

  /**
   * Stores the run's key record, and the hash of its job's secret settings. If two jobs differ only
   * in those settings, the first to store its hash gets the run.
   */
  async keep(run: LiveRun, plan: RunPlan): Promise<void> {
    const { api, options } = this.request;
    const key = { key: this.key, ...this.#isBackfill && { defaults: defaultsOf(this.#job) } };
    const seen = withPodFindings(run);
    const record = this.#keepsRecords && isKeyed(seen) &&
      await unlessForbidden(keepRecord(api, seen, key, options));
    if (record) await recordOutcome(api, seen, options);
    else {
      const message = "Cannot keep a record of this run, so its key lasts only as long as its pod";
      options.on_event?.(submitWarning("NotRecorded", message, submitterSetup(plan.namespace)));
    }
    const stored = parseJson(run.fingerprint ?? "") as Fingerprint | undefined;
    if (!stored?.has_secret_hash || !run.isGated) return;
    const { secretHash } = await fingerprintOf(this.#job, stored.secret, stored.params);
    const metadata = {
      name: recordName(plan.appId),
      namespace: plan.namespace,
      labels: { [LABELS.managedBy]: MANAGER },
    };
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata,
      stringData: { [SECRET_HASH]: secretHash },
    };
    const owner = record ? { kind: "ConfigMap", metadata: record.metadata } : run.root;
    const existing = await this.#read("secrets", metadata.name);
    const taken = existing && isOwnedBy(existing, run.root)
      ? existing
      : await ensureObject(api, owner, secret, plan, options);
    if (taken && secretValues(taken)[SECRET_HASH] !== secretHash) throw differs(run.summary);
  }

  async #isSameJob(run: SparkRun, id: RunId): Promise<boolean> {
    const { fingerprint: text = "" } = run;
    const stored = (text.startsWith("{") ? parseJson(text) : {}) as Fingerprint & {
      legacy?: Values;
    };
    if (!stored.hash) return await this.#isSameAsLegacy(run, id, stored.legacy);
    const { fingerprint, secretHash } = await fingerprintOf(
      this.#job,
      stored.secret,
      stored.params,
    );
    if (fingerprint.hash !== stored.hash) return false;
    if (!stored.has_secret_hash || run.isGated) return true;
    const [original, copy] = hashNames(id.appId);
    const secret = await this.#read("secrets", original) ?? await this.#read("secrets", copy);
    return secret !== undefined && secretValues(secret)[SECRET_HASH] === secretHash;
  }

  /** An earlier release stored no hash, so the job is compared with the run's objects or values. */
  async #isSameAsLegacy(
    { driver, isGated }: SparkRun,
    id: RunId,
    values?: Values,
  ): Promise<boolean> {
    const plan = buildRun(this.#job, id);
    if (!driver) return values !== undefined && await isSameAsLegacy(this.#job, plan, { values });
    const found = await Promise.all([
      this.#read("secrets", id.appId),
      this.#read("configmaps", `${id.appId}-files`),
      this.#read("configmaps", `${id.appId}-executor-template`),
    ]);
    // A driver that was left gated may lack some objects, and would get them from this job.
    const stored = [...found.filter((it) => it !== undefined), ...isGated ? plan.dependents : []];
    return await isSameAsLegacy(this.#job, plan, { driver, stored: stored as LiveConfigMap[] });
  }

  #read(collection: string, name: string): Promise<LiveSecret | undefined> {
    const { api, options, valid: { preview } } = this.request;
    const path = corePath(preview.namespace, collection, name);
    return readIfAllowed(api, path, options);
  }

  /** A repeated submit often comes while the latest run is stopping, and depends on how it ends. */
  async #latestOnceSettled(rerun: Rerun): Promise<SparkRun | undefined> {
    const { api, options, options: { signal, on_event } } = this.request;
    let latest = await this.#latest();
    if (!isStopping(latest, rerun)) return latest;
    let stopping = latest;
    const run = identityOf(stopping.summary);
    const message = `Waiting for run ${run.app_id}, which has this key, to stop`;
    on_event?.({ type: "progress", state: "submitting", run, reason: "WaitingForKey", message });
    const limitMs = gracePeriodMs(podOf(stopping.root)) + STOP_MARGIN_MS;
    await poll({ everyMs: 500, limitMs, signal }, async () => {
      latest = await this.#latest();
      const ended = latest && !isLive(latest) && stopping.asEnded();
      if (ended) {
        await recordOutcome(api, withPodFindings(ended), options);
        latest = await this.#latest();
      }
      if (!isStopping(latest, rerun)) return true;
      stopping = latest;
    });
    return latest;
  }

  async #latest(): Promise<SparkRun | undefined> {
    const { api, options, histories, valid: { preview: { namespace } } } = this.request;
    const runs = await listKeyedRuns(this.request, `${RUN_KEY_LABEL}=${this.keyId}`);
    const numberOf = (run?: SparkRun): number => run ? rerunNumberOf(run.summary.app_id) : 0;
    const [live] = runs.sort((left, right) => numberOf(right) - numberOf(left));
    const listed = await listRecords(api, namespace, this.keyId, options);
    this.#keepsRecords = listed !== undefined;
    const [record] = (listed ?? await this.#recordsAfter(numberOf(live))).sort((left, right) =>
      right.attempt - left.attempt
    );
    if (!record || record.attempt <= numberOf(live)) return live;
    // The record's run may have been created after the runs were listed.
    return await readLiveRun(api, record.summary, briefRetries(options)) ??
      await withKnownOutcome(api, fromRecord(record), { ...options, histories });
  }

  /** For a submitter that may read a record by its name, but not list them. */
  async #recordsAfter(number: number): Promise<StoredRecord[]> {
    const { api, options, valid: { preview: { namespace } } } = this.request;
    const run = { namespace, app_id: keyedRunId(this.keyId, number + 1).appId };
    const record = await readRecord(api, run, options);
    return record ? [record, ...await this.#recordsAfter(number + 1)] : [];
  }
}

function differs(run: RunSummary): RunConflict {
  const rerun = run.status === "Failed" ? "failed" : "finished";
  const when = isFinal(run) ? "" : " once it has ended";
  const problem =
    `whose job differs from this one. Use another key, delete the run, or rerun${when}`;
  return new RunConflict(run, problem, { action: "rerun", rerun });
}

function isStopping(run: SparkRun | undefined, rerun: Rerun): run is LiveRun {
  if (!run || !isLive(run)) return false;
  const ended = isFinal(run.summary);
  if (run.isDeleting) return !(ended && rerun === "finished");
  return rerun !== undefined && !ended && run.isStopping === true;
}
