// When executors fail one after another, the first mostly holds the cause. The later ones may only
// meet what it left behind, or a driver that is giving up.
import { allStatuses, millis } from "../kube/pod-status.ts";
import type { LivePod } from "../pod/types.ts";
import type { Cause } from "../model/finding.ts";

/** A failure this long after the one before it has a cause of its own. */
export const SPELL_MS = 5 * 60_000;

export function failedAt(pod: LivePod): number {
  const exit = allStatuses(pod).find(({ state }) => state?.terminated?.exitCode)?.state?.terminated;
  const changes = pod.status?.conditions?.map((it) => millis(it.lastTransitionTime) ?? 0) ?? [];
  return millis(exit?.finishedAt) ?? Math.max(0, ...changes);
}

/** Causes that often follow from another, or that say nothing of the job, rank below the rest. */
const RANKS: Record<string, number> = {
  driver_unreachable: 1,
  exit_code: 2,
  executor_failed: 2,
  executor_deleted: 2,
  evicted: 2,
  executor_killed: 3,
  heartbeat_lost: 3,
  exception: 3,
};
const TOP_RANK = 4;

function rankOf({ cause = "", log_tail = [] }: Cause): number {
  const isBare = /^(?:exit_code|executor_failed)$/.test(cause) && log_tail.length === 0;
  return isBare ? 0 : (RANKS[cause] ?? TOP_RANK) + (log_tail.length > 0 ? 0.5 : 0);
}

/** The earliest of the most informative failures. `failures` must be sorted oldest first. */
export function mostTelling<Failure extends Cause>(
  failures: readonly (Failure | undefined)[],
): Failure | undefined {
  return failures.filter((it) => it !== undefined)
    .sort((left, right) => rankOf(right) - rankOf(left))[0];
}
