import { SUBMISSION_ANNOTATION } from "../../job/run-identity.ts";
import { type Api, ApiError, hasStatus, saving } from "../../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  cleanUpRetries,
  firstContact,
} from "../../kube/requests.ts";
import { retrying } from "../../kube/retry.ts";
import type { RunPlan } from "../../plan/build.ts";
import { asRunError, delayedSignal, within } from "../../support/abort.ts";
import { type SparkOnK8SError, withLine } from "../../support/errors.ts";
import { annotation, runOf } from "../../model/driver.ts";
import { forgetRun } from "../../model/key-record.ts";
import { fromRoot, readLiveRun } from "../../model/read.ts";
import type { LiveRun } from "../../model/run.ts";
import { allSettled, createDependents } from "./dependents.ts";
import { explainRefusal, gated, type Marks } from "./objects.ts";

/** After an abort, the reply to a create is still worth this wait: it tells what to roll back. */
const REPLY_GRACE_MS = 3000;

/** What to create, and the steps that a submit or a server adds. */
interface Creation {
  plan: RunPlan;
  marks: Marks;
  /** An earlier submit's run, which is completed instead of creating one. */
  existing?: LiveRun;
  /** Runs once the run exists, before the objects that it owns are created. */
  onCreated(run: LiveRun): Promise<void> | void;
  /** Runs while those objects are created, and throws if the run must not start. */
  check?(): Promise<void>;
  beforeRelease?(run: LiveRun): void;
  /** Deals with a failure after the run was created. It throws, unless the run is complete. */
  undo(run: LiveRun, error: SparkOnK8SError): Promise<LiveRun>;
}

/**
 * Creates a run in three round trips: the gated driver or Job, all that it owns, and the gate's
 * removal. If this is cut short, the run owns everything that exists, and no user code has started.
 * Resolves to nothing if the caller must try again, as when another submit has taken the name.
 */
export async function createGated(
  api: Api,
  creation: Creation,
  options: CallOptions,
): Promise<LiveRun | undefined> {
  const { plan, marks, existing } = creation;
  async function complete(run: LiveRun): Promise<LiveRun | undefined> {
    if (!existing || run.isGated) {
      const [isCurrent] = await allSettled([
        createDependents(api, plan, run, options),
        creation.check?.(),
      ]);
      if (!isCurrent) {
        // The run would start with an old credential. It has not started, so it can be made anew.
        const released = await rollBack(api, run, true, options);
        return released && await complete(released);
      }
    }
    creation.beforeRelease?.(run);
    if (!run.isGated) return run;
    return await run.release(api, briefRetries(options)).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      throw new ApiError(`Cannot let the driver start: ${error.message}`, error.failure);
    });
  }

  const run = existing ?? await createRun(api, plan, marks, options);
  if (!run) return undefined;
  try {
    await creation.onCreated(run);
    return await complete(run);
  } catch (error) {
    return await creation.undo(run, asRunError(error, options.signal));
  }
}

/** The name is fixed, so a repeated request cannot make a second run. */
async function createRun(
  api: Api,
  plan: RunPlan,
  marks: Marks,
  options: CallOptions,
): Promise<LiveRun | undefined> {
  const body = gated(plan.root, marks);
  let mayExist = false;
  using grace = delayedSignal(options.signal, REPLY_GRACE_MS);
  const request = { ...saving(body), signal: grace.signal };
  try {
    return await retrying(
      () =>
        api.request<LiveRun["root"]>(request).then(fromRoot, (error: unknown) => {
          mayExist ||= !wasNotActedOn(error);
          throw error;
        }),
      firstContact(options),
    );
  } catch (error) {
    // A proxy may repeat a request, so even a first try can meet its own pod: as a conflict or,
    // since a quota refuses before a taken name does, as a refusal.
    mayExist ||= hasStatus(error, 409);
    const failure = explainRefusal(error, body, plan);
    if (!mayExist && !hasStatus(error, 403)) throw failure;
    const found = await lookFor(api, plan, mayExist, failure, options);
    if (found && isSameSubmission(found, body)) return found;
    if (found || hasStatus(error, 409)) return undefined;
    throw failure;
  }
}

function wasNotActedOn(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  return !error.transient || error.failure.unsent === true || error.failure.status === 429;
}

function isSameSubmission({ root }: LiveRun, sent: RunPlan["root"]): boolean {
  return annotation(root, SUBMISSION_ANNOTATION) === annotation(sent, SUBMISSION_ANNOTATION);
}

async function lookFor(
  api: Api,
  { root, namespace }: RunPlan,
  mayExist: boolean,
  failure: unknown,
  options: CallOptions,
): Promise<LiveRun | undefined> {
  const run = runOf(root as LiveRun["root"]);
  // A server that has just been silent for a whole request is not given that long again.
  const silent = failure instanceof ApiError && failure.failure.silent;
  const retries = silent ? { signal: within(REPLY_GRACE_MS) } : cleanUpRetries(options);
  return await readLiveRun(api, run, retries).catch(() => {
    if (!mayExist) return undefined;
    const note = `${run.driver_pod} may exist. It cannot start, and a prune finds it`;
    throw withLine(asRunError(failure, options.signal), note, { action: "prune", namespace });
  });
}

/**
 * Deletes a run that has not been reported, and its key record. With `keepReleased`, a run whose gate
 * has gone is kept and returned: it is complete, and another submitter may have reported it.
 */
export async function rollBack(
  api: Api,
  created: LiveRun,
  keepReleased: boolean,
  options: CallOptions,
): Promise<LiveRun | undefined> {
  const retries = cleanUpRetries(options);
  const unchanged = keepReleased && created.isGated;
  let run: LiveRun | undefined = created;
  while (run && await run.remove(api, retries, { unchanged }) === "changed") {
    run = await run.reread(api, retries);
    if (run && unchanged && !run.isGated) return run;
  }
  if (created.keyId) await forgetRun(api, created.summary, { ...options, signal: retries.signal });
}
