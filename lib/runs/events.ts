import type { Advice } from "../support/errors.ts";
import type { Run } from "../model/types.ts";

/** Where a run is in its life. `finishing` is a driver that has exited in a pod that has not ended. */
export type RunState = "submitting" | "starting" | "running" | "stopping" | "finishing" | "ended";

/** Progress, or a warning. */
export interface Notice {
  /** A warning does not decide the outcome. */
  type: "progress" | "warning";
  /** The state of the run at the time. */
  state: RunState;
  /** Null before the run exists. */
  run: Run | null;
  /** One word for what happened, such as `WaitingForNode`, `ImagePullBackOff` or `NoExecutors`. */
  reason: string;
  /** The same in words. */
  message: string;
  /** What to do about it, where this tool can. */
  advice?: Advice | null;
}

/** Something that happened to a run. The bytes of a log are not cut at line ends. */
export type RunEvent =
  | { type: "submitted"; run: Run; attached: boolean; context: string; server: string }
  | Notice
  | { type: "log"; bytes: Uint8Array };

/** Takes each event. The log waits for a returned promise, and ends if its result is `false`. */
export type EventHandler = (event: RunEvent) => unknown;

/** A warning about a job, or about its submit. */
export function submitWarning(reason: string, message: string, advice?: Advice): Notice {
  return { type: "warning", state: "submitting", run: null, reason, message, advice };
}
