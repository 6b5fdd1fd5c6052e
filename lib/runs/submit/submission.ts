import { newRunId, runKeyId } from "../../job/run-identity.ts";
import { buildRun } from "../../plan/build.ts";
import { failureText } from "../../support/abort.ts";
import { type Advice, SparkOnK8SError, withLine } from "../../support/errors.ts";
import { identityOf, type Root, runOf } from "../../model/driver.ts";
import { checkReceiptPath, isReceiptOf, writeReceipt } from "../receipt.ts";
import type { StoredRecord } from "../../model/key-record.ts";
import type { Run } from "../../model/types.ts";
import { refuseIfAlwaysOn } from "./always-on.ts";
import { createGated, rollBack } from "../create/gate.ts";
import { admitAttempt, requireFields } from "../create/dry-run.ts";
import { withParams } from "../create/objects.ts";
import { type Attempt, RunConflict, RunKey } from "../keys/run-key.ts";
import type { SubmissionPhase, SubmitRequest } from "../create/types.ts";

/** Each lost race for a name leads to the winner's pod, or to another name. */
const MAX_NAME_RACES = 5;

/** Creates one run, or attaches to the run that has its key, and keeps track of how far it got. */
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
    const { valid: { job }, options, keyId } = this.#request;
    const key = options.run_key === undefined
      ? undefined
      : new RunKey(this.#request, keyId ?? await runKeyId(job.name, options.run_key));
    for (let races = 0; races < MAX_NAME_RACES; races++) {
      // Whoever won the race has started the attempt that this submit asked for.
      const attempt = await key?.chooseAttempt(races === 0 ? options.rerun : undefined);
      if (await this.#tryAttempt(attempt ?? { id: newRunId(job.name) }, key)) return;
    }
    throw new SparkOnK8SError("run_conflict", "A pod that is not this job's has the driver's name");
  }

  /** Resolves to false if the attempt must be chosen again. */
  async #tryAttempt({ id, driver: existing, record }: Attempt, key?: RunKey): Promise<boolean> {
    const { api, valid, options } = this.#request;
    this.#checkReceipt(existing ? runOf(existing) : record?.summary);
    options.signal?.throwIfAborted();
    this.attached = (existing ?? record) !== undefined;
    if (record) {
      this.#saveReceipt(identityOf(record.summary));
      [this.record, this.phase] = [record, "resources_created"];
      return true;
    }
    const plan = buildRun(valid.job, id);
    if (!existing) await admitAttempt(api, plan, options);
    this.phase = "creating_resources";
    const created = await createGated(api, {
      plan,
      marks: withParams(await key?.metadata() ?? {}, valid),
      existing,
      onCreated: async (driver) => {
        [this.driver, this.phase] = [driver, "driver_created"];
        if (!existing) requireFields(plan.root, driver);
        if (!driver.metadata.deletionTimestamp) await key?.keep(driver, plan);
      },
      // The driver exists by now, so a deploy that this check misses will see the driver.
      check: () => refuseIfAlwaysOn(api, valid, options),
      beforeRelease: (driver) => this.#saveReceipt(runOf(driver)),
      undo: (driver, error) => this.#undo(driver, error),
    }, options);
    if (created) this.phase = "resources_created";
    else if (this.driver) this.#removeReceipt(this.driver);
    this.driver = created;
    return created !== undefined;
  }

  /** Throws the error with what was done about it, unless the run turns out to be complete. */
  async #undo(driver: Root, error: SparkOnK8SError): Promise<Root> {
    if (error instanceof RunConflict) {
      // Another job has claimed the driver, and will complete it.
      this.driver = undefined;
      throw error;
    }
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
