import { newRunId, runKeyId } from "../../job/run-identity.ts";
import { buildRun } from "../../plan/build.ts";
import { failureText } from "../../support/abort.ts";
import { type Advice, SparkOnK8SError, withLine } from "../../support/errors.ts";
import { identityOf } from "../../model/driver.ts";
import { checkReceiptPath, isReceiptOf, writeReceipt } from "../receipt.ts";
import { isLive, type LiveRun, type SparkRun } from "../../model/run.ts";
import { refuseIfAlwaysOn } from "./always-on.ts";
import { createGated, rollBack } from "../create/gate.ts";
import { admitAttempt, requireFields } from "../create/dry-run.ts";
import { withParams } from "../create/objects.ts";
import { type Choice, RunConflict, RunKey } from "../keys/run-key.ts";
import type { SubmissionPhase, SubmitRequest } from "../create/types.ts";

/** Each lost race for a name leads to the winner's pod, or to another name. */
const MAX_NAME_RACES = 5;

/** Creates one run, or attaches to the run that has its key, and keeps track of how far it got. */
export class Submission {
  phase: SubmissionPhase = "preparing";
  attached = false;
  /** The run that exists in the cluster, as far as is known. */
  run?: SparkRun;
  readonly #request: SubmitRequest;

  constructor(request: SubmitRequest) {
    this.#request = request;
  }

  async create(): Promise<void> {
    const { valid: { job }, options, keyId } = this.#request;
    const key = options.run_key === undefined ? undefined : new RunKey(
      this.#request,
      options.run_key,
      keyId ?? await runKeyId(job.name, options.run_key),
    );
    for (let races = 0; races < MAX_NAME_RACES; races++) {
      // Whoever won the race has started the rerun that this submit asked for.
      const choice = await key?.choose(races === 0 ? options.rerun : undefined);
      if (await this.#tryChoice(choice ?? { id: newRunId(job.name) }, key)) return;
    }
    throw new SparkOnK8SError("run_conflict", "A pod that is not this job's has the driver's name");
  }

  /** Resolves to false if the choice must be made again. */
  async #tryChoice({ id, existing }: Choice, key?: RunKey): Promise<boolean> {
    const { api, valid, options } = this.#request;
    this.#checkReceipt(existing);
    options.signal?.throwIfAborted();
    this.attached = existing !== undefined;
    if (existing && !isLive(existing)) {
      this.#saveReceipt(existing);
      [this.run, this.phase] = [existing, "resources_created"];
      return true;
    }
    // A run that exists already names its image.
    const plan = buildRun((existing ? valid : await this.#request.built()).job, id);
    if (!existing) await admitAttempt(api, plan, options);
    this.phase = "creating_resources";
    const created = await createGated(api, {
      plan,
      marks: withParams(await key?.metadata() ?? {}, valid),
      existing,
      onCreated: async (run) => {
        [this.run, this.phase] = [run, "driver_created"];
        if (!existing) requireFields(plan.root, run.root);
        if (!run.isDeleting) await key?.keep(run, plan);
      },
      // The run exists by now, so a deploy that this check misses will see the run.
      check: () => refuseIfAlwaysOn(api, valid, options),
      beforeRelease: (run) => this.#saveReceipt(run),
      undo: (run, error) => this.#undo(run, error),
    }, options);
    if (created) this.phase = "resources_created";
    else if (this.run) this.#removeReceipt(this.run);
    this.run = created;
    return created !== undefined;
  }

  /** Throws the error with what was done about it, unless the run turns out to be complete. */
  async #undo(run: LiveRun, error: SparkOnK8SError): Promise<LiveRun> {
    if (error instanceof RunConflict) {
      // Another job has claimed the run, and will complete it.
      this.run = undefined;
      throw error;
    }
    const { api, options } = this.#request;
    const removal: Advice = { action: "delete", run: identityOf(run.summary) };
    if (this.attached) throw withLine(error, "The run is an earlier submit's, and stays", removal);
    const keepReleased = options.run_key !== undefined || !options.signal?.aborted;
    const released = await rollBack(api, run, keepReleased, options).catch((why) => {
      throw withLine(error, `The run could not be rolled back (${failureText(why)})`, removal);
    });
    if (released) {
      this.#saveReceipt(released);
      return released;
    }
    this.run = undefined;
    this.#removeReceipt(run);
    throw withLine(error, "The run was rolled back");
  }

  #checkReceipt(existing?: SparkRun): void {
    const file = this.#request.options.receipt_file;
    if (file === undefined || (existing && isReceiptOf(file, existing.summary))) return;
    checkReceiptPath(file);
  }

  #saveReceipt({ summary }: SparkRun): void {
    const file = this.#request.options.receipt_file;
    if (file !== undefined && !isReceiptOf(file, summary)) writeReceipt(file, identityOf(summary));
  }

  #removeReceipt({ summary }: SparkRun): void {
    const file = this.#request.options.receipt_file;
    if (file !== undefined && isReceiptOf(file, summary)) Deno.removeSync(file);
  }
}
