/** Stops waiting for work that cannot, or must not, be stopped itself. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    // Not the option `once`: with it, the timer of a signal's time limit keeps the process alive.
    const release = (): void => signal.removeEventListener("abort", abort);
    const abort = (): void => {
      release();
      reject(signal.reason);
    };
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(release);
  });
}
import { SparkOnK8SError } from "./errors.ts";

/** Aborts when any of the signals that are given does. */
export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  return AbortSignal.any(signals.filter((signal) => signal !== undefined));
}

/** A timer that is set for longer than this fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The caller's signal, with a time limit if there is one. */
export function within(ms: number | undefined, signal?: AbortSignal): AbortSignal {
  const limited = ms !== undefined && ms < LONGEST_TIMER_MS;
  return anySignal(signal, limited ? AbortSignal.timeout(Math.max(ms, 0) | 0) : undefined);
}

/** An aborted call throws whatever its signal was given. Any other foreign error is a bug. */
export function asRunError(error: unknown, signal?: AbortSignal): SparkOnK8SError {
  if (error instanceof SparkOnK8SError) return error;
  if (!signal?.aborted) throw error;
  return error instanceof DOMException && error.name === "TimeoutError"
    ? new SparkOnK8SError("timeout", "The time allowed has passed", { cause: error })
    : new SparkOnK8SError("interrupted", "Interrupted", { cause: error });
}

/** Why a call failed, for a caller that goes on without it. */
export function failureText(error: unknown): string {
  return error instanceof SparkOnK8SError ? error.message : "no reply in time";
}

/** A signal that aborts some time after another does. */
export function delayedSignal(
  source: AbortSignal | undefined,
  ms: number,
): Disposable & { signal: AbortSignal } {
  const later = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const start = (): void => void (timer = setTimeout(() => later.abort(source!.reason), ms));
  source?.addEventListener("abort", start);
  const dispose = (): void => {
    source?.removeEventListener("abort", start);
    clearTimeout(timer);
  };
  return { signal: later.signal, [Symbol.dispose]: dispose };
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  for (let left = Math.max(ms, 1); left > 0; left -= LONGEST_TIMER_MS) {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, Math.min(left, LONGEST_TIMER_MS));
    await abortable(promise, signal).finally(() => clearTimeout(timer));
  }
}
