import pLimit from "p-limit";
import { abortable, within } from "../../support/abort.ts";

export type Throttle = <Result>(work: () => Promise<Result>) => Promise<Result>;

/**
 * Runs this many pieces of work at once. A slow one goes on, but gives up its place after `holdMs`.
 * With the slow ones, no more than `most` are ever under way.
 */
export function throttle(places: number, holdMs: number, most: number = Infinity): Throttle {
  const [limit, hardLimit] = [pLimit(places), pLimit(most)];
  return (work) =>
    hardLimit(() =>
      new Promise((resolve, reject) =>
        limit(() => abortable(work().then(resolve, reject), within(holdMs)).catch(() => {}))
      )
    );
}
