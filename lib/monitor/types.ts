import type { Retention } from "../history/limits.ts";
import type { RunSummary } from "../model/types.ts";
import type { DestinationState } from "./alerts/types.ts";
import type { MonitorProblem } from "./watch/trouble.ts";

/** What a running monitor tells of its work. */
export type MonitorEvent =
  /** It has listed the namespace, which has this many runs that have not ended. */
  | { type: "watching"; live: number }
  /** It has stored a run or an attempt that has ended. */
  | { type: "stored"; run: RunSummary; cause: string | null }
  | { type: "warning" | "note"; message: string };

/** Options of running a monitor. */
export interface MonitorOptions extends Retention {
  /** The folder of the history, which is created if need be. One monitor at a time can use it. */
  history: string;
  /** Stores what has ended since the last time, and resolves. */
  once?: boolean;
  /** The file that says where alerts go. Without it, none are sent. */
  config?: string;
  /** Where to serve Prometheus' metrics, such as `127.0.0.1:9464`. */
  metrics_address?: string;
  /** A file with the token of an installed monitor, which then serves its history on loopback. */
  token_file?: string;
  /** Stops the monitor, and the call then fails with the code `interrupted`. */
  signal?: AbortSignal;
  /** Is told what the monitor does. */
  on_event?: (event: MonitorEvent) => void;
}

/** How a monitor is doing. */
export interface MonitorHealth {
  /** When it started. */
  started_at: string;
  /** How many runs it knows that have not ended. */
  live_runs: number;
  /** How many runs its history has. */
  stored_runs: number;
  /** When the oldest of them ended. */
  oldest_run_at: string | null;
  /** The size of its history, in bytes. */
  size_bytes: number;
  /** The limits of its history. */
  retention: Required<Retention>;
  /** Set while it cannot read the cluster. */
  cluster_problem: MonitorProblem | null;
  /** Set while it cannot write its history, as when the disk is full. */
  storage_problem: MonitorProblem | null;
  /** Where its alerts go. */
  destinations: DestinationState[];
}

/** Options of sending a test alert. */
export interface AlertTestOptions {
  /** A monitor's config, to test from this machine. Without it, the installed monitor sends the alert. */
  config?: string;
  /** The name of one destination, in place of all. */
  to?: string;
  /** Stops the call. */
  signal?: AbortSignal;
}

/** How an installed monitor is doing. */
export interface MonitorStatus {
  /** The namespace. */
  namespace: string;
  /** Whether the namespace has a monitor. */
  installed: boolean;
  /** What is wrong; null if all is well. */
  problem: string | null;
  /** The image of its pod. */
  image: string | null;
  /** How often the container of that pod was restarted. */
  restarts: number;
  /** What the monitor itself says; null if it does not answer. */
  health: MonitorHealth | null;
}

/** A copy of a history. */
export interface Backup {
  /** The folder, which is itself a history. */
  folder: string;
  /** Its size in bytes. */
  size_bytes: number;
}
