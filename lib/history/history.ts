import type { Answer, QueryName, Question } from "./queries/table.ts";
import type { HistorySource } from "./stored/types.ts";

/** Reads stored runs, from a folder or from an installed monitor. It holds nothing open. */
export interface History {
  readonly source: HistorySource;
  /** Throws a `SparkOnK8SError` that says why, if the history cannot be read. */
  ask<Name extends QueryName>(
    name: Name,
    question: Question<Name>,
    signal?: AbortSignal,
  ): Promise<Answer<Name>>;
}
