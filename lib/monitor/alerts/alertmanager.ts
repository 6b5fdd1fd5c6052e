// The channel of Alertmanager, which takes states and not events, and does the grouping itself.
import { compact } from "../../support/data.ts";
import type { Table } from "../../history/notes.ts";
import type { Channel, Message } from "./channel.ts";
import type { Alert, AlertEvent } from "./types.ts";
import { paramsOf, titleOf, unknownDestinationOf } from "./wording.ts";

const DAY_MS = 86_400_000;
const LONGEST_REFRESH_MS = 60_000;

const NAMES: Record<AlertEvent, string> = {
  failure: "SparkJobFailed",
  unknown: "SparkRunVanished",
  missed: "SparkJobMissed",
  stuck: "SparkJobStuck",
  slow: "SparkJobSlow",
  recovery: "SparkJobRecovered",
  test: "SparkMonitorTest",
};

/** One trouble of one job. */
export interface Firing {
  to: string;
  /** The latest of `count` alerts. */
  alert: Alert;
  count: number;
  startsAt: string;
  /** Null while the trouble lasts. */
  endsAt: number | null;
  /** When Alertmanager first took it with that count. */
  takenAt?: number;
}

export function postable(
  { alert, count, startsAt }: Pick<Firing, "alert" | "count" | "startsAt">,
  endsAt: number,
): object {
  const { namespace, job, event } = alert;
  const severity = event === "test" ? "info" : "warning";
  return {
    // The labels are its identity, so they hold nothing that changes from run to run.
    labels: { alertname: NAMES[event], namespace, spark_job: job, severity },
    annotations: compact({
      summary: titleOf(alert, count),
      description: alert.message,
      cause: alert.cause ?? undefined,
      fix: alert.fix ?? undefined,
      params: paramsOf(alert) || undefined,
      command: alert.command ?? undefined,
      note: unknownDestinationOf(alert),
    }),
    startsAt: new Date(Math.min(Date.parse(startsAt), endsAt)).toISOString(),
    endsAt: new Date(endsAt).toISOString(),
  };
}

/** `firing` is shared by all destinations. */
export function alertmanager(to: string, groupMs: number, firing: Table<Firing>): Channel {
  const intervalMs = Math.min(groupMs, LONGEST_REFRESH_MS);
  const keyOf = (job: string, event: AlertEvent): string => `${to}/${job}/${event}`;
  const own = (): [string, Firing][] => firing.entries().filter(([, it]) => it.to === to);
  // Alertmanager tells nobody of an alert that resolves before its own `group_wait` has passed.
  const resolvesAt = ({ endsAt, takenAt = Infinity }: Firing): number =>
    Math.max(endsAt ?? Infinity, takenAt + groupMs);
  // Alertmanager forgets its alerts when it restarts, so all are sent again and again.
  let refreshAt = 0;

  return {
    add(alert, lasts, now): void {
      if (alert.event === "recovery") return;
      const key = keyOf(alert.job, alert.event);
      const { count = 0, startsAt = alert.time } = firing.get(key) ?? {};
      // A job that is not deployed may never run again, and so never recover.
      const endsAt = lasts ? null : now + (alert.event === "failure" ? DAY_MS : 0);
      firing.set(key, { to, alert, count: count + 1, startsAt, endsAt });
    },
    end(job, event, now): void {
      const known = firing.get(keyOf(job, event));
      if (known) firing.set(keyOf(job, event), { ...known, endsAt: now });
    },
    dueAt: () =>
      Math.min(...own().map(([, it]) => it.takenAt ? Math.min(resolvesAt(it), refreshAt) : 0)),
    take(now): Message {
      const all = own();
      const isResolved = (it: Firing): boolean => resolvesAt(it) <= now;
      // An end that is a day away keeps an alert firing while the monitor is down. An end that has
      // passed resolves it, even if Alertmanager's clock is a little behind.
      const body = all.map(([, it]) =>
        postable(it, isResolved(it) ? now - intervalMs / 2 : now + DAY_MS)
      );
      function sent(takenAt: number): void {
        refreshAt = takenAt + intervalMs;
        for (const [key, was] of all) {
          const current = firing.get(key);
          if (current?.count !== was.count) continue;
          if (isResolved(was)) firing.delete(key);
          else if (!was.takenAt) firing.set(key, { ...current, takenAt });
        }
      }
      return { body, sent };
    },
    waiting: () => own().filter(([, { takenAt }]) => !takenAt).length,
  };
}
