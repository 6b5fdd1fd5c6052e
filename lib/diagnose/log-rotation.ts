// The kubelet serves only what a container wrote since its log was last rotated, and does not say so.
import type { Api } from "../kube/api.ts";
import { allStatuses, millis } from "../kube/pod-status.ts";
import type { LivePod } from "../pod/types.ts";
import { within } from "../support/abort.ts";
import { duration } from "../support/amounts.ts";
import { readLogPart } from "./read-log.ts";

const HEAD_BYTES = 2048;
/** The log itself must not wait long for this. */
const LIMIT_MS = 10_000;
/** A container's start is known only to the second, and no JVM writes 10 MiB this soon. */
const PROMPT_MS = 3000;
/** Spark has written something by then, even on a busy node. */
const SILENT_MS = 60_000;
/** What a JVM or Spark writes first. On a busy node that can come late. */
const OPENING = new RegExp(
  [
    "Picked up \\w*JAVA",
    "Using incubator modules",
    "Using Spark's default log4j",
    ":: loading settings ::",
    "Ignoring non-Spark config",
    "Unable to load native-hadoop",
    "Running Spark version",
    "Started daemon with process name",
  ].join("|"),
);

/**
 * Says so if a container's log lacks its beginning. The only sign is a first line that is much
 * later than the container's start. A log that cannot be read is left for its reader to report.
 */
export async function missingStart(
  api: Api,
  pod: LivePod,
  container: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { running, terminated } = allStatuses(pod).find(({ name }) => name === container)?.state ??
    {};
  const startedAt = millis((running ?? terminated)?.startedAt);
  if (!startedAt) return undefined;
  const ranMs = (millis(terminated?.finishedAt) ?? Date.now()) - startedAt;
  if (ranMs <= PROMPT_MS) return undefined;
  const part = { container, timestamps: true, limitBytes: HEAD_BYTES };
  const head = await readLogPart(api, pod, within(LIMIT_MS, signal), part).catch(() => undefined);
  if (head === undefined || OPENING.test(head)) return undefined;

  const { args } = pod.spec?.containers.find(({ name }) => name === container) ?? {};
  const isSpark = args?.[0] === "driver" || args?.[0] === "executor";
  const lost = "Kubernetes serves only the part of a log since it was last rotated";
  if (head === "") {
    return isSpark && ranMs > SILENT_MS ? `The log is empty. ${lost}` : undefined;
  }
  const lateMs = Date.parse(head.split(" ", 1)[0]) - startedAt;
  if (!(lateMs > PROMPT_MS)) return undefined;
  // Any other container may just have been quiet.
  return `The log's beginning ${isSpark ? "is" : "may be"} missing: its first line came ` +
    `${duration(Math.round(lateMs / 1000))} after the container started. ${lost}`;
}
