import { readApplication } from "../../analysis/log/read.ts";
import { observe, type ObservedRun, type Shortage } from "../../analysis/run.ts";
import { endRecording } from "../../analysis/unended.ts";
import type { WithHistories } from "../../history/histories.ts";
import { storedObservation } from "../../history/observed.ts";
import { recallRun } from "../../history/recall.ts";
import { LABELS } from "../../job/run-identity.ts";
import { memoryLimitsOf } from "../../spark/memory-limits.ts";
import { GIVEN_SIZES } from "../../spark/given-sizes.ts";
import { sizeOf } from "../../spark/run-size.ts";
import type { Api } from "../../kube/api.ts";
import { briefRetries, type CallOptions } from "../../kube/requests.ts";
import { podRequest } from "../../pod/requests.ts";
import { ROLES } from "../../pod/template.ts";
import type { LivePod } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { MIB } from "../../support/read-file.ts";
import { hideEmbeddedSecrets } from "../../secrets/text.ts";
import { diagnosePod } from "../../diagnose/diagnose.ts";
import { driverConf, driverConfUnder, hasStarted, identityOf } from "../../model/driver.ts";
import { isLocal } from "../../model/executors.ts";
import type { Lookup } from "../../model/lookup.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { type Outcome, outcomeOf, summarize } from "../../model/outcome.ts";
import { isRecorded, readRecording, type Recording } from "../recording.ts";

/** The causes of a diagnosis that mean too little memory. */
const SHORTAGES: Record<string, Shortage["part"] | undefined> = {
  heap_full: "heap",
  memory_limit: "overhead",
  native_memory_full: "overhead",
  python_worker_crashed: "overhead",
  python_memory_full: "python",
};

function whyOnlyPods(driver: LivePod, hasEnded: boolean): string {
  const known = "so only its driver pod's time and requests are known.";
  if (!isRecorded(driver)) {
    return `The run has no recording, ${known} ` +
      "To record tasks, executors and memory, set record_metrics: true under spec.";
  }
  if (!hasEnded) return `The run's recording has not started, ${known} It starts with Spark.`;
  if (!hasStarted(driver)) return `The run ended before its driver started, ${known}`;
  return `The run's recording is empty or lost, ${known} Spark may not have started, ` +
    "the recorder may not have compiled, or the node may have dropped the pod's logs.";
}

function ownLogOf(driver: LivePod): string[] {
  if (driverConf(driver, "spark.eventLog.enabled")?.toLowerCase() !== "true") return [];
  const folder = hideEmbeddedSecrets(driverConf(driver, "spark.eventLog.dir") ?? "its driver pod");
  return [`Spark writes this run's event log to ${folder}. A copy of it gives a full report.`];
}

/** A run's driver pod, recording and diagnosis, put together. They are those of its latest attempt. */
export async function observeRun(
  api: Api,
  selector: Lookup,
  options: CallOptions & WithHistories,
): Promise<ObservedRun> {
  const { summary, driver, attempts, stored } = await recallRun(api, selector, options);
  const kept = stored &&
    await storedObservation(stored.history, stored.pod.summary.driver_uid, options.signal);
  if (kept) return { ...asLatestOf(attempts.length, kept), fromHistory: summary.from_history };
  if (!driver) {
    const run = identityOf(summary);
    const message = `Run ${run.app_id} has no driver pod, which is where its metrics are kept${
      stored ? ", and the history has no copy of them" : ""
    }`;
    throw new SparkOnK8SError("not_found", message, { advice: [{ action: "status", run }] });
  }
  const recording = await readRecording(api, driver, briefRetries(options));
  const outcome = outcomeOf(driver);
  const { findings } = outcome.status === "Failed"
    ? await diagnosePod(api, driver, outcome, options)
    : { findings: [] };
  return asLatestOf(attempts.length, await observeDriver(driver, outcome, findings, recording));
}

/** Says so if the run had other attempts than the one observed. */
export function asLatestOf(attempts: number, observed: ObservedRun): ObservedRun {
  if (attempts <= 1) return observed;
  const note = `The run has ${attempts} attempts, and this is the latest, ${observed.id}.`;
  return { ...observed, notes: [note, ...observed.notes] };
}

/** It sends no request. `findings` say why it failed. */
export async function observeDriver(
  driver: LivePod,
  outcome: Outcome,
  findings: readonly Finding[],
  recording: Recording | undefined,
): Promise<ObservedRun> {
  const { app_id, status, created_at, started_at, finished_at } = summarize(driver, outcome);
  const name = `the recording of ${app_id}`;
  const app = recording && await readApplication(name, [{ name, open: () => recording.bytes }]);
  const logged = app?.end ? observe(app) : undefined;

  const [driverSize, executor] = ROLES.map((role) =>
    sizeOf(role, (key) => driverConf(driver, key))
  );
  const cpuRequest = podRequest(driver.spec, "cpu") / 1000;
  const memoryRequest = podRequest(driver.spec, "memory") / MIB;
  const shortages = [...findings.flatMap(shortageOf), ...logged?.shortages ?? []];
  const cause = findings.find(isError);
  const conf = driverConfUnder(driver, "");
  // A pod's times are whole seconds, and from another clock.
  const start = Math.min(Date.parse(created_at), logged?.start ?? Infinity);
  const end = Math.max(finished_at ? Date.parse(finished_at) : Date.now(), logged?.end ?? start);
  if (logged && recording && app) endRecording(app, end, recording.notes.length > 0);
  return {
    source: logged ? "recording" : "pods",
    id: app_id,
    name: driverConf(driver, "spark.app.name"),
    job: driver.metadata.labels?.[LABELS.appName],
    status: status === "Succeeded" ? "succeeded" : status === "Failed" ? "failed" : "unfinished",
    failure: cause && !SHORTAGES[cause.cause]
      ? { evidence: cause.message, remedy: cause.suggestion }
      : undefined,
    start,
    end,
    driverStart: started_at ? Math.min(end, Date.parse(started_at)) : end,
    sizes: {
      driver: { ...driverSize, cpuRequest, memoryRequest },
      executor: logged?.sizes.executor ?? executor,
    },
    givenSizes: driverConf(driver, GIVEN_SIZES),
    limits: {
      driver: memoryLimitsOf("driver", conf, driver.spec),
      executor: memoryLimitsOf("executor", conf),
    },
    local: logged?.local || isLocal(driver),
    shortages: [...new Map(shortages.map((it) => [`${it.role} ${it.part}`, it])).values()],
    app: logged?.app,
    notes: [
      ...finished_at ? [] : ["The run has not ended, so the figures go only so far."],
      ...logged && recording
        ? recording.notes
        : [whyOnlyPods(driver, Boolean(finished_at)), ...ownLogOf(driver)],
    ],
  };
}

function shortageOf({ cause, origin: role }: Finding): Shortage[] {
  const part = SHORTAGES[cause];
  return part ? [{ role, part }] : [];
}
