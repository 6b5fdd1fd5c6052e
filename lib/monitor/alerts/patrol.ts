// Finds the troubles that no ended run shows: runs that are missed, stuck or slow.
import type { DatabaseSync } from "node:sqlite";
import { listCronJobs, listDeployedRuns } from "../../deploy/deployed.ts";
import { pastRunsIn } from "../../deploy/stored-runs.ts";
import { diagnosePod } from "../../diagnose/diagnose.ts";
import type { Notes, Table } from "../../history/notes.ts";
import { deployed } from "../../history/queries/schedules.ts";
import type { StoredRun } from "../../history/stored/types.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries } from "../../kube/requests.ts";
import { alertWishesOn } from "../../model/alert-wishes.ts";
import type { PastRuns } from "../../model/schedule/due-times.ts";
import type { Finding } from "../../model/finding.ts";
import { cannotStart, type JobHealth, jobHealth } from "../../model/schedule/job-health.ts";
import { findRun } from "../../model/lookup.ts";
import { outcomeOf } from "../../model/outcome.ts";
import type { SparkRun } from "../../model/run.ts";
import { MAX_TIMES } from "../../model/schedule/schedule-record.ts";
import { isOverdue } from "../../plan/steps/pods/controllers.ts";
import type { LiveCronJob } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { type AlertPolicy, explanation, factsOf, wants } from "./policy.ts";
import { fixForMissed, newAlert } from "./wording.ts";

export class Patrol {
  readonly #api: Api;
  readonly #namespace: string;
  readonly #db: DatabaseSync;
  readonly #policy: AlertPolicy;
  /** By the UID of a CronJob, the latest missed time that was told. */
  readonly #missedUntil: Table<number>;
  /** By that UID, the version of the CronJob at which nothing was wrong. */
  #healthy = new Map<string, string | undefined>();

  constructor(api: Api, namespace: string, db: DatabaseSync, notes: Notes, policy: AlertPolicy) {
    this.#api = api;
    this.#namespace = namespace;
    this.#db = db;
    this.#policy = policy;
    this.#missedUntil = notes.table("alerts/missed-until");
  }

  /** Resolves to the names of the deployed jobs. */
  async round(liveRuns: Iterable<StoredRun>, signal?: AbortSignal): Promise<Set<string>> {
    const [policy, runs] = [this.#policy, [...liveRuns]];
    for (const run of runs) policy.runGoesOn(run);
    const lasting = new Set<string | undefined>();
    for (const run of runs) lasting.add(await this.#checkStart(run, signal));
    const cronJobs = await listCronJobs(this.#api, this.#namespace, { signal });
    const healthy = new Map<string, string | undefined>();
    for (const cronJob of cronJobs) {
      const troubles = await this.#checkSchedule(cronJob, signal);
      if (troubles.length === 0) {
        healthy.set(cronJob.metadata.uid, cronJob.metadata.resourceVersion);
      }
      for (const id of troubles) lasting.add(id);
    }
    this.#healthy = healthy;
    for (const [id] of [...policy.openTroubles("stuck"), ...policy.openTroubles("missed")]) {
      if (!lasting.has(id)) policy.close(id);
    }
    const uids = new Set(cronJobs.map(({ metadata }) => metadata.uid));
    for (const [uid] of this.#missedUntil.entries()) {
      if (!uids.has(uid)) this.#missedUntil.delete(uid);
    }
    return new Set(cronJobs.map(({ metadata }) => metadata.name));
  }

  /** Resolves to the ID of the alert, if the run cannot start. */
  async #checkStart(stored: StoredRun, signal?: AbortSignal): Promise<string | undefined> {
    const { summary, alerts } = stored;
    if (!wants(alerts, "stuck") || !cannotStart({ summary, attempts: [] }, Date.now())) return;
    const id = `stuck:${summary.driver_uid}`;
    if (this.#policy.isOpen(id)) return id;
    const run = await findRun(this.#api, summary, { signal }).catch((error: unknown) => {
      if (!(error instanceof SparkOnK8SError) || error.code !== "not_found") throw error;
    });
    if (!run || !cannotStart(run, Date.now())) return;
    const waits = `The run has not started (${summary.reason ?? summary.status})`;
    const told = explanation(await this.#whyWaiting(run, signal), waits);
    this.#policy.open(
      newAlert("stuck", summary.driver_uid, { ...factsOf(stored), ...told }),
      alerts,
    );
    return id;
  }

  async #whyWaiting({ driver, retries }: SparkRun, signal?: AbortSignal): Promise<Finding[]> {
    const refusal = await retries?.findRefusal(this.#api, briefRetries({ signal }));
    if (refusal || !driver) return refusal ? [refusal] : [];
    return (await diagnosePod(this.#api, driver, outcomeOf(driver), { signal })).findings;
  }

  /** Resolves to the IDs of the job's troubles that last. */
  async #checkSchedule(cronJob: LiveCronJob, signal?: AbortSignal): Promise<string[]> {
    const { namespace, name, uid, resourceVersion } = cronJob.metadata;
    const wishes = alertWishesOn(cronJob);
    if (!wants(wishes, "missed") && !wants(wishes, "stuck")) return [];
    if (this.#healthy.get(uid) === resourceVersion && !isOverdue(cronJob)) return [];
    const runs = await listDeployedRuns(this.#api, { namespace, name }, { signal });
    const health = jobHealth({ cronJob, runs, past: this.#pastRuns(name) });
    const missed = wants(wishes, "missed") ? this.#tellMissed(cronJob, health) : [];
    const { kind, run } = health.problem ?? {};
    if (kind !== "stuck" || !run || !wants(wishes, "stuck")) return missed;
    const blocker = runs.find(({ summary }) => summary.driver_uid === run.driver_uid);
    if (!blocker || cannotStart(blocker, Date.now())) return missed;
    const alert = newAlert("stuck", run.driver_uid, {
      namespace,
      job: name,
      app_id: run.app_id,
      params: run.params ?? {},
      cause: "schedule_blocked",
      message: "The run is still going, and keeps a later scheduled time from starting",
      fix: "Stop the run if it hangs, and set max_runtime. If runs may overlap, set " +
        "schedule.concurrency to allow",
    });
    this.#policy.open(alert, wishes);
    return [...missed, alert.id];
  }

  #pastRuns(name: string): PastRuns {
    const jobs = [{ namespace: this.#namespace, name, since_ms: 0 }];
    return pastRunsIn(deployed(this.#db, { jobs, recent: 0, times: MAX_TIMES })[0]);
  }

  #tellMissed(cronJob: LiveCronJob, { missed_times, paused_times, problem }: JobHealth): string[] {
    const { namespace, name, uid } = cronJob.metadata;
    const toldUntil = this.#missedUntil.get(uid) ?? this.#policy.sinceMs;
    const lasting = problem?.kind === "missed" ? problem.scheduled_time : null;
    for (const time of missed_times) {
      if (Date.parse(time) <= toldUntil || paused_times.includes(time)) continue;
      const alert = newAlert("missed", `${uid}:${time}`, {
        namespace,
        job: name,
        time: new Date(time).toISOString(),
        message: `The run that was due at ${time} did not start`,
        fix: fixForMissed(name, namespace),
      });
      if (time === lasting) this.#policy.open(alert, alertWishesOn(cronJob));
      else this.#policy.tell(alert, alertWishesOn(cronJob));
      this.#missedUntil.set(uid, Date.parse(time));
    }
    return lasting ? [`missed:${uid}:${lasting}`] : [];
  }
}
