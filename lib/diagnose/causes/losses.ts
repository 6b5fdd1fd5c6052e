import { KEYS } from "../../spark/keys.ts";
import { driverConfUnder } from "../../model/driver.ts";
import { present, raiseHeap, raiseOverhead, type Side } from "./fixes.ts";
import type { Rule } from "./rule.ts";

/** For a SIGKILL that Kubernetes does not call OOMKilled. */
export const NOT_FOR_MEMORY =
  "Kubernetes did not report it as out of memory. Look for a liveness " +
  "probe that failed, a node that shut down or ran short, or a kill, a halt or an exit in the code";

/** A job that already chooses its executors' nodes is not told to choose them. */
function steadyNodes(side: Side): string {
  const chosen = driverConfUnder(side.driver, KEYS.executor.nodeSelector);
  return chosen.length === 0
    ? "Choose on-demand nodes with executor_node_selector"
    : `Check what removes the nodes of executor_node_selector (now ${
      chosen.map((it) => it.join("=")).join(", ")
    })`;
}

/** How an executor's pod was lost, from Spark's account or from the pod's exit code. */
export const LOSSES: readonly Rule[] = [
  {
    cause: "evicted_for_disk",
    pattern: /ephemeral[ -]|EmptyDir volume|DiskPressure/,
    code: "insufficient_resources",
    reason: "Evicted",
    message: "An executor was evicted for the disk space that it used",
    fix: () => ({
      setting: "executor_pod_template",
      suggestion: "Raise ephemeral-storage or the volume's sizeLimit in executor_pod_template",
    }),
  },
  {
    cause: "evicted",
    pattern: /reason: (?:Evicted|Preempt|Terminated|Shutdown|NodeShutdown)/,
    reason: "Evicted",
    message: "Kubernetes evicted an executor",
    fix: () => ({
      setting: "executor_pod_template",
      suggestion: "Ask for on-demand nodes or a higher priority in executor_pod_template",
    }),
  },
  {
    cause: "memory_limit",
    pattern: /reason: OOMKilled/,
    code: "oom_killed",
    reason: "ExecutorOOMKilled",
    message: "An executor was killed for using more than its memory limit",
    fix: raiseOverhead,
  },
  {
    cause: "executor_killed",
    pattern: /exit code 137\b/,
    message: "An executor was killed with SIGKILL (exit code 137)",
    fix: () => ({ suggestion: NOT_FOR_MEMORY }),
  },
  {
    cause: "path_not_writable",
    pattern: /(?:exit|with) code 53\b/,
    message: "An executor cannot create its local directories (exit code 53)",
    fix: () => ({
      setting: "executor_pod_template",
      suggestion:
        "Check that its spark-local-dir- volumes have room, and that its user may write " +
        "to them, as securityContext.fsGroup in executor_pod_template allows",
    }),
  },
  {
    cause: "heap_full",
    pattern: /(?:exit|with) code 52\b/,
    reason: "OutOfMemoryError",
    message: "An executor's JVM ran out of heap",
    fix: (side) => raiseHeap(side, ", or use more partitions"),
  },
  {
    cause: "heartbeat_lost",
    pattern: /heartbeat timed out|with no recent heartbeats/,
    message: "An executor stopped answering, most often for long garbage collections",
    fix: (side) => raiseHeap(side, `, or ${present(side, "spark.network.timeout", "120s")}`),
  },
  {
    cause: "executor_deleted",
    pattern: /was deleted by a user or the framework|was not found in the cluster/,
    message: "An executor's pod was deleted, as when its node is drained or reclaimed",
    fix: (side) => ({
      setting: "executor_node_selector",
      suggestion: `${steadyNodes(side)}, or raise ${present(side, "spark.task.maxFailures", "4")}`,
    }),
  },
];
