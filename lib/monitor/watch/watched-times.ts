import { type Span, watched } from "../../history/queries/watched.ts";
import { NOTES } from "../../history/stored/notes.ts";
import type { Archive } from "./archive.ts";
import type { Trouble } from "./trouble.ts";

const MOST_SPANS = 200;
/** A connection that has died in silence is noticed only after this long. */
const DOUBT_MS = 75_000;

/** Notes when the monitor was watching. A scheduled time with no run then was surely missed. */
export class WatchedTimes {
  readonly #archive: Archive;
  #earlier: Span[] = [];
  #from?: number;

  constructor(archive: Archive) {
    this.#archive = archive;
  }

  /** `listedMs` is when a watch last had to list everything, and so may have missed a run. */
  extend(outage: Trouble, listedMs: number): void {
    const { store, trouble } = this.#archive;
    if (outage.problem || trouble.problem) return void (this.#from = undefined);
    if (this.#from === undefined || listedMs > this.#from) {
      this.#earlier = watched(store.db).slice(1 - MOST_SPANS);
      this.#from = Date.now();
    }
    const span = { from: this.#from, to: Date.now() - DOUBT_MS };
    if (span.to <= span.from) return;
    const text = JSON.stringify([...this.#earlier, span]);
    this.#archive.attempt(() => store.saveNotes([[NOTES.watched, text]]));
  }
}
