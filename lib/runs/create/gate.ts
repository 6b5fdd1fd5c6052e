import { SUBMISSION_ANNOTATION, SUBMITTING_GATE } from "../../job/run-identity.ts";
import { type Api, ApiError, hasStatus, pathOf } from "../../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  cleanUpRetries,
  firstContact,
  patchObject,
} from "../../kube/requests.ts";
import { retrying } from "../../kube/retry.ts";
import type { RunPlan } from "../../plan/build.ts";
import { asRunError, delayedSignal, within } from "../../support/abort.ts";
import { type SparkOnK8SError, withLine } from "../../support/errors.ts";
import { annotation, isGated, isJob, type Root, runOf } from "../../model/driver.ts";
import { forgetRun, runKeyLabel } from "../../model/key-record.ts";
import { deleteRoot, readRoot } from "../../model/root.ts";
import { allSettled, createDependents } from "./dependents.ts";
import { collectionPath, explainRefusal, gated, type Marks } from "./objects.ts";

/** After an abort, the reply to a create is still worth this wait: it tells what to roll back. */
const REPLY_GRACE_MS = 3000;

/** What to create, and the steps that a submit or a server adds. */
interface Creation {
  plan: RunPlan;
  marks: Marks;
  /** An earlier submit's run, which is completed instead of creating one. */
  existing?: Root;
  /** Runs once the run exists, before the objects that it owns are created. */
  onCreated(root: Root): Promise<void> | void;
  /** Runs while those objects are created, and throws if the run must not start. */
  check?(): Promise<void>;
  beforeRelease?(root: Root): void;
  /** Deals with a failure after the run was created. It throws, unless the run is complete. */
  undo(root: Root, error: SparkOnK8SError): Promise<Root>;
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
): Promise<Root | undefined> {
  const { plan, marks, existing } = creation;
  async function complete(root: Root): Promise<Root | undefined> {
    if (!existing || isGated(root)) {
      const dependents = createDependents(api, plan, root, options);
      await allSettled<unknown>([dependents, creation.check?.()]);
      if (!await dependents) {
        // The run would start with an old credential. It has not started, so it can be made anew.
        const released = await rollBack(api, root, true, options);
        return released && await complete(released);
      }
    }
    creation.beforeRelease?.(root);
    return isGated(root) ? await release(api, root, options) : root;
  }

  const root = existing ?? await createRoot(api, plan, marks, options);
  if (!root) return undefined;
  try {
    await creation.onCreated(root);
    return await complete(root);
  } catch (error) {
    return await creation.undo(root, asRunError(error, options.signal));
  }
}

/** The name is fixed, so a repeated request cannot make a second run. */
async function createRoot(
  api: Api,
  plan: RunPlan,
  added: Marks,
  options: CallOptions,
): Promise<Root | undefined> {
  const body = gated(plan.root as Root, added);
  let mayExist = false;
  using grace = delayedSignal(options.signal, REPLY_GRACE_MS);
  const request = {
    method: "POST",
    path: collectionPath(body),
    body,
    signal: grace.signal,
  } as const;
  try {
    return await retrying(() =>
      api.request<Root>(request).catch((error: unknown) => {
        mayExist ||= !wasNotActedOn(error);
        throw error;
      }), firstContact(options));
  } catch (error) {
    // A proxy may repeat a request, so even a first try can meet its own pod: as a conflict or,
    // since a quota refuses before a taken name does, as a refusal.
    mayExist ||= hasStatus(error, 409);
    const failure = explainRefusal(error, body, plan);
    if (!mayExist && !hasStatus(error, 403)) throw failure;
    const found = await lookFor(api, body, mayExist, failure, options);
    if (found && isSameSubmission(found, body)) return found;
    if (found || hasStatus(error, 409)) return undefined;
    throw failure;
  }
}

function wasNotActedOn(error: unknown): boolean {
  if (!(error instanceof ApiError)) return false;
  return !error.transient || error.failure.unsent === true || error.failure.status === 429;
}

function isSameSubmission(found: Root, sent: Root): boolean {
  return annotation(found, SUBMISSION_ANNOTATION) === annotation(sent, SUBMISSION_ANNOTATION);
}

async function lookFor(
  api: Api,
  sent: Root,
  mayExist: boolean,
  failure: unknown,
  options: CallOptions,
): Promise<Root | undefined> {
  try {
    // A server that has just been silent for a whole request is not given that long again.
    const silent = failure instanceof ApiError && failure.failure.silent;
    return await readRoot(
      api,
      runOf(sent),
      silent ? { signal: within(REPLY_GRACE_MS) } : cleanUpRetries(options),
    );
  } catch {
    if (!mayExist) return undefined;
    const { name, namespace } = sent.metadata;
    const note = `The ${
      isJob(sent) ? "Job" : "pod"
    } ${name} may exist. It cannot start, and a prune finds it`;
    throw withLine(asRunError(failure, options.signal), note, {
      action: "prune",
      namespace,
    });
  }
}

/** Removes our gate and no other. It is safe to repeat, and fails on any other pod. */
function release(api: Api, driver: Root, options: CallOptions): Promise<Root> {
  const change = isJob(driver)
    ? { metadata: { annotations: { [SUBMITTING_GATE]: null } }, spec: { suspend: false } }
    : { spec: { schedulingGates: [{ $patch: "delete", name: SUBMITTING_GATE }] } };
  const { namespace, name } = driver.metadata;
  const path = pathOf(isJob(driver) ? "jobs" : "pods", namespace, name);
  return patchObject<Root>(api, path, driver, change, briefRetries(options)).catch((error) => {
    if (!(error instanceof ApiError)) throw error;
    throw new ApiError(`Cannot let the driver start: ${error.message}`, error.failure);
  });
}

/**
 * Deletes a driver that has not been reported, and its record. With `keepReleased`, one whose gate has gone is
 * kept and returned: its run is complete, and another submitter may have reported it.
 */
export async function rollBack(
  api: Api,
  driver: Root,
  keepReleased: boolean,
  options: CallOptions,
): Promise<Root | undefined> {
  const retries = cleanUpRetries(options);
  const unchanged = keepReleased && isGated(driver);
  let root: Root | undefined = driver;
  while (root && await deleteRoot(api, root, retries, { unchanged }) === "changed") {
    root = await readRoot(api, runOf(driver), retries);
    if (root?.metadata?.uid !== driver.metadata.uid) break;
    if (unchanged && !isGated(root)) return root;
  }
  if (runKeyLabel(driver)) {
    await forgetRun(api, runOf(driver), { ...options, signal: retries.signal });
  }
}
