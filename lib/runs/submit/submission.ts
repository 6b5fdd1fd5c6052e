import { newRunId, runKeyStem } from "../../job/run-identity.ts";
import { ApiError } from "../../kube/api.ts";
import { buildRun, type RunPlan } from "../../plan/build.ts";
import { asRunError, failureText } from "../../support/abort.ts";
import { type Advice, SparkOnK8SError, withLine } from "../../support/errors.ts";
import { identityOf, isGated, type Root, runOf } from "../../model/driver.ts";
import { checkReceiptPath, isReceiptOf, writeReceipt } from "../receipt.ts";
import type { StoredRecord } from "../../model/key-record.ts";
import type { Run } from "../../model/types.ts";
import { refuseIfAlwaysOn } from "./always-on.ts";
import { allSettled, createDependents } from "../create/dependents.ts";
import { createDriver, releaseDriver, rollBack } from "../create/gate.ts";
import { admitAttempt, requireFields } from "../create/dry-run.ts";
import { withParams } from "../create/objects.ts";
import { type Attempt, RunConflict, RunKey } from "../keys/run-key.ts";
import type { SubmissionPhase, SubmitRequest } from "../create/types.ts";

/** Each lost race for a name leads to the winner's pod, or to another name. */
const MAX_NAME_RACES = 5;

/**
 * Creates one run in three round trips: the gated driver, all that it owns, and the gate's removal.
 * Whenever this stops, nothing exists that the driver does not own, and no user code has started.
 */
export class Submission {
  phase: SubmissionPhase = "preparing";
  attached = false;
  /** The driver, or its Job, that is in the cluster, as far as is known. */
  driver?: Root;
  /** The record of a keyed run that this attached to, whose driver has gone. */
  record?: StoredRecord;
  readonly #request: SubmitRequest;

  constructor(request: SubmitRequest) {
    this.#request = request;
  }

  async create(): Promise<void> {
    const { valid: { job }, options, stem } = this.#request;
    const key = options.run_key === undefined
      ? undefined
      : new RunKey(this.#request, stem ?? await runKeyStem(job.name, options.run_key));
    for (let races = 0; races < MAX_NAME_RACES; races++) {
      // Whoever won the race has started the attempt that this submit asked for.
      const attempt = await key?.chooseAttempt(races === 0 ? options.rerun : undefined);
      if (await this.#tryAttempt(attempt ?? { id: newRunId(job.name) }, key)) return;
    }
    throw new SparkOnK8SError("run_conflict", "A pod that is not this job's has the driver's name");
  }

  /** Resolves to false if the attempt must be chosen again. */
  async #tryAttempt({ id, driver: existing, record }: Attempt, key?: RunKey): Promise<boolean> {
    const { api, options } = this.#request;
    this.#checkReceipt(existing ? runOf(existing) : record?.summary);
    options.signal?.throwIfAborted();
    this.attached = (existing ?? record) !== undefined;
    if (record) {
      this.#saveReceipt(identityOf(record.summary));
      [this.record, this.phase] = [record, "resources_created"];
      return true;
    }
    const plan = buildRun(this.#request.valid.job, id);
    if (!existing && plan.root !== plan.pod) await admitAttempt(api, plan, options);
    this.phase = "creating_resources";
    const added = withParams(await key?.metadata() ?? {}, this.#request.valid);
    const driver = existing ?? await createDriver(api, plan, added, options);
    if (!driver) return false;
    [this.driver, this.phase] = [driver, "driver_created"];
    try {
      if (!existing) requireFields(plan.root, driver);
      if (!driver.metadata.deletionTimestamp) await key?.keep(driver, plan);
      this.driver = await this.#complete(plan, driver);
    } catch (error) {
      if (error instanceof RunConflict) {
        // Another job has claimed the driver, and will complete it.
        this.driver = undefined;
        throw error;
      }
      this.driver = await this.#undo(driver, asRunError(error, options.signal));
    }
    if (this.driver) this.phase = "resources_created";
    return this.driver !== undefined;
  }

  /** Resolves to nothing if the driver had to be deleted. */
  async #complete(plan: RunPlan, driver: Root): Promise<Root | undefined> {
    const { api, valid, options } = this.#request;
    const incomplete = !this.attached || isGated(driver);
    // The driver exists by now, so a deploy that this look misses will see it.
    const [isCurrent = true] = await allSettled<boolean | void>(
      incomplete
        ? [createDependents(api, plan, driver, options), refuseIfAlwaysOn(api, valid, options)]
        : [],
    );
    if (!isCurrent) {
      // It would start with an old credential. It has not started, so it can be made anew.
      const released = await rollBack(api, driver, true, options);
      if (released) return await this.#complete(plan, released);
      this.#removeReceipt(driver);
      return undefined;
    }
    this.#saveReceipt(runOf(driver));
    if (!isGated(driver)) return driver;
    return await releaseDriver(api, driver, options).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      throw new ApiError(`Cannot let the driver start: ${error.message}`, error.failure);
    });
  }

  /** Throws the error with what was done about it, unless the run turns out to be complete. */
  async #undo(driver: Root, error: SparkOnK8SError): Promise<Root> {
    const { signal, run_key } = this.#request.options;
    const removal: Advice = { action: "delete", run: runOf(driver) };
    if (this.attached) throw withLine(error, "The run is an earlier submit's, and stays", removal);
    const keepReleased = run_key !== undefined || !signal?.aborted;
    const released = await rollBack(this.#request.api, driver, keepReleased, this.#request.options)
      .catch((why) => {
        throw withLine(error, `The run could not be rolled back (${failureText(why)})`, removal);
      });
    if (released) {
      this.#saveReceipt(runOf(released));
      return released;
    }
    this.driver = undefined;
    this.#removeReceipt(driver);
    throw withLine(error, "The run was rolled back");
  }

  #checkReceipt(existing?: Run): void {
    const file = this.#request.options.receipt_file;
    if (file !== undefined && !(existing && isReceiptOf(file, existing))) checkReceiptPath(file);
  }

  #saveReceipt(run: Run): void {
    const file = this.#request.options.receipt_file;
    if (file !== undefined && !isReceiptOf(file, run)) writeReceipt(file, run);
  }

  #removeReceipt(driver: Root): void {
    const file = this.#request.options.receipt_file;
    if (file !== undefined && isReceiptOf(file, runOf(driver))) Deno.removeSync(file);
  }
}
