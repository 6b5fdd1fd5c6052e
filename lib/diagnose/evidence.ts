import type { Api } from "../kube/api.ts";
import { phaseOf } from "../kube/pod-status.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { LivePod, V1Pod } from "../pod/types.ts";
import { failureText, within } from "../support/abort.ts";
import { driverContainer, driverState, hasStarted } from "../model/driver.ts";
import { executorId, listExecutors } from "../model/executors.ts";
import type { Finding } from "../model/finding.ts";
import { type Outcome, stopReason } from "../model/outcome.ts";
import { listEvents } from "../kube/events.ts";
import type { PodEvent } from "./events.ts";
import { executorFailure, withExecutorLog } from "./executor-failure.ts";
import { executorFromJob } from "./executor-pod.ts";
import { fatalExceptionOf, signalOf } from "./explain.ts";
import { failedAt, mostTelling, SPELL_MS } from "./first-failure.ts";
import { localMasterAtStart } from "./local-master.ts";
import { LogScan } from "./log-scan.ts";
import { lostOutput } from "./lost-output.ts";
import { scanLog } from "./read-log.ts";
import { type Redact, redactorFor } from "./redaction.ts";
import { savedFinding } from "./saved.ts";
import { exitsWithMain } from "./spark-stopped.ts";

/** All that a diagnosis reads from the cluster. */
export interface Evidence {
  executors: LivePod[];
  events: Map<LivePod, PodEvent[]>;
  scan: LogScan;
  redact: Redact;
  /** The failed executor that says the most, with the end of its log. */
  seen?: Finding;
  /** What the executors were given, if a task ended the run. */
  executor?: V1Pod;
  /** The warning about output on an executor's own disk. */
  output?: Finding;
  /** The warning about a master in the code. */
  local?: Finding;
  /** Whether Spark has stopped in a JVM that may never exit. */
  lingers: boolean;
  /** What could not be read, and why. */
  gaps: string[];
}

/** A diagnosis must never be the thing that hangs. */
export const COLLECTION_MS = 10_000;
const WHOLE_LOG_MS = 60_000;
/** Holds a long chain of exceptions and Spark's shutdown. */
const TAIL_LINES = 1500;
/** The number of executors whose logs are read. */
const LOGS_READ = 4;

/** The driver's exit code if it failed by itself, and nothing stopped it. */
export function ownExitCode(driver: LivePod, { status }: Outcome): number | undefined {
  const exit = driverState(driver).terminated;
  const byItself = status === "Failed" && !stopReason(driver) && exit?.reason === "Error";
  return byItself ? exit.exitCode : undefined;
}

/** Options of a diagnosis. */
export interface DiagnoseOptions extends CallOptions {
  /** For how many pending executors events are read; 20 unless given. */
  pod_limit?: number;
  /** How many events of each pod count; 100 unless given. */
  event_limit?: number;
}

export async function collect(
  api: Api,
  driver: LivePod,
  outcome: Outcome,
  { signal: caller, pod_limit = 20, event_limit = 100 }: DiagnoseOptions,
  seen?: Finding,
): Promise<Evidence> {
  const signal = within(COLLECTION_MS, caller);
  const retries = { signal, timings: { giveUpMs: 1000 } };
  const gaps = new Set<string>();
  const orNothing = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error: unknown) => {
      return void gaps.add(`Could not read ${what}: ${failureText(error)}`);
    });
  const started = hasStarted(driver) && outcome.reason !== "Deleted";
  const troubled = started && outcome.status !== "Succeeded";
  const [container, exitCode] = [driverContainer(driver), ownExitCode(driver, outcome)];
  const [executors = [], tail = new LogScan(), redact] = await Promise.all([
    started ? orNothing("executors", listExecutors(api, driver, retries)) : [],
    troubled
      ? orNothing("the log", scanLog(api, driver, { container, tailLines: TAIL_LINES }, signal))
      : undefined,
    exitCode === undefined ? () => undefined : redactorFor(api, [driver], signal),
  ]);
  const settingUp = [driver, ...executors]
    .filter((pod) => phaseOf(pod) === "Pending" && pod.spec.nodeName).slice(0, pod_limit);
  const [events, kept, local, output] = await Promise.all([
    Promise.all(settingUp.map(async (pod): Promise<[LivePod, PodEvent[]]> => {
      const found = await orNothing("events", listEvents(api, pod, retries));
      return [pod, found?.slice(-event_limit) ?? []];
    })),
    troubled && !seen ? firstFailure(api, driver, executors, signal) : undefined,
    started && executors.length === 0 ? localMasterAtStart(api, driver, signal, tail) : undefined,
    findLostOutput(api, driver, executors, signal),
  ]);
  const lingers = outcome.status === "Running" && tail.sparkStopped &&
    !await orNothing("the log", exitsWithMain(api, driver, signal));
  const fullLog = exitCode !== undefined && needsMore(tail, exitCode) &&
    await orNothing(
      "all of the log",
      scanLog(api, driver, { container }, within(WHOLE_LOG_MS, caller)),
    );
  const scan = fullLog || tail;
  const inTask = exitCode !== undefined && fatalExceptionOf(scan, exitCode)?.trace.onExecutor;
  const executor = inTask
    ? executors.at(0) ?? await executorFromJob(api, driver, within(COLLECTION_MS, caller))
    : undefined;
  return {
    ...{ executors, events: new Map(events), scan, redact, executor },
    ...{ seen: seen ?? kept, output, local, lingers, gaps: [...gaps] },
  };
}

/** Whether the cause may stand before the part that was read. */
function needsMore(tail: LogScan, exitCode: number): boolean {
  return tail.lines >= TAIL_LINES && !signalOf(exitCode) &&
    !fatalExceptionOf(tail, exitCode)?.settled;
}

/** The failure that best explains the latest series, among executors whose pods still exist. */
async function firstFailure(
  api: Api,
  driver: LivePod,
  executors: LivePod[],
  signal: AbortSignal,
): Promise<Finding | undefined> {
  const failed = executors.flatMap((pod) => {
    const failure = executorFailure(driver, pod);
    return failure ? { pod, failure, at: failedAt(pod), id: Number(executorId(pod)) } : [];
  }).sort((left, right) => left.at - right.at || left.id - right.id);
  const start = failed.findLastIndex(({ at }, index) => at - failed[index - 1]?.at > SPELL_MS);
  return mostTelling(
    await Promise.all(
      failed.slice(Math.max(start, 0)).slice(0, LOGS_READ)
        .map(({ pod, failure }) => withExecutorLog(api, driver, pod, failure, signal)),
    ),
  );
}

async function findLostOutput(
  api: Api,
  driver: LivePod,
  executors: LivePod[],
  signal: AbortSignal,
): Promise<Finding | undefined> {
  const saved = savedFinding(driver, "output");
  if (saved) return saved;
  const found = executors.filter((pod) => phaseOf(pod) !== "Pending").slice(0, LOGS_READ)
    .map((pod) => lostOutput(api, driver, pod, { signal }));
  return (await Promise.all(found)).find(Boolean);
}
