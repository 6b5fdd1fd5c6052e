/** How much a history keeps. */
export interface Retention {
  /** Seconds for which a run is kept after its end; 90 days unless given. */
  keep_for?: number;
  /** Seconds for which its logs are kept; 30 days unless given. */
  keep_logs_for?: number;
  /** MiB above which the oldest logs go, then reports, and then runs; 4096 unless given. */
  max_size?: number;
}

const DAY = 86_400;

export function withDefaults(given: Retention): Required<Retention> {
  const { keep_for = 90 * DAY, keep_logs_for = 30 * DAY, max_size = 4096 } = given;
  return { keep_for, keep_logs_for, max_size };
}
