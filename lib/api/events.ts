import type { EventHandler, RunEvent } from "../runs/events.ts";
import type { RunReport, WaitOptions } from "../runs/wait/types.ts";
import { abortable, anySignal } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";

type Listening = Required<Pick<WaitOptions, "signal" | "on_event">>;

/** Keeps a handler that throws or rejects from escaping: it stops the call, as an abort does. */
export class HandlerGuard<Options extends Partial<Listening>> {
  readonly #failed = new AbortController();
  readonly #pending = new Set<Promise<unknown>>();
  readonly #handler?: EventHandler;
  /** The options to make the call with. */
  readonly options: Options;

  constructor(options: Options) {
    this.#handler = options.on_event;
    const signal = anySignal(options.signal, this.#failed.signal);
    this.options = { ...options, signal, on_event: options.on_event && this.on_event };
  }

  readonly on_event: EventHandler = (event) => {
    if (this.#failed.signal.aborted) return false;
    try {
      const result = this.#handler?.(event);
      if (!(result instanceof Promise)) return result;
      const settled: Promise<unknown> = result.catch(this.#fail).finally(() =>
        this.#pending.delete(settled)
      );
      this.#pending.add(settled);
      return settled;
    } catch (cause) {
      return this.#fail(cause);
    }
  };

  /** Waits for the handler. If it has failed, the report gets its error even if the run succeeded. */
  async settle<Report extends RunReport>(report: Report): Promise<Report> {
    if (report.error) return report;
    await abortable(Promise.all(this.#pending), this.options.signal).catch(() => {});
    return { ...report, error: this.#failed.signal.reason ?? null };
  }

  readonly #fail = (cause: unknown): false => {
    const message = `on_event failed: ${cause instanceof Error ? cause.message : cause}`;
    this.#failed.abort(new SparkOnK8SError("operation_error", message, { cause }));
    return false;
  };
}

/** The events of a call as an iterable. Leaving the loop stops the call; its failure is thrown. */
export async function* eventsOf(
  call: (listening: Listening) => Promise<unknown>,
  signal?: AbortSignal,
): AsyncGenerator<RunEvent> {
  const { readable, writable } = new TransformStream<RunEvent, RunEvent>();
  const writer = writable.getWriter();
  const left = new AbortController();
  const ignore = (): void => {};
  const done = call({
    signal: anySignal(signal, left.signal),
    on_event: (event) => writer.write(event).catch(ignore),
  });
  const settled = done.catch(ignore).then(() => writer.close()).catch(ignore);
  try {
    yield* readable;
    await done;
  } finally {
    left.abort();
    await settled;
  }
}
