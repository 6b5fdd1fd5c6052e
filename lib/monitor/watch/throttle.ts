import pLimit from "p-limit";
import { abortable, within } from "../../support/abort.ts";

export type Throttle = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Runs this many pieces of work at once. A slow one goes on, but gives up its place after `holdMs`. */
export function throttle(places: number, holdMs: number): Throttle {
  const limit = pLimit(places);
  return (work) =>
    new Promise((resolve, reject) =>
      limit(() => abortable(work().then(resolve, reject), within(holdMs)).catch(() => {}))
    );
}
