// Decides which runs the team is told of.
import type { Notes, Table } from "../../history/notes.ts";
import type { StoredRun } from "../../history/stored/types.ts";
import type { AlertWishes } from "../../job/alerts.ts";
import { DEPLOYED_LABEL } from "../../job/run-identity.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { wasRetired, wasStoppedOnPurpose } from "../../model/outcome.ts";
import { duration } from "../../support/amounts.ts";
import { canonicalJson } from "../../support/data.ts";
import type { Outbox } from "./outbox.ts";
import type { Alert, AlertEvent } from "./types.ts";
import { type AlertFacts, newAlert } from "./wording.ts";

const HOUR_MS = 3_600_000;
/** An always-on driver that has run this long has recovered. */
const STEADY_MS = 10 * 60_000;
/** Longer than the gap between the runs of a monthly job. */
export const REMEMBER_MS = 35 * 24 * HOUR_MS;

type Wishes = AlertWishes | null | undefined;

/** What a recovery needs to know of a run. */
interface Mark {
  uid: string;
  facts: Omit<AlertFacts, "message">;
  wishes: Wishes;
  isDeployed: boolean;
  createdMs: number;
  endedMs: number;
  /** Its params as text, or null if it stands for several failures with different params. */
  work: string | null;
}

export function wants(wishes: Wishes, event: NonNullable<AlertWishes["on"]>[number]): boolean {
  return (wishes?.on ?? ["failure"]).includes(event);
}

export function factsOf({ job, summary }: StoredRun): Omit<AlertFacts, "message"> {
  const { namespace, app_id, params, finished_at } = summary;
  return { namespace, job, app_id, params: params ?? {}, time: finished_at ?? undefined };
}

/** Takes these fields alone, since a finding can also have a log's lines and an exception's message. */
export function explanation(
  findings: readonly Finding[],
  otherwise: string,
): Pick<AlertFacts, "cause" | "message" | "fix"> {
  const { cause, message = otherwise, suggestion } = findings.find(isError) ?? findings.at(0) ?? {};
  return { cause, message, fix: suggestion };
}

export class AlertPolicy {
  /** Nothing that ended earlier is told, so that a first start does not tell of every old failure. */
  readonly sinceMs: number;
  readonly #outbox: Outbox;
  /** By job, the latest failure that no success has made good, and the latest success. */
  readonly #failures: Table<Mark>;
  readonly #successes: Table<Mark>;
  /** By ID, the troubles that were told and still last. */
  readonly #open: Table<Pick<Alert, "job" | "event">>;

  constructor(notes: Notes, outbox: Outbox) {
    this.#outbox = outbox;
    this.#failures = notes.table("alerts/failure");
    this.#successes = notes.table("alerts/success");
    this.#open = notes.table("alerts/open");
    const times = notes.table<number>("alerts/time");
    this.sinceMs = times.get("since") ?? Date.now() - HOUR_MS;
    times.set("since", this.sinceMs);
  }

  /** Takes each run once, after its last retry, in any order. */
  runEnded(run: StoredRun): void {
    const { status, driver_uid: uid } = run.summary;
    const mark = markOf(run);
    if (run.server_of !== null || mark.endedMs < this.sinceMs) return;
    if (status !== "Unknown") this.#tellIfSlow(run, mark.endedMs);
    this.close(`slow:${uid}`);
    this.close(`stuck:${uid}`);
    if (status === "Failed") this.#failed(run, mark);
    else if (status === "Succeeded" && !wasRetired(run.summary)) {
      this.#succeeded(mark);
    } else if (status === "Unknown" && wants(run.alerts, "failure")) {
      const message = "The run was removed before the monitor saw how it ended";
      const fix = "Check its output. To keep runs for longer, raise ttl_after_finished or the " +
        "schedule's keep_failed and keep_succeeded";
      this.tell(newAlert("unknown", uid, { ...mark.facts, message, fix }), run.alerts);
    }
  }

  /** Takes each run that has not ended, from time to time. */
  runGoesOn(run: StoredRun): void {
    const { status, started_at } = run.summary;
    const now = Date.now();
    this.#tellIfSlow(run, now);
    const isSteady = status === "Running" && now - Date.parse(started_at ?? "") >= STEADY_MS;
    if (isAlwaysOn(run) && isSteady && this.#failures.get(run.job)) this.#succeeded(markOf(run));
  }

  /** Gives up on the jobs that can no longer recover. */
  forgetAllBut(deployedJobs: ReadonlySet<string>): void {
    for (const table of [this.#failures, this.#successes]) {
      for (const [job, { isDeployed, endedMs }] of table.entries()) {
        if (isDeployed ? deployedJobs.has(job) : Date.now() - endedMs < REMEMBER_MS) continue;
        table.delete(job);
        if (table === this.#failures) this.#outbox.end(job, "failure");
      }
    }
  }

  tell(alert: Alert, wishes: Wishes, lasts = false): void {
    this.#outbox.add(alert, wishes?.to, lasts);
  }

  /** Tells of a trouble that lasts until it is closed, unless it has been told. */
  open(alert: Alert, wishes: Wishes): void {
    if (this.isOpen(alert.id)) return;
    this.#open.set(alert.id, { job: alert.job, event: alert.event });
    this.tell(alert, wishes, true);
  }

  isOpen(id: string): boolean {
    return this.#open.get(id) !== undefined;
  }

  openTroubles(event: AlertEvent): [id: string, job: string][] {
    return this.#open.entries().flatMap(([id, it]) => it.event === event ? [[id, it.job]] : []);
  }

  close(id: string): void {
    const closed = this.#open.get(id);
    if (!closed) return;
    this.#open.delete(id);
    const { job, event } = closed;
    if (!this.openTroubles(event).some(([, other]) => other === job)) this.#outbox.end(job, event);
  }

  #tellIfSlow(run: StoredRun, untilMs: number): void {
    const { started_at, driver_uid: uid } = run.summary;
    const limit = run.alerts?.slower_than;
    const seconds = (untilMs - Date.parse(started_at ?? "")) / 1000;
    // A team's defaults also reach its streams, which are meant to go on.
    if (!limit || !(seconds > limit) || isAlwaysOn(run) || this.isOpen(`slow:${uid}`)) return;
    const message = `The run has taken ${duration(seconds)}, and its limit is ${duration(limit)}`;
    const fix = "Compare it with earlier runs, or raise alerts.slower_than";
    this.open(newAlert("slow", uid, { ...factsOf(run), message, fix }), run.alerts);
  }

  #failed(run: StoredRun, mark: Mark): void {
    const { reason } = run.summary;
    const told = explanation(run.diagnosis?.findings ?? [], `The run failed (${reason})`);
    if (wasStoppedOnPurpose(run.summary, told.cause)) return;
    if (wants(run.alerts, "failure")) {
      const retried = run.attempts > 1 ? `. That was the last of ${run.attempts} attempts` : "";
      const facts = { ...mark.facts, ...told, message: told.message + retried };
      this.tell(newAlert("failure", mark.uid, facts), run.alerts, mark.isDeployed);
    }
    const earlier = this.#failures.get(run.job) ?? mark;
    const work = earlier.work === mark.work ? mark.work : null;
    this.#failures.set(run.job, { ...later(earlier, mark), work });
    this.#checkRecovery(run.job);
  }

  #succeeded(mark: Mark): void {
    const { job } = mark.facts;
    this.#successes.set(job, later(this.#successes.get(job) ?? mark, mark));
    this.#checkRecovery(job);
  }

  #checkRecovery(job: string): void {
    const [failure, success] = [this.#failures.get(job), this.#successes.get(job)];
    if (!failure || !success || !makesGood(success, failure)) return;
    this.#failures.delete(job);
    this.#successes.delete(job);
    this.#outbox.end(job, "failure");
    if (!wants(success.wishes, "recovery")) return;
    const message = `The job works again, after the run ${failure.facts.app_id} had failed`;
    this.tell(newAlert("recovery", success.uid, { ...success.facts, message }), success.wishes);
  }
}

function isAlwaysOn({ labels }: StoredRun): boolean {
  return labels[DEPLOYED_LABEL] === "always";
}

function markOf(run: StoredRun): Mark {
  const { driver_uid: uid, created_at, finished_at } = run.summary;
  return {
    uid,
    facts: factsOf(run),
    wishes: run.alerts,
    isDeployed: DEPLOYED_LABEL in run.labels,
    createdMs: Date.parse(created_at),
    endedMs: finished_at ? Date.parse(finished_at) : Date.now(),
    work: canonicalJson(run.summary.params),
  };
}

function later(first: Mark, second: Mark): Mark {
  return first.createdMs > second.createdMs ? first : second;
}

/** In a backfill, the success of one date does not make good the failure of another. */
function makesGood(success: Mark, failure: Mark): boolean {
  if (success.createdMs < failure.createdMs || success.endedMs < failure.endedMs) return false;
  return success.isDeployed || success.work === failure.work ||
    success.createdMs - failure.endedMs >= HOUR_MS;
}
