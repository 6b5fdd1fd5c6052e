/** A signal that aborts with its parents, or when an armed timer runs out. */
export class Deadline implements Disposable {
  readonly #controller = new AbortController();
  readonly #parents: AbortSignal[];
  #timer?: ReturnType<typeof setTimeout>;
  #expiredAfterMs?: number;

  // Not AbortSignal.any: a wait of hours would leave a trace of every call on its parents.
  constructor(...parents: (AbortSignal | undefined)[]) {
    this.#parents = parents.filter((parent) => parent !== undefined);
    for (const parent of this.#parents) {
      if (parent.aborted) this.#abort();
      parent.addEventListener("abort", this.#abort);
    }
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** How long the timer had run, if that is what ended the call. */
  get expiredAfterMs(): number | undefined {
    return this.#expiredAfterMs;
  }

  arm(ms: number): void {
    this.disarm();
    this.#timer = setTimeout(() => {
      this.#expiredAfterMs = ms;
      this.#abort();
    }, ms);
  }

  disarm(): void {
    clearTimeout(this.#timer);
  }

  [Symbol.dispose](): void {
    this.disarm();
    for (const parent of this.#parents) parent.removeEventListener("abort", this.#abort);
  }

  readonly #abort = (): void => this.#controller.abort();
}
