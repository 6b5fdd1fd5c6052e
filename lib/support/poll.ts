import { sleep } from "./abort.ts";

interface PollOptions {
  signal?: AbortSignal;
  /** The loop ends after the first pass that ends later than this. */
  limitMs?: number;
  /** The first pause, for something that usually comes soon. It doubles up to `everyMs`. */
  firstMs?: number;
}

/** Paces a `for await` loop. The first pass starts at once, and each gets the time waited so far. */
export async function* poll(
  everyMs: number,
  { signal, limitMs = Infinity, firstMs = everyMs }: PollOptions,
): AsyncIterable<number> {
  const began = performance.now();
  yield 0;
  for (let pauseMs = firstMs; performance.now() - began < limitMs; pauseMs *= 2) {
    await sleep(Math.min(pauseMs, everyMs), signal);
    yield performance.now() - began;
  }
}
