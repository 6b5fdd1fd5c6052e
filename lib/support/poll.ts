import { sleep } from "./abort.ts";

/** Gets the time waited so far. It resolves to `undefined` or `false` in order to be called again. */
type Check<T> = (waitedMs: number) => Promise<T | undefined | false> | T | undefined | false;

interface PollOptions {
  everyMs: number;
  /** A shorter first pause, for something that usually comes soon. It doubles up to `everyMs`. */
  firstMs?: number;
  signal?: AbortSignal;
}

/** Checks at once and after each pause, until there is a result or `limitMs` has passed. */
export function poll<T>(
  options: PollOptions & { limitMs: number },
  check: Check<T>,
): Promise<T | undefined>;
export function poll<T>(options: PollOptions & { limitMs?: never }, check: Check<T>): Promise<T>;
export async function poll<T>(
  { everyMs, firstMs = everyMs, limitMs = Infinity, signal }: PollOptions & { limitMs?: number },
  check: Check<T>,
): Promise<T | undefined> {
  const began = performance.now();
  for (let pauseMs = firstMs;; pauseMs *= 2) {
    const result = await check(performance.now() - began);
    if (result !== undefined && result !== false) return result;
    if (performance.now() - began >= limitMs) return undefined;
    await sleep(Math.min(pauseMs, everyMs), signal);
  }
}
