import type { Job } from "../../job/job.ts";
import {
  attemptOf,
  FINGERPRINT_ANNOTATION,
  keyedRunId,
  LABELS,
  MANAGER,
  recordName,
  RUN_KEY_LABEL,
  type RunId,
} from "../../job/run-identity.ts";
import { type Api, corePath } from "../../kube/api.ts";
import { isOwnedBy } from "../../kube/pod-status.ts";
import { briefRetries, firstContact, readIfAllowed, unlessForbidden } from "../../kube/requests.ts";
import { secretValues } from "../../kube/secrets.ts";
import { buildRun, type RunPlan } from "../../plan/build.ts";
import { podOf } from "../../pod/template.ts";
import type { LiveConfigMap, LivePod, LiveSecret } from "../../pod/types.ts";
import { poll } from "../../support/poll.ts";
import { parseJson } from "../../support/data.ts";
import { type Advice, SparkOnK8SError } from "../../support/errors.ts";
import {
  annotation,
  driverState,
  identityOf,
  isGated,
  isJob,
  killTarget,
  type Root,
  runOf,
} from "../../model/driver.ts";
import { submitWarning } from "../events.ts";
import {
  credentialParams,
  type Fingerprint,
  fingerprintOf,
  secretNames,
} from "../../model/fingerprint.ts";
import { isSameAsLegacy, type Values } from "../../model/legacy-fingerprint.ts";
import { gracePeriodMs, isFinal, stopReason } from "../../model/outcome.ts";
import {
  ensureRecord,
  hashNames,
  listRecords,
  readRecord,
  recordEnd,
  type StoredRecord,
} from "../../model/key-record.ts";
import { submitterSetup } from "../../model/rights.ts";
import { listRoots, readRoot, summarizeRoot } from "../../model/root.ts";
import { endOfRoot } from "../../diagnose/ends.ts";
import type { Run, RunSummary } from "../../model/types.ts";
import { ensureObject } from "../create/dependents.ts";
import { rollBack } from "../create/gate.ts";
import { type Marks, ownedBy } from "../create/objects.ts";
import type { SubmitOptions, SubmitRequest } from "../create/types.ts";
import { defaultsOf } from "./work.ts";

/** The attempt that a key stands for: one that exists, or with only an ID one to create. */
export interface Attempt {
  id: RunId;
  driver?: Root;
  /** It stands in for a driver that has gone. */
  record?: StoredRecord;
}

/** What holds a key: a run's root, or else its record. */
type Holder = { driver: Root; record?: undefined } | { driver?: undefined; record: StoredRecord };

export class RunConflict extends SparkOnK8SError {
  readonly run: Run;

  constructor(run: Run, problem: string, ...advice: Advice[]) {
    super("run_conflict", `The run key belongs to run ${run.app_id}, ${problem}`, { advice });
    this.run = identityOf(run);
  }
}

const STOP_MARGIN_MS = 10_000;
const SECRET_HASH = "fingerprint";

/** One job's claim on a run key. */
export class RunKey {
  readonly #api: Api;
  readonly #job: Job;
  readonly #preview: RunPlan;
  readonly #options: SubmitOptions;
  readonly #keyId: string;
  readonly #resume: boolean;
  #keepsRecords = true;

  constructor({ api, valid: { job, preview }, options, backfill }: SubmitRequest, keyId: string) {
    this.#resume = backfill !== undefined;
    this.#api = api;
    this.#job = job;
    this.#preview = preview;
    this.#keyId = keyId;
    this.#options = options;
  }

  async metadata(): Promise<Marks> {
    const { fingerprint } = await fingerprintOf(
      this.#job,
      secretNames(this.#job, this.#preview.credentialKeys),
      credentialParams(this.#job),
    );
    return {
      labels: { [RUN_KEY_LABEL]: this.#keyId },
      annotations: { [FINGERPRINT_ANNOTATION]: JSON.stringify(fingerprint) },
    };
  }

  async chooseAttempt(rerun: SubmitOptions["rerun"]): Promise<Attempt> {
    const latest = await this.#latestOnceSettled(rerun);
    if (!latest) return { id: keyedRunId(this.#keyId, 1) };
    const { driver, record } = latest;
    const summary = driver ? summarizeRoot(driver) : record.summary;
    const number = attemptOf(summary.app_id);
    const ended = !driver || isFinal(summary);
    if (rerun === "finished" ? ended : rerun && summary.status === "Failed") {
      return { id: keyedRunId(this.#keyId, number + 1) };
    }
    // A pod that a finalizer holds stands for its key only while it has a record.
    const going = driver?.metadata?.deletionTimestamp;
    if (going && !(ended && await readRecord(this.#api, summary, this.#options))) {
      throw new RunConflict(summary, "which is still being deleted. Submit again once it is gone");
    }
    const id = keyedRunId(this.#keyId, number);
    const incomplete = driver && isGated(driver);
    const takesAny = (!driver && !isFinal(summary)) || (this.#resume && !incomplete);
    if (takesAny || await this.#isSameJob(latest, id)) return { id, ...latest };
    if (!this.#resume) throw differs(summary);
    // An earlier version of the job never started, and this one cannot complete it.
    await rollBack(this.#api, driver!, true, this.#options);
    return await this.chooseAttempt(rerun);
  }

  /**
   * Keeps the record of a driver that is about to start or has done so, and the hash of its job's
   * secret settings. Of two jobs that differ only in those, the first to store its hash has the run.
   */
  async keep(driver: Root, plan: RunPlan): Promise<void> {
    const [api, options] = [this.#api, this.#options];
    const key = { key: options.run_key!, ...this.#resume && { defaults: defaultsOf(this.#job) } };
    const record = this.#keepsRecords
      ? await unlessForbidden(ensureRecord(api, driver, key, options))
      : undefined;
    if (!record) {
      const message = "Cannot keep a record of this run, so its key lasts only as long as its pod";
      options.on_event?.(
        submitWarning("NotRecorded", message, submitterSetup(plan.namespace)),
      );
    }
    const outcome = summarizeRoot(driver);
    if (record && isFinal(outcome)) await recordEnd(api, driver, endOfRoot(driver), options);
    const stored = parseJson(annotation(driver, FINGERPRINT_ANNOTATION) ?? "") as
      | Fingerprint
      | undefined;
    if (!stored?.has_secret_hash || !isGated(driver)) return;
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
    const owner = record ? { kind: "ConfigMap", metadata: record.metadata } : driver;
    const existing = await this.#read("secrets", metadata.name);
    const taken = existing && isOwnedBy(existing, driver)
      ? existing
      : await ensureObject(api, ownedBy(owner, secret), plan, options);
    if (taken && secretValues(taken)[SECRET_HASH] !== secretHash) {
      throw differs(summarizeRoot(driver));
    }
  }

  async #isSameJob({ driver, record }: Holder, id: RunId): Promise<boolean> {
    const marked = driver ? annotation(driver, FINGERPRINT_ANNOTATION) ?? "" : record.fingerprint;
    const stored = (marked.startsWith("{") ? parseJson(marked) : {}) as Fingerprint & {
      legacy?: Values;
    };
    if (!stored.hash) {
      const plan = buildRun(this.#job, id);
      if (!driver) return await isSameAsLegacy(this.#job, plan, { values: stored.legacy! });
      const names = [["secrets", ""], ["configmaps", "-files"], [
        "configmaps",
        "-executor-template",
      ]];
      const found = await Promise.all(
        names.map(([kind, suffix]) => this.#read(kind, id.appId + suffix)),
      );
      // A driver that was left gated may lack some, and would get them from this job.
      const objects = [
        ...found.filter((object) => object !== undefined),
        ...isGated(driver) ? plan.dependents : [],
      ];
      return await isSameAsLegacy(this.#job, plan, {
        driver: driver as LivePod,
        stored: objects as LiveConfigMap[],
      });
    }
    const { fingerprint, secretHash } = await fingerprintOf(
      this.#job,
      stored.secret,
      stored.params,
    );
    if (fingerprint.hash !== stored.hash) return false;
    if (!stored.has_secret_hash || (driver && isGated(driver))) return true;
    const [original, copy] = hashNames(id.appId);
    const secret = await this.#read("secrets", original) ?? await this.#read("secrets", copy);
    return secret !== undefined && secretValues(secret)[SECRET_HASH] === secretHash;
  }

  #read(collection: string, name: string): Promise<LiveSecret | undefined> {
    const path = corePath(this.#preview.namespace, collection, name);
    return readIfAllowed(this.#api, path, this.#options);
  }

  /** A retry often comes while the last try is still stopping, and depends on how that ends. */
  async #latestOnceSettled(rerun: SubmitOptions["rerun"]): Promise<Holder | undefined> {
    const options = this.#options;
    let [stopping, said]: [Root | undefined, boolean] = [undefined, false];
    const { latest } = await poll({ everyMs: 500, signal: options.signal }, async (waitedMs) => {
      let latest = await this.#latest();
      if (latest?.record && stopping && hasOutcome(stopping)) {
        await recordEnd(this.#api, stopping, endOfRoot(stopping), options);
        latest = await this.#latest();
      }
      const driver = stopping = latest?.driver;
      if (!driver || !isStopping(driver, rerun)) return { latest };
      if (waitedMs > gracePeriodMs(podOf(driver)) + STOP_MARGIN_MS) return { latest };
      const run = runOf(driver);
      const message = `Waiting for run ${run.app_id}, which has this key, to stop`;
      if (!said) {
        options.on_event?.({
          type: "progress",
          state: "submitting",
          run,
          reason: "WaitingForKey",
          message,
        });
      }
      said = true;
    });
    return latest;
  }

  async #latest(): Promise<Holder | undefined> {
    const [api, options, { namespace }] = [this.#api, this.#options, this.#preview];
    // A Job that another version of this job made is found through its record.
    const jobs = this.#preview.root !== this.#preview.pod;
    const selection = { namespace, labelSelector: `${RUN_KEY_LABEL}=${this.#keyId}`, jobs };
    const roots = await listRoots(api, selection, firstContact(options));
    const numberOf = (root?: Root): number => root ? attemptOf(runOf(root).app_id) : 0;
    const [driver] = roots.sort((left, right) => numberOf(right) - numberOf(left));
    const listed = await listRecords(api, namespace, this.#keyId, options);
    this.#keepsRecords = listed !== undefined;
    const [record] = (listed ?? await this.#recordsAfter(numberOf(driver))).sort((left, right) =>
      right.attempt - left.attempt
    );
    if (!record || record.attempt <= numberOf(driver)) return driver && { driver };
    // Its pod may be newer than the list of pods.
    const created = await readRoot(api, record.summary, briefRetries(options));
    return created ? { driver: created } : { record };
  }

  /** For a submitter that may read a record by its name, but not list them. */
  async #recordsAfter(attempt: number): Promise<StoredRecord[]> {
    const run = {
      namespace: this.#preview.namespace,
      app_id: keyedRunId(this.#keyId, attempt + 1).appId,
    };
    const record = await readRecord(this.#api, run, this.#options);
    return record ? [record, ...await this.#recordsAfter(attempt + 1)] : [];
  }
}

function differs(run: RunSummary): RunConflict {
  const rerun = run.status === "Failed" ? "failed" : "finished";
  const when = isFinal(run) ? "" : " once it has ended";
  const problem =
    `whose job differs from this one. Use another key, delete the run, or rerun${when}`;
  return new RunConflict(run, problem, { action: "rerun", rerun });
}

function hasOutcome(root: Root): boolean {
  return isFinal(summarizeRoot(root)) || (!isJob(root) && stopReason(root) !== undefined);
}

function isStopping(root: Root, rerun: SubmitOptions["rerun"]): boolean {
  const ended = isFinal(summarizeRoot(root));
  if (root.metadata.deletionTimestamp) return !(ended && rerun === "finished");
  if (!rerun || ended) return false;
  return Boolean(isJob(root) ? killTarget(root) : stopReason(root) ?? driverState(root).terminated);
}
