// The channel of Slack, Teams and webhooks. The first alert of a kind goes at once. Those that follow
// it wait ever longer, and go together.
import type { Table } from "../../history/notes.ts";
import type { Channel, Message } from "./channel.ts";
import type { Alert } from "./types.ts";

/** The time between messages, in the config's `group_interval`. */
const WAITS = [1, 5, 15, 60, 240];
/** After so many intervals without an alert, what waits is sent, and the next is a first again. */
const QUIET = 30;
/** An alert that is refused even by itself is set aside for so many intervals. */
const ASIDE = 10;

/** Keeps a message within Slack's 50 blocks, and a webhook's body small. */
const MOST_GROUPS = 6;
const MOST_ALERTS = 1000;

export interface Queued {
  to: string;
  alert: Alert;
  /** Once a message with it was refused: when to try it again, and among how many alerts. */
  retry?: { at: number; most: number };
}

/** How one kind of alert has been coming. */
export interface Cadence {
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
  cadences: Table<Cadence>;
}

const kindOf = ({ job, event, cause }: Alert): string => `${job}/${event}/${cause}`;
const byTime = (left: Alert, right: Alert): number =>
  Date.parse(left.time) - Date.parse(right.time);

export function digests({ to, payload, intervalMs, queue, cadences }: DigestOptions): Channel {
  const quietAt = ({ addedAt }: Cadence): number => addedAt + QUIET * intervalMs;
  const queued = (): Queued[] => queue.entries().flatMap(([, it]) => it.to === to ? it : []);

  function dueAt({ alert, retry }: Queued): number {
    const cadence = cadences.get(kindOf(alert));
    if (retry || !cadence) return retry?.at ?? 0;
    return Math.min(cadence.sentAt + WAITS[cadence.step] * intervalMs, quietAt(cadence));
  }

  /** New alerts come first. Refused ones go in ever smaller parts, which singles out a bad one. */
  function dueAlerts(now: number): Alert[] {
    const due = queued().filter((it) => dueAt(it) <= now);
    // A recovery takes the failures before it along, so that they do not arrive after it.
    const jobs = new Set(due.flatMap(({ alert, retry }) => retry ? [] : alert.job));
    const most = due.reduce((largest, { retry }) => Math.max(largest, retry?.most ?? 0), 0);
    const chosen = jobs.size > 0
      ? queued().filter(({ alert, retry }) => !retry && jobs.has(alert.job))
      : due.filter(({ retry }) => retry?.most === most).slice(0, most);
    return chosen.map(({ alert }) => alert).sort(byTime);
  }

  function retryInHalves(alerts: Alert[], now: number): void {
    const at = alerts.length > 1 ? now : now + ASIDE * intervalMs;
    const retry = { at, most: Math.ceil(alerts.length / 2) };
    for (const alert of alerts) queue.set(alert.id, { to, alert, retry });
  }

  function record(group: Alert[], now: number): void {
    for (const { id } of group) queue.delete(id);
    if (group.length === MOST_ALERTS) return;
    const [{ job, event }] = group;
    const { step = -1, addedAt = now } = cadences.get(kindOf(group[0])) ?? {};
    const nextStep = Math.min(step + 1, WAITS.length - 1);
    cadences.set(kindOf(group[0]), { step: nextStep, sentAt: now, addedAt });
    // The team now takes the job for healthy, so its next failure must not wait.
    for (const [kind, cadence] of event === "recovery" ? cadences.entries() : []) {
      if (kind.startsWith(`${job}/failure/`)) cadences.set(kind, { ...cadence, sentAt: 0 });
    }
  }

  return {
    add(alert, _, now): void {
      queue.set(alert.id, { to, alert });
      const cadence = cadences.get(kindOf(alert));
      if (cadence && now < quietAt(cadence)) {
        cadences.set(kindOf(alert), { ...cadence, addedAt: now });
      } else cadences.delete(kindOf(alert));
    },
    dueAt: () => queued().reduce((first, it) => Math.min(first, dueAt(it)), Infinity),
    take(now): Message {
      for (const [kind, cadence] of cadences.entries()) {
        if (now >= quietAt(cadence)) cadences.delete(kind);
      }
      const groups = [...Map.groupBy(dueAlerts(now), kindOf).values()]
        .sort((left, right) => byTime(left[left.length - 1], right[right.length - 1]))
        .slice(0, MOST_GROUPS).map((group) => group.slice(0, MOST_ALERTS));
      return {
        body: payload(groups),
        sent: (now) => groups.forEach((group) => record(group, now)),
        refused: (now) => retryInHalves(groups.flat(), now),
      };
    },
    waiting: () => queued().length,
  };
}
