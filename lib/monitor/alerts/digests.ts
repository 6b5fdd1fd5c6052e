// The channel of Slack, Teams and webhooks. The first alert of a kind goes at once. Those that follow
// it wait ever longer, and go together.
import type { Table } from "../../history/notes.ts";
import type { Channel, Message } from "./channel.ts";
import type { Alert } from "./types.ts";

/** The time between messages, in the config's `group_interval`. */
const WAITS = [1, 5, 15, 60, 240];
/** After so many intervals without an alert, what waits is sent, and the next is a first again. */
const QUIET = 30;

/** Keeps a message within Slack's 50 blocks, and a webhook's body small. */
const MOST_GROUPS = 6;
const MOST_ALERTS = 1000;

export interface Queued {
  to: string;
  alert: Alert;
}

/** How one kind of alert has been coming. */
export interface Pace {
  /** An index of `WAITS`. */
  step: number;
  sentAt: number;
  addedAt: number;
}

export interface DigestOptions {
  to: string;
  payload(groups: Alert[][]): object;
  intervalMs: number;
  /** All destinations share it. */
  queue: Table<Queued>;
  paces: Table<Pace>;
}

const kindOf = ({ job, event, cause }: Alert): string => `${job}/${event}/${cause}`;
const byTime = (left: Alert, right: Alert): number =>
  Date.parse(left.time) - Date.parse(right.time);

export function digests({ to, payload, intervalMs, queue, paces }: DigestOptions): Channel {
  const quietAt = ({ addedAt }: Pace): number => addedAt + QUIET * intervalMs;
  const queued = (): Alert[] => queue.entries().flatMap(([, it]) => it.to === to ? it.alert : []);

  function dueAt(alert: Alert): number {
    const pace = paces.get(kindOf(alert));
    return pace ? Math.min(pace.sentAt + WAITS[pace.step] * intervalMs, quietAt(pace)) : 0;
  }

  function record(group: Alert[], now: number): void {
    for (const { id } of group) queue.delete(id);
    if (group.length === MOST_ALERTS) return;
    const [{ job, event }] = group;
    const { step = -1, addedAt = now } = paces.get(kindOf(group[0])) ?? {};
    const nextStep = Math.min(step + 1, WAITS.length - 1);
    paces.set(kindOf(group[0]), { step: nextStep, sentAt: now, addedAt });
    // The team now takes the job for healthy, so its next failure must not wait.
    for (const [kind, pace] of event === "recovery" ? paces.entries() : []) {
      if (kind.startsWith(`${job}/failure/`)) paces.set(kind, { ...pace, sentAt: 0 });
    }
  }

  return {
    add(alert, _, now): void {
      queue.set(alert.id, { to, alert });
      const pace = paces.get(kindOf(alert));
      if (pace && now < quietAt(pace)) paces.set(kindOf(alert), { ...pace, addedAt: now });
      else paces.delete(kindOf(alert));
    },
    dueAt: () => queued().reduce((first, alert) => Math.min(first, dueAt(alert)), Infinity),
    take(now): Message {
      for (const [kind, pace] of paces.entries()) if (now >= quietAt(pace)) paces.delete(kind);
      const all = [...Map.groupBy(queued().sort(byTime), kindOf).values()]
        .sort((left, right) => byTime(left[left.length - 1], right[right.length - 1]));
      // A recovery takes the failures before it along, so that they do not arrive after it.
      const jobs = new Set(all.filter(([it]) => dueAt(it) <= now).map(([{ job }]) => job));
      const groups = all.filter(([{ job }]) => jobs.has(job)).slice(0, MOST_GROUPS)
        .map((group) => group.slice(0, MOST_ALERTS));
      return { body: payload(groups), sent: (now) => groups.forEach((it) => record(it, now)) };
    },
    waiting: () => queued().length,
  };
}
