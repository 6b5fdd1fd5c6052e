/** How well something carries over into a job file. */
export type FindingStatus = "unsupported" | "approximated" | "ignored" | "mapped";

/** Worst first. */
export const STATUSES: readonly FindingStatus[] = [
  "unsupported",
  "approximated",
  "ignored",
  "mapped",
];

/** What became of one field or option. It never repeats a value. */
export interface Finding {
  /** The field or option in the source. */
  path: string;
  status: FindingStatus;
  /** Where it went in the draft. */
  target: string | null;
  note: string | null;
  /** What to do about it. */
  alternative: string | null;
}

/** One application, and the job file drafted from it. */
export interface Assessment {
  name: string;
  namespace: string | null;
  /** Nothing is unsupported, and the draft is valid. */
  migration_ready: boolean;
  counts: Record<FindingStatus, number>;
  findings: Finding[];
  notes: string[];
  draft: object;
  /** Why the draft does not validate. */
  draft_error: string | null;
  /** For a scheduled application, a CronJob that submits the draft. */
  cron_job?: object;
}
