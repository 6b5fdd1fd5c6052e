// Delivers alerts. Each destination has a loop of its own, so that none holds up another.
import type { Notes, Table } from "../../history/notes.ts";
import { anySignal, delayedSignal, failureText, sleep, within } from "../../support/abort.ts";
import { getOwn } from "../../support/data.ts";
import { alertmanager, type Firing } from "./alertmanager.ts";
import type { Channel, Message } from "./channel.ts";
import type { Destination, MonitorConfig } from "./config.ts";
import { type Cadence, digests, type Queued } from "./digests.ts";
import { PAYLOADS } from "./payloads.ts";
import { post, urlOf, type UrlSources } from "./post.ts";
import type { Alert, AlertEvent, DestinationState } from "./types.ts";
import { namingFolder } from "./wording.ts";

/** Slack takes one message a second. */
const GAP_MS = 1000;
const LONGEST_RETRY_MS = 60_000;
/** A message that is on its way when the monitor stops may arrive, and must then be recorded. */
const LAST_REPLY_MS = 5000;
const URL_MS = 5000;

interface Lane {
  name: string;
  destination: Destination;
  channel: Channel;
  wake: AbortController;
  notBefore: number;
  failuresInARow: number;
  failure: string | null;
  sent: number;
  failed: number;
}

export interface OutboxOptions extends UrlSources {
  config: MonitorConfig;
  notes: Notes;
  /** The folder of the history, unless commands find the monitor by themselves. */
  folder?: string;
  /** Stores the notes if it can. */
  save(): void;
  warn(message: string): void;
}

export class Outbox {
  readonly #options: OutboxOptions;
  readonly #lanes = new Map<string, Lane>();
  /** The times before which destinations asked not to be called. */
  readonly #retryAfter: Table<number>;
  readonly #unknownNames = new Set<string>();

  constructor(options: OutboxOptions) {
    const { config, notes, folder } = this.#options = options;
    const queue = notes.table<Queued>("alerts/queue");
    const cadences = notes.table<Cadence>("alerts/cadence");
    const firing = notes.table<Firing>("alerts/firing");
    const intervalMs = config.group_interval * 1000;
    this.#retryAfter = notes.table("alerts/retry-after");
    for (const [to, destination] of Object.entries(config.destinations)) {
      const { type } = destination;
      const channel = type === "alertmanager" ? alertmanager(to, intervalMs, firing) : digests({
        to,
        payload: (groups) => PAYLOADS[type](groups, folder),
        intervalMs,
        queue,
        cadences,
      });
      const counts = { failuresInARow: 0, failure: null, sent: 0, failed: 0 };
      const [wake, notBefore] = [new AbortController(), this.#retryAfter.get(to) ?? 0];
      this.#lanes.set(to, { name: to, destination, channel, wake, notBefore, ...counts });
    }
    // What waited for a destination that has been removed, or has another type now, goes on.
    for (const table of this.#lanes.size > 0 ? [queue, firing] : []) {
      for (const [key, waiting] of table.entries()) {
        const type = this.#lanes.get(waiting.to)?.destination.type;
        if (type && (type === "alertmanager") === (table === firing)) continue;
        table.delete(key);
        if (!getOwn(waiting, "takenAt")) this.add(waiting.alert, waiting.to, false);
      }
    }
  }

  /** An alert for an unknown destination goes to the default one, and says so. */
  add(alert: Alert, to: string | undefined, lasts: boolean): void {
    const { config, warn, folder } = this.#options;
    const unknown = to !== undefined && !this.#lanes.has(to) ? to : null;
    const lane = this.#lanes.get(unknown === null && to || (config.default_destination ?? ""));
    if (unknown && !this.#unknownNames.has(unknown)) {
      this.#unknownNames.add(unknown);
      const fate = lane ? `go to ${lane.name}` : "go nowhere";
      warn(`The monitor's config has no destination ${unknown}, so ${alert.job}'s alerts ${fate}`);
    }
    const told = folder === undefined ? alert : namingFolder(alert, folder);
    lane?.channel.add({ ...told, unknown_destination: unknown }, lasts, Date.now());
    lane?.wake.abort();
  }

  end(job: string, event: AlertEvent): void {
    for (const { channel, wake } of this.#lanes.values()) {
      channel.end?.(job, event, Date.now());
      wake.abort();
    }
  }

  states(): DestinationState[] {
    return [...this.#lanes.values()].map((
      { name, destination, channel, failure, sent, failed },
    ) => (
      { name, type: destination.type, waiting: channel.waiting(), failure, sent, failed }
    ));
  }

  /** Delivers until the signal aborts or, with `once`, until nothing more is due or can be sent. */
  async deliver(signal: AbortSignal | undefined, once = false): Promise<void> {
    using late = delayedSignal(signal, LAST_REPLY_MS);
    await Promise.all([...this.#lanes.values()].map(async (lane) => {
      await this.#checkUrl(lane, anySignal(signal));
      while (!signal?.aborted) {
        lane.wake = new AbortController();
        const [now, dueAt] = [Date.now(), Math.max(lane.notBefore, lane.channel.dueAt())];
        if (dueAt <= now) {
          await this.#send(lane, lane.channel.take(now), late.signal);
          this.#options.save();
        } else if (once && (dueAt > lane.notBefore || dueAt > now + GAP_MS)) return;
        else await sleep(dueAt - now, anySignal(signal, lane.wake.signal)).catch(() => {});
      }
    }));
  }

  /** A missing URL should show at the start, and not with the first failure at night. */
  async #checkUrl({ name, destination }: Lane, signal: AbortSignal): Promise<void> {
    await urlOf(destination, this.#options, within(URL_MS, signal)).catch((error: unknown) => {
      if (signal.aborted) return;
      this.#options.warn(`The destination ${name} has no URL: ${failureText(error)}`);
    });
  }

  async #send(lane: Lane, message: Message, signal: AbortSignal): Promise<void> {
    const failure = await post(lane.destination, message.body, this.#options, signal);
    if (!failure) message.sent(Date.now());
    else if (failure.isRefusal) message.refused?.(Date.now());
    const { reason = null, retryAfterMs = 0 } = failure ?? {};
    if (reason && reason !== lane.failure && !signal.aborted) {
      this.#options.warn(`Alerts wait for the destination ${lane.name}: ${reason}`);
    }
    lane.failure = reason;
    lane[failure ? "failed" : "sent"]++;
    lane.failuresInARow = failure ? lane.failuresInARow + 1 : 0;
    const backOffMs = GAP_MS * 2 ** Math.max(0, lane.failuresInARow - 1);
    lane.notBefore = Date.now() + Math.max(retryAfterMs, Math.min(backOffMs, LONGEST_RETRY_MS));
    if (retryAfterMs) this.#retryAfter.set(lane.name, lane.notBefore);
  }
}
