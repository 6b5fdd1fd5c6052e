import { sleep } from "../support/abort.ts";
import { parseJson } from "../support/data.ts";
import { linesOf } from "../support/lines.ts";
import { type Api, ApiError, hasStatus } from "./api.ts";
import { identity, type Listed, listPages, type Selection, selectors } from "./list.ts";
import { Backoff, type RetryOptions } from "./retry.ts";

type WatchEvent<Item> =
  | { type: "changed" | "deleted"; object: Item }
  /** Every object that exists has been reported. */
  | { type: "synced" };

interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { retryAfterSeconds?: number };
}

type ServerEvent<Item> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Item }
  | { type: "ERROR"; object: Status };

/** The selected objects and then every change to them, until the caller stops reading. */
export function watch<Item extends Listed>(
  api: Api,
  selection: Selection,
  options: RetryOptions = {},
): AsyncIterable<WatchEvent<Item>> {
  return watchAs(api, selection, options, (item: Item) => item);
}

/**
 * Like `watch`, but holds and yields only what `reduce` makes of each object, which may be far less.
 * An object that went while the watch was cut is reported with the result that was last yielded.
 */
export function watchAs<Whole extends Listed, Item extends Listed>(
  api: Api,
  selection: Selection,
  options: RetryOptions,
  reduce: (object: Whole) => Item,
): AsyncIterable<WatchEvent<Item>> {
  return new Watch(api, selection, options, reduce);
}

class Watch<Whole extends Listed, Item extends Listed> {
  readonly #api: Api;
  readonly #selection: Selection;
  readonly #options: RetryOptions;
  readonly #reduce: (object: Whole) => Item;
  readonly #backoff: Backoff;
  #known = new Map<string, Item>();
  #version?: string;
  /** Counts the watches in a row that ended at once and gave no event. */
  #fruitless = 0;

  constructor(
    api: Api,
    selection: Selection,
    options: RetryOptions,
    reduce: (object: Whole) => Item,
  ) {
    this.#api = api;
    this.#reduce = reduce;
    this.#selection = selection;
    this.#options = options;
    this.#backoff = new Backoff(options);
  }

  async *[Symbol.asyncIterator](): AsyncIterator<WatchEvent<Item>> {
    for (let current = false;;) {
      try {
        if (!current) yield* this.#list();
        yield* this.#follow();
        current = true;
      } catch (error) {
        // After any failure, list again: a restored server may not know our version, and a proxy
        // that holds streams back still lets a list through.
        current = false;
        if (!hasStatus(error, 410)) {
          await this.#backoff.failed(error);
          continue;
        }
      }
      if (this.#fruitless++ > 0) {
        await sleep(this.#backoff.delayMs(this.#fruitless), this.#options.signal);
      }
    }
  }

  async *#list(): AsyncIterable<WatchEvent<Item>> {
    const found = new Map<string, Item>();
    for await (const page of listPages<Whole>(this.#api, this.#selection, this.#options)) {
      for (const item of page.items) {
        const known = this.#known.get(identity(item));
        found.set(identity(item), known && isSame(known, item) ? known : this.#reduce(item));
      }
      this.#version = page.metadata?.resourceVersion;
    }
    this.#backoff.reached();
    const before = this.#known;
    this.#known = found;
    for (const [id, object] of before) if (!found.has(id)) yield { type: "deleted", object };
    for (const [id, object] of found) {
      if (before.get(id) !== object) yield { type: "changed", object };
    }
    yield { type: "synced" };
  }

  async *#follow(): AsyncIterable<WatchEvent<Item>> {
    const { stallMs, maxDelayMs } = this.#backoff.timings;
    const query = {
      ...selectors(this.#selection),
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.#version,
      // The server ends a healthy watch first, so silence for longer means a dead connection.
      timeoutSeconds: Math.ceil(stallMs * 0.75 / 1000),
    };
    const { signal } = this.#options;
    const body = await this.#api.stream({ path: this.#selection.path, query, stallMs, signal });
    const opened = performance.now();
    try {
      for await (const line of linesOf(body)) if (line.trim()) yield* this.#apply(line);
    } finally {
      if (performance.now() - opened > Math.min(stallMs / 2, maxDelayMs)) this.#madeProgress();
    }
  }

  *#apply(line: string): Iterable<WatchEvent<Item>> {
    const event = parseJson(line) as ServerEvent<Whole> | undefined;
    if (!event?.object) throw new ApiError(`${this.#api.server} sent an incomplete watch event`);
    if (event.type === "ERROR") throw errorOf(event.object);
    const { type } = event;
    this.#madeProgress();
    this.#version = event.object.metadata?.resourceVersion ?? this.#version;
    if (type === "BOOKMARK") return;
    const object = this.#reduce(event.object);
    if (type === "DELETED") this.#known.delete(identity(object));
    else this.#known.set(identity(object), object);
    yield { type: type === "DELETED" ? "deleted" : "changed", object };
  }

  #madeProgress(): void {
    this.#fruitless = 0;
    this.#backoff.succeeded();
  }
}

function isSame({ metadata }: Listed, other: Listed): boolean {
  const version = metadata?.resourceVersion;
  return Boolean(version) && version === other.metadata?.resourceVersion;
}

function errorOf({ code, reason, message = "the watch failed", details }: Status): ApiError {
  const retryAfterMs = (details?.retryAfterSeconds ?? 0) * 1000;
  return new ApiError(message, { status: code, reason, retryAfterMs });
}
