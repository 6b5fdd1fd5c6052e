// A run without retries is its driver pod. One attempt of a Job can be read in the same way.
import { SUBMITTING_GATE } from "../job/run-identity.ts";
import { isTerminal } from "../kube/pod-status.ts";
import { deleteObject, patchObject, podPath, rereadPod } from "../kube/requests.ts";
import type { LiveMetadata, LivePod } from "../pod/types.ts";
import { driverState, isDriver, isGated, jobOwning } from "./driver.ts";
import { killDriver } from "./kill-driver.ts";
import { marksOn } from "./marks.ts";
import { isFinal, type Outcome, stopReason, summarize, verdict } from "./outcome.ts";
import type { LiveRun, Remove } from "./run.ts";

const WITHOUT_GATE = { spec: { schedulingGates: [{ $patch: "delete", name: SUBMITTING_GATE }] } };

/** `outcome` is for a caller who knows more than the pod says. */
export function fromPod(driver: LivePod, outcome?: Outcome): LiveRun<LivePod> {
  const summary = summarize(driver, outcome);
  const isStopped = stopReason(driver) !== undefined;
  const { namespace, name, uid, resourceVersion, creationTimestamp } = driver.metadata;
  return {
    ...marksOn(driver),
    root: driver,
    summary,
    attempts: [{ summary, driver }],
    driver,
    findings: [],
    parentUid: jobOwning(driver)?.uid,
    isForeign: !isDriver(driver),
    isGated: isGated(driver),
    isStopping: isStopped || driverState(driver).terminated !== undefined,
    isOver: isTerminal(driver),
    asEnded: () => isFinal(summary) || isStopped ? fromPod(driver, verdict(driver)) : undefined,
    async reread(api, retries) {
      const current = await rereadPod(api, driver, retries);
      return current && fromPod(current);
    },
    async release(api, retries) {
      return fromPod(await patchObject(api, podPath(driver), driver, WITHOUT_GATE, retries));
    },
    async kill(api, options) {
      const { action, deleted } = await killDriver(api, driver, options);
      return { action, deleted: deleted && fromPod(deleted, verdict(deleted)) };
    },
    remove: remover({ namespace, name, uid, resourceVersion, creationTimestamp }),
  };
}

/** A function of its own, because a closure of `fromPod` would keep the whole pod in memory. */
function remover(metadata: LiveMetadata): Remove {
  return (api, retries, how) => deleteObject(api, "pods", { metadata }, retries, how);
}
