// Waits until a server answers, and checks that it demands its token.
import { SERVER_PORT } from "../job/server.ts";
import { ApiError } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connection.ts";
import type { LivePod } from "../pod/types.ts";
import { anySignal } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { poll } from "../support/poll.ts";
import { readLogPart } from "../diagnose/read-log.ts";
import { redactorFor } from "../diagnose/redaction.ts";
import { hasStarted, runOf } from "../model/driver.ts";
import { describeCause, type Finding, isError, withoutPod } from "../model/finding.ts";
import { DriverWait, type EndingDetail } from "../runs/wait/context.ts";
import { followDriver } from "../runs/wait/machine.ts";
import { emptyReport, reportOnDriver } from "../runs/wait/ending.ts";
import type { RunReport, WaitOptions } from "../runs/wait/types.ts";

const PROBE_EVERY_MS = 300;
/** This call changes nothing, and fails in any case because the request names no session. */
const METHOD = "/spark.connect.SparkConnectService/FetchErrorDetails";
const LOG_LINES = 8;

const NO_CONNECT = "its image has no Spark Connect server\n" +
  "Use an image of Spark 4.0 or later that has spark-connect in its jars folder";
const NO_TOKEN_CHECK = "it answers a client that has no token, so any user of this machine " +
  "could use its tunnel\nUse an image of Spark 4.0 or later: Spark 3.5 checks no token";
const OTHER_TOKEN = "it refuses its own token\n" +
  "Remove spark.connect.authenticate.token from the image's spark-defaults.conf";

type Failure = RunReport & { error: SparkOnK8SError };

/** Resolves to nothing once the server answers as it should, or else to a report with the error. */
export async function untilServing(
  api: Connection,
  pod: LivePod,
  token: string,
  options: WaitOptions & { signal: AbortSignal },
): Promise<Failure | undefined> {
  const over = new AbortController();
  const signal = anySignal(options.signal, over.signal);
  const wait = new DriverWait(api, pod, options);
  const started = Promise.withResolvers<void>();
  const followed = followDriver(wait, signal, (pod) => hasStarted(pod) && started.resolve());
  // If the probe is aborted, the wait says why.
  const probed = started.promise.then(() => faultOf(api, pod, token, signal))
    .catch((error: unknown) => signal.aborted ? followed : Promise.reject(error));
  const first = await Promise.race([followed, probed]).finally(() => over.abort());
  if (first === undefined) return undefined;
  if (typeof first !== "string") return await explain(wait, first);
  const { run } = wait;
  const error = new SparkOnK8SError("operation_error", `Server ${run.app_id} is unfit: ${first}`);
  return { ...emptyReport(run.namespace), run, ending: "failed", status: "Failed", error };
}

/** Waits for the server's first answer, and resolves to what is wrong with it, if anything. */
async function faultOf(
  api: Connection,
  pod: LivePod,
  ownToken: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { grpcStatuses, UNAUTHENTICATED } = await import("../kube/connection/grpc.ts");
  const { namespace, driver_pod } = runOf(pod);
  const target = { namespace, pod: driver_pod, port: SERVER_PORT };
  async function refuses(token?: string): Promise<boolean> {
    const status = await poll({ everyMs: PROBE_EVERY_MS, signal }, async () => {
      const [status] = await grpcStatuses(api, target, { method: METHOD, token, signal })
        .catch((error: unknown) => {
          if (!(error instanceof ApiError) || error.failure.status === 403) throw error;
          return [];
        });
      return status;
    });
    return status === UNAUTHENTICATED;
  }
  if (!await refuses()) return NO_TOKEN_CHECK;
  return await refuses(ownToken) ? OTHER_TOKEN : undefined;
}

/** The pod is about to be removed, so the error holds all that its log would tell. */
async function explain(wait: DriverWait, detail: EndingDetail): Promise<Failure> {
  const report = await reportOnDriver(wait, detail);
  const { ending, run } = report;
  if (report.error && (ending === "interrupted" || ending === "unknown")) {
    return { ...report, error: report.error };
  }
  const cause = report.findings.find(isError);
  const headline = detail.kind === "aborted"
    ? `has not answered within ${wait.options.timeout} s`
    : detail.kind === "startup_timeout"
    ? `has not started within its startup_timeout of ${wait.options.startup_timeout} s`
    : detail.kind === "stalled"
    ? "cannot start"
    : "ended before it answered";
  const lines = cause?.cause === "main_class_missing" ? [`cannot start: ${NO_CONNECT}`] : [
    headline,
    ...report.findings.map(describe),
    ...hasStarted(wait.pod) ? await lastLines(wait) : [],
  ];
  const code = report.error?.code ?? "operation_error";
  const error = new SparkOnK8SError(code, `Server ${run.app_id} ${lines.join("\n")}`, {
    advice: report.findings.flatMap(({ advice }) => advice && !("run" in advice) ? advice : []),
  });
  const findings = report.findings.map(withoutPod);
  return { ...report, ending: ending === "succeeded" ? "failed" : ending, findings, error };
}

function describe(finding: Finding): string {
  const pointsAtLog = finding.advice?.action === "logs" && /\blog\b/.test(finding.suggestion);
  return pointsAtLog ? finding.message : describeCause(finding);
}

async function lastLines({ api, pod }: DriverWait): Promise<string[]> {
  const signal = AbortSignal.timeout(5000);
  const [log, redact] = await Promise.all([
    readLogPart(api, pod, signal).catch(() => ""),
    redactorFor(api, [pod], signal),
  ]);
  const lines = (redact(log) ?? "").split("\n").filter((line) => /^\S/.test(line))
    .filter((line) => !/\bINFO\b/.test(line)).slice(-LOG_LINES);
  return lines.length > 0 ? ["Its log ends:", ...lines.map((it) => `| ${it.slice(0, 300)}`)] : [];
}
