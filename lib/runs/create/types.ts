import type { WithHistories } from "../../history/histories.ts";
import type { Job } from "../../job/job.ts";
import type { ParamValues } from "../../job/params.ts";
import type { Connection } from "../../kube/connection/connection.ts";
import type { BudgetLimits } from "../../plan/budget.ts";
import type { RunPlan } from "../../plan/build.ts";
import type { Run } from "../../model/types.ts";
import type { RunReport, WaitOptions } from "../wait/types.ts";

/** How far a submission got. */
export type SubmissionPhase =
  | "preparing"
  | "creating_resources"
  | "driver_created"
  | "resources_created";

/** Options of a submit. Whether it waits, and its startup timeout, are settings of the job. */
export interface SubmitOptions extends Omit<WaitOptions, "logs" | "startup_timeout"> {
  /** Submits with one name and key share one run: a later one attaches to it. */
  run_key?: string;
  /** With a run key, starts a rerun if the key's latest run has failed, or has finished at all. */
  rerun?: "failed" | "finished";
  /** A new file to save the run's identity in before the driver may start. */
  receipt_file?: string;
  /** Waits, and saves all rows of the SQL's last query in this `.csv` or `.jsonl` file. */
  result_file?: string;
  /** Leaves CSV cells that a spreadsheet would take for formulas as they are. */
  exact_csv?: boolean;
  /** What a timeout or an abort does to the run; `detach`, the default, leaves it alone. */
  on_abort?: "detach" | "kill" | "delete";
  /** Asks the server whether it would admit every object, and creates nothing. */
  dry_run?: "server";
  /** Refuses a job that could request more than this. */
  budget?: BudgetLimits;
}

/** What became of a submit. */
export interface SubmitReport extends RunReport {
  /** The kubeconfig context that was used, or `in-cluster`. */
  context: string;
  /** The API server that was used. */
  server: string;
  /** How far it got, even if it was then rolled back. */
  submission_phase: SubmissionPhase;
  /** Whether the run is an earlier submit's, found by its run key. */
  attached: boolean;
  /** Whether the server was only asked. */
  dry_run: boolean;
  /** The run that holds the key, when the error's code is `run_conflict`. */
  conflicting_run: Run | null;
  /** How many rows are in `result_file`, once it is saved. */
  result_rows?: number;
  /** How many of its text cells got a leading `'`, so that they are no formulas. */
  result_escaped_cells?: number;
}

/** A job that has passed validation, with the plan that showed it. */
export interface ValidJob {
  job: Job;
  preview: RunPlan;
}

/** One run to submit. */
export interface SubmitRequest extends WithHistories {
  api: Connection;
  valid: ValidJob;
  options: SubmitOptions;
  /** The job with its image, which this builds if need be. Only a new run needs it. */
  built(): Promise<ValidJob>;
  /** With this, its key stands for a piece of work, whichever version of the job did it. */
  backfill?: Backfill;
  /** The ID of its run key, where that does not follow from the key. */
  keyId?: string;
}

/** How a run of a backfill was asked for. */
export interface Backfill {
  /** The param that has another value in each run. */
  param: string;
  /** The caller's own. */
  run_key?: string;
  profiles: readonly string[];
  /** The params as they were typed, this run's value among them. */
  given: ParamValues;
}
