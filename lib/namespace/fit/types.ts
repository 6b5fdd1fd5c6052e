import type { JobSettings } from "../../job/setting-types.ts";
import type { ExecutorCounts } from "../../spark/counts.ts";

/** An amount of CPU and memory. */
export interface Room {
  /** CPU in cores. */
  cpu_cores: number;
  /** Memory in MiB. */
  memory_mib: number;
}

/** One thing that keeps more executors from starting. */
export interface FitLimit {
  /** `nodes` means that the nodes are full, and `driver` that no node can take the driver. */
  kind: "nodes" | "driver" | "quota" | "admission";
  /** Such as `cpu`, `pods`, `nvidia.com/gpu`, or a quota's `limits.memory`. */
  resource: string | null;
  /** The limit, as a sentence. */
  message: string;
}

/** What one node can take, before the driver has its place. */
export interface NodeFit {
  /** The node's name. */
  name: string;
  /** Why no executor may run on it, such as a taint. */
  excluded: string | null;
  /** What it offers to pods. */
  allocatable: Room;
  /** How many executors it has room for. */
  executors_now: number;
  /** How many executors it would take with only DaemonSets' pods and static pods on it. */
  executors_when_empty: number;
  /** The resource that the empty node runs out of. */
  limited_by: string | null;
  /** What those executors leave unused. Null for an excluded node. */
  stranded: Room | null;
}

/** An executor that packs the empty nodes better. */
export interface BetterShape {
  /** A fragment of `spec` that gives the shape. */
  settings: JobSettings;
  /** What its whole pod requests. */
  requests: Room;
  /** How many executors of this shape the empty nodes take. */
  executors_when_empty: number;
  /** The executor cores that these have together. */
  cores_when_empty: number;
  /** The executor cores that the empty nodes give with the job's own shape. */
  cores_before: number;
  /** The share of its heap that each task gives up, from 0 to 0.1. */
  heap_cut: number;
}

/** How well a job fits a cluster. A figure is null if something that it needs is in `unknown`. */
export interface Fit {
  /** The job's namespace. */
  namespace: string;
  /** How many executors the job asks for. */
  executors_wanted: ExecutorCounts;
  /** How many could start beside the driver, which may be more than the job asks for. */
  executors_now: number | null;
  /** The range of `executors_now` over the nodes that the driver could land on. */
  executors_now_range: [number, number] | null;
  /** How many could start if only DaemonSets' and static pods ran, and the quota were unused. */
  executors_when_empty: number | null;
  /** A bound from what could be read, for when the figures above are null. */
  executors_at_most: number | null;
  /** Whether the driver and the executors that the job starts with, at least one, could start. */
  fits_now: boolean | null;
  /** The node that the default scheduler would prefer for the driver. */
  driver_node: string | null;
  /** What limits `executors_now`, the main thing first. */
  limits_now: FitLimit[];
  /** What limits `executors_when_empty`. */
  limits_when_empty: FitLimit[];
  /** Every node. */
  nodes: NodeFit[];
  /** Null unless another shape gives at least 5% more cores. */
  better_shape: BetterShape | null;
  /** What could not be read, and the right that it needs. */
  unknown: string[];
  /** The constraints that the figures leave out. */
  left_out: string[];
}
