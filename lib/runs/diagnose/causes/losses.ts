import { present, raiseHeap, raiseOverhead } from "./fixes.ts";
import type { Rule } from "./rule.ts";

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
    pattern: /reason: OOMKilled|exit code 137\b/,
    code: "oom_killed",
    reason: "ExecutorOOMKilled",
    message: "An executor was killed, most likely for using more than its memory limit",
    fix: raiseOverhead,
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
      suggestion: `Choose on-demand nodes with executor_node_selector, or raise ${
        present(side, "spark.task.maxFailures", "4")
      }`,
    }),
  },
];
