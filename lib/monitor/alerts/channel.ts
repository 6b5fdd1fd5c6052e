import type { Alert, AlertEvent } from "./types.ts";

/** Decides what one destination is sent, and when. */
export interface Channel {
  /** `lasts` says that the trouble goes on until `end` is called for it. */
  add(alert: Alert, lasts: boolean, now: number): void;
  /** Says that a job no longer has this trouble. */
  end?(job: string, event: AlertEvent, now: number): void;
  /** When the next message is due, which is never if there is nothing to send. */
  dueAt(): number;
  /** The message that is due. */
  take(now: number): Message;
  /** How many alerts the destination has not taken yet. */
  waiting(): number;
}

export interface Message {
  body: unknown;
  /** Records that the destination has taken it. */
  sent(now: number): void;
  /** Records that the destination will not take it as it is. */
  refused?(now: number): void;
}
