import type { Connection } from "../kube/connection/connect.ts";
import type { RunSummary } from "../model/types.ts";
import { checkNamespace } from "../pod/names.ts";
import { within } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { findHistories } from "./find.ts";
import type { History } from "./history.ts";
import type { Answer, QueryName, Question } from "./queries/table.ts";

/** A command that can do without the monitor waits no longer for it. */
const PATIENCE_MS = 5000;

export interface HistoriesOptions {
  /** Read in place of an installed monitor. */
  folder?: string;
  connect(): Promise<Connection>;
  onWarning?(message: string): void;
  /** Is told of a run whose answer comes from a history. */
  onRecalled?(run: RunSummary): void;
}

/** What a call takes if a history may add to its answer. */
export interface WithHistories {
  histories?: Histories;
}

export interface Reply<Name extends QueryName> {
  history: History;
  answer: Answer<Name>;
}

/** The histories that one call reads. It looks for each once, and gives up on a monitor once. */
export class Histories {
  readonly options: HistoriesOptions;
  readonly #found = new Map<string | null, Promise<History[]>>();
  readonly #unreachable = new Set<History>();

  constructor(options: HistoriesOptions) {
    this.options = options;
  }

  /** Whether a monitor was found, and did not answer. */
  get hasUnreachable(): boolean {
    return this.#unreachable.size > 0;
  }

  /** The same with nothing remembered, for a call that goes on while monitors come and go. */
  anew(onWarning: (message: string) => void): Histories {
    return new Histories({ ...this.options, onWarning });
  }

  /** Asks the history of a namespace or, with null, of each. It throws unless each answers. */
  async require<Name extends QueryName>(
    namespace: string | null,
    name: Name,
    question: Question<Name>,
    signal?: AbortSignal,
  ): Promise<Reply<Name>[]> {
    const histories = await this.#find(namespace, signal);
    if (histories.length === 0) {
      const message = `No monitor that you may see keeps a history of ${
        namespace === null ? "any namespace" : `namespace ${namespace}`
      }`;
      const advice = [{ action: "install_monitor", namespace } as const];
      throw new SparkOnK8SError("not_found", message, { advice });
    }
    return await Promise.all(
      histories.map(async (history) => ({
        history,
        answer: await history.ask(name, question, signal),
      })),
    );
  }

  /** Like `require`, but leaves out a monitor that does not answer, with a warning. */
  async ask<Name extends QueryName>(
    namespace: string | null,
    name: Name,
    question: Question<Name>,
    signal?: AbortSignal,
  ): Promise<Reply<Name>[]> {
    if (this.options.folder !== undefined) {
      return await this.require(namespace, name, question, signal);
    }
    const limit = within(PATIENCE_MS, signal);
    const goOn = (error: unknown, history?: History): [] => {
      signal?.throwIfAborted();
      if (!limit.aborted && !(error instanceof SparkOnK8SError)) throw error;
      const why = error instanceof SparkOnK8SError
        ? error.message
        : `The monitor has not answered for ${PATIENCE_MS / 1000} s`;
      const isNews = !history || !this.#unreachable.has(history);
      if (isNews) this.options.onWarning?.(`${why}. Only what the cluster knows is shown`);
      if (history) this.#unreachable.add(history);
      else this.#found.set(namespace, Promise.resolve([]));
      return [];
    };
    const histories = await this.#find(namespace, limit).catch(goOn);
    const replies = histories.filter((history) => !this.#unreachable.has(history)).map((history) =>
      history.ask(name, question, limit)
        .then((answer) => [{ history, answer }], (error) => goOn(error, history))
    );
    return (await Promise.all(replies)).flat();
  }

  #find(namespace: string | null, signal?: AbortSignal): Promise<History[]> {
    if (namespace !== null) checkNamespace(namespace);
    const { folder, connect } = this.options;
    return this.#found.getOrInsertComputed(
      namespace,
      async () =>
        folder === undefined
          ? await findHistories(await connect(), namespace, { signal })
          : [(await import("./folder.ts")).historyInFolder(folder, namespace)],
    );
  }
}
