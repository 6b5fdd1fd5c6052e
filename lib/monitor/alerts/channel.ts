import type { Alert, AlertEvent } from "./types.ts";

/** Decides what one destination is sent, and when. */
export interface Channel {
  /** `lasts` says that the trouble goes on until `end` is called for it. */
  add(alert: Alert, lasts: boolean, now: number): void;
  /** Says that a job no longer has this trouble. */
  end?(job: string, event: AlertEvent, now: number): void;
  /** The message that is due, or else the time at which one will be. */
  next(now: number): Message | number;
  /** How many alerts the destination has not taken yet. */
  waiting(): number;
}

export interface Message {
  body: unknown;
  /** Records that the destination has taken it. */
  sent(now: number): void;
}
