import { allStatuses, phaseOf } from "../../kube/pod-status.ts";
import type { LivePod } from "../../pod/types.ts";
import { sleep } from "../../support/abort.ts";
import { poll } from "../../support/poll.ts";
import { listEvents, pullUnderWay } from "../../kube/events.ts";
import { withMissingClass } from "../../diagnose/claims.ts";
import { executorFindings, findingAbout } from "../../diagnose/findings.ts";
import { localMasterAtStart } from "../../diagnose/local-master.ts";
import { LogScan } from "../../diagnose/log-scan.ts";
import { readLogPart } from "../../diagnose/read-log.ts";
import { refusalIn } from "../../diagnose/refusals.ts";
import { exitsWithMain, sparkStopped } from "../../diagnose/spark-stopped.ts";
import { startsWithExecutors } from "../../model/executors.ts";
import { describeCause, type Finding } from "../../model/finding.ts";
import { outcomeOf } from "../../model/outcome.ts";
import {
  type Activity,
  type DriverWait,
  type EndingDetail,
  needsFixing,
  stallTimer,
} from "./context.ts";
import { Executors } from "./executors.ts";

/** Hundreds of executors start within seconds, so their count is reported at most this often. */
const COUNT_EVERY_MS = 1000;
const INSPECT_EVERY_MS = 10_000;
/** A driver that still writes to its log may be at work, and gets this many times the limit. */
const WRITING_FACTOR = 12;

/** Reports on the executors, and gives up if none can start or if the driver outlives Spark. */
export function running(wait: DriverWait): Activity {
  const say = wait.reporter();
  return {
    observe(pod): void {
      const lost = outcomeOf(pod).status === "Unknown";
      const message = `The driver ${lost ? "is on a node that does not answer" : "is running"}`;
      say("progress", { reason: lost ? "NodeLost" : "Running", message });
    },
    run: (signal) => supervise(wait, signal),
  };
}

/** What a driver with no running executor is doing. */
interface Idleness {
  cause?: Pick<Finding, "message" | "advice"> & { reason?: string };
  /** Set if the wait must end should this last. When `key` changes, the clock starts again. */
  limit?: { kind: "stalled" | "lingering"; key: string };
}

async function supervise(wait: DriverWait, signal: AbortSignal): Promise<EndingDetail> {
  const executors = new Executors(wait);
  wait.optional("executors", executors.track(signal), signal).catch(() => {});
  const [count, lastedFor, stoppedFor] = [wait.reporter(), stallTimer(), stallTimer()];
  const intervalMs = wait.limitMs("report_interval");
  const limitsMs = {
    stalled: wait.limitMs("stall_timeout"),
    lingering: wait.limitMs("linger_timeout"),
  };
  const inspectMs = Math.min(
    INSPECT_EVERY_MS,
    intervalMs,
    limitsMs.stalled / 2,
    limitsMs.lingering / 2,
  );
  let [inspectedAt, reportedAt] = [performance.now(), performance.now()];
  const everyMs = Math.min(COUNT_EVERY_MS, inspectMs);
  await sleep(everyMs, signal);
  return await poll({ everyMs, signal }, async (): Promise<EndingDetail | undefined> => {
    const { Running: working = [], Pending: pending = [] } = Object.groupBy(
      executors.pods.values(),
      phaseOf,
    );
    if (working.length + pending.length > 0) {
      const [cause] = executorFindings(wait.pod, pending.slice(0, 1));
      const waiting = pending.length > 0
        ? `, ${pending.length} pending${cause ? `. ${describeCause(cause)}` : ""}`
        : "";
      count("progress", {
        reason: "Executors",
        message: `Executors: ${working.length} running${waiting}`,
      });
    }
    const now = performance.now();
    if (working.length > 0 || !executors.known) {
      inspectedAt = reportedAt = now;
      wait.obstacle = undefined;
      lastedFor(undefined);
      stoppedFor(undefined);
    }
    if (now - inspectedAt < inspectMs) return;
    inspectedAt = now;
    const { cause, limit } = pending.length > 0
      ? await whyPending(wait, pending, signal)
      : await whyNone(wait, executors, signal);
    const stoppedMs = stoppedFor(limit?.kind === "lingering" ? limit.kind : undefined);
    const lastedMs = Math.max(lastedFor(limit?.key), stoppedMs / WRITING_FACTOR);
    // Asking took time, in which an executor may have started.
    const idle = ![...executors.pods.values()].some((pod) => phaseOf(pod) === "Running");
    if (limit && idle && lastedMs >= limitsMs[limit.kind]) return { kind: limit.kind };
    if (!cause || now - reportedAt < intervalMs) return;
    reportedAt = now;
    wait.say("warning", {
      ...cause,
      reason: cause.reason ?? (limit?.kind === "lingering" ? "SparkStopped" : "NoExecutors"),
    });
  });
}

function noExecutors(why: Finding | string): Idleness["cause"] {
  const [text, advice] = typeof why === "string" ? [why, null] : [describeCause(why), why.advice];
  return { message: `The driver has no executors. ${text}`, advice };
}

async function whyPending(
  wait: DriverWait,
  pending: LivePod[],
  signal: AbortSignal,
): Promise<Idleness> {
  const [first] = pending;
  const events =
    await wait.optional("events", listEvents(wait.api, first, wait.retries(signal)), signal) ?? [];
  const findings = await Promise.all(
    executorFindings(wait.pod, pending, (pod) => pod === first ? events : [])
      .map((finding) => withMissingClass(wait.api, wait.pod, pending, finding, signal)),
  );
  const obstacle = findings.find(needsFixing);
  wait.obstacle = obstacle ?? findings[0];
  const cause = noExecutors(obstacle ?? findings[0] ?? `${first.metadata.name} is still starting`);
  // One node's trouble does not stall the run while an executor is starting on another node.
  const hopeful = pending.slice(1).some((pod) =>
    allStatuses(pod).some(({ state }) => state?.running)
  );
  const stalled = obstacle && !hopeful && !pullUnderWay(events);
  return { cause, limit: stalled ? { kind: "stalled", key: obstacle.code } : undefined };
}

async function whyNone(
  wait: DriverWait,
  executors: Executors,
  signal: AbortSignal,
): Promise<Idleness> {
  const { api, pod: driver } = wait;
  wait.obstacle = undefined;
  const log = await wait.optional("the driver's log", readLogPart(api, driver, signal), signal);
  const wanted = startsWithExecutors(driver);
  const scan = LogScan.of(log ?? "");
  const refusal = refusalIn(scan.signs.refusal);
  // A quiet log does not say that Spark has stopped, but its executors are gone and not replaced.
  const released = wanted && executors.anyRan && !wait.failure && !refusal;
  if (log !== undefined && (released || scan.sparkStopped)) {
    if (await wait.optional("the driver's log", exitsWithMain(api, driver, signal), signal)) {
      return {
        cause: { message: "Spark has stopped, and the application is still at work", advice: null },
      };
    }
    return {
      cause: { message: describeCause(sparkStopped(driver)), advice: null },
      limit: { kind: "lingering", key: log },
    };
  }
  if (refusal) {
    // Only a quota's refusal can pass by itself.
    const lasting = refusal.reason !== "QuotaExceeded" || refusal.setting === "spark_conf";
    const stalled = lasting && !executors.anyRan;
    return {
      cause: noExecutors(findingAbout(driver, refusal)),
      limit: stalled ? { kind: "stalled", key: refusal.reason } : undefined,
    };
  }
  if (!wanted) return {};
  const local = !wait.sawExecutors && await localMasterAtStart(api, driver, signal, scan);
  if (local) return { cause: { ...local, message: describeCause(local) } };
  const unasked = "It has asked for none: its Spark session has not begun, is over, " +
    "or has a local master";
  return { cause: noExecutors(wait.failure ?? unasked) };
}
