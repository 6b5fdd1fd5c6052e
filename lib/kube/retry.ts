import { sleep } from "../support/abort.ts";
import { ApiError } from "./api.ts";
import { duration } from "../support/amounts.ts";

interface Timings {
  firstDelayMs: number;
  maxDelayMs: number;
  /** How long the server may stay out of reach. */
  giveUpMs: number;
  /** How long a stream may be silent before it is opened anew. */
  stallMs: number;
}

export interface RetryNotice {
  error: ApiError;
  /** Failures in a row, counted from 1. */
  attempt: number;
  delayMs: number;
}

export interface RetryOptions {
  signal?: AbortSignal;
  onRetry?: (notice: RetryNotice) => void;
  onWarning?: (text: string) => void;
  timings?: Partial<Timings>;
}

const DEFAULT_TIMINGS: Timings = {
  firstDelayMs: 100,
  maxDelayMs: 5_000,
  giveUpMs: 15 * 60_000,
  stallMs: 60_000,
};

/** A restarted server refuses everyone until it has read its tokens and roles. */
const REFUSALS_AFTER_OUTAGE = 4;

/** The server stayed out of reach, so nothing is known of what happened meanwhile. */
export class UnreachableError extends ApiError {
  constructor(last: ApiError, afterMs: number) {
    super(`${last.message}; gave up after ${duration(Math.round(afterMs / 1000))}`, last.failure);
  }
}

/** Paces the attempts at one thing, and decides when to stop. */
export class Backoff {
  readonly timings: Timings;
  readonly #options: RetryOptions;
  #attempt = 0;
  #refusals = 0;
  #waitingSince = 0;

  constructor(options: RetryOptions) {
    this.#options = options;
    this.timings = { ...DEFAULT_TIMINGS, ...options.timings };
  }

  succeeded(): void {
    this.#attempt = this.#refusals = 0;
  }

  /** Notes that the server answers other calls. Retries stay slow, but do not give up. */
  reached(): void {
    this.#waitingSince = performance.now();
  }

  /** Resolves when it is time to try again, or throws. */
  async failed(error: unknown): Promise<void> {
    const { signal, onRetry } = this.#options;
    signal?.throwIfAborted();
    if (!(error instanceof ApiError) || !this.#mayPass(error)) throw error;
    if (this.#attempt++ === 0) this.#waitingSince = performance.now();
    const waitedMs = performance.now() - this.#waitingSince;
    const leftMs = this.timings.giveUpMs - waitedMs;
    if (leftMs <= 0) throw new UnreachableError(error, waitedMs);
    const wantedMs = Math.max(this.delayMs(this.#attempt), error.failure.retryAfterMs ?? 0);
    const delayMs = Math.ceil(Math.min(wantedMs, leftMs));
    onRetry?.({ error, attempt: this.#attempt, delayMs });
    await sleep(delayMs, signal);
  }

  /** Doubles with each attempt, and varies so that many waiters do not return at once. */
  delayMs(attempt: number): number {
    const { firstDelayMs, maxDelayMs } = this.timings;
    return Math.min(maxDelayMs, firstDelayMs * 2 ** (attempt - 1)) * (0.75 + Math.random() / 4);
  }

  #mayPass(error: ApiError): boolean {
    if (error instanceof UnreachableError) return false;
    if (error.transient) return true;
    const refused = error.failure.status === 401 || error.failure.status === 403;
    return refused && this.#attempt > 0 && ++this.#refusals <= REFUSALS_AFTER_OUTAGE;
  }
}

/** Repeats a call that is safe to repeat until it succeeds or fails for good. */
export async function retrying<T>(call: () => Promise<T>, options: RetryOptions = {}): Promise<T> {
  const backoff = new Backoff(options);
  while (true) {
    try {
      return await call();
    } catch (error) {
      await backoff.failed(error);
    }
  }
}
