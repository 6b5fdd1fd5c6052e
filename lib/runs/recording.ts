// Reads what `record_metrics` left in the log of the driver's sidecar. Its lines are:
//
//   BASE64     the next piece of one raw deflate stream of events, which has no end
//   # WORD     `start`, and then each of NOTES that applies
//   # after N  at the very end: the plain events below belong after the first N pieces
import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import { constants, createInflateRaw } from "node:zlib";
import { type Api, hasStatus } from "../kube/api.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { RECORDING_LIMIT } from "../programs/contract.ts";
import { RECORDING_CONTAINER } from "../plan/steps/pods/recording.ts";
import type { LivePod } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { linesOf } from "../support/lines.ts";
import { driverLog } from "../model/driver.ts";

export interface Recording {
  /**
   * A plain event log, as Spark writes it, whose last line may be cut. It has no task starts and no
   * query plans. Free text is empty, except for call sites and the known phrases of a failure, such
   * as `exit code 137: OOMKilled`. Conf is only the keys that size a run.
   *
   * In a large log, one `SparkListenerTaskEnd` stands for all further tasks of a stage attempt that
   * ended for one reason. Its second field is then `Folded Tasks`, their number, and it has
   * `Folded Duration`, the sum of their durations in ms. Its task metrics are sums, its peaks are
   * maxima, and its times are the first launch and the last finish. In a still larger log its
   * `Stage ID` is -1, for any stage.
   */
  bytes: AsyncIterable<Uint8Array>;
  /** What detail was lost, in sentences. */
  notes: string[];
}

const NOTES: Record<string, string> = {
  tasks: "The recording grew too large for single tasks, so later ones are summed for each stage.",
  stages: "Later jobs and stages are left out of the recording. Their tasks count in the totals.",
  executors: "Executors that came or went late in the run are left out of the recording.",
  contexts: "The driver made several Spark contexts, and only the first was recorded.",
  dropped: "Spark dropped events that came too fast, so the totals are too low. " +
    "Raise spark.scheduler.listenerbus.eventqueue.shared.capacity.",
  failed: "Some events could not be recorded, so the totals may be too low.",
};
const NO_SUMS =
  "The latest sums come when the driver ends, so the totals are too low without them.";

export function isRecorded({ spec }: LivePod): boolean {
  return spec?.initContainers?.some(({ name }) => name === RECORDING_CONTAINER) ?? false;
}

/** Undefined if the run was not recorded, if Spark has not started in it, or if the log has gone. */
export async function readRecording(
  api: Api,
  driver: LivePod,
  options: RetryOptions = {},
): Promise<Recording | undefined> {
  const container = RECORDING_CONTAINER;
  if (!isRecorded(driver)) return undefined;
  const [pieces, last, words] = [[] as Uint8Array[], [] as string[], new Set<string>()];
  let counted: number | undefined;
  try {
    for await (const line of linesOf(driverLog(api, driver, { container }, options))) {
      if (line.startsWith("# after ")) counted = Number(line.slice("# after ".length));
      else if (line.startsWith("# ")) words.add(line.slice(2));
      else if (line.startsWith("{")) last.push(`${line}\n`);
      else if (/^[\w+/=]+$/.test(line)) pieces.push(Buffer.from(line, "base64"));
    }
  } catch (error) {
    // The kubelet's answer for a container that has not started.
    if (hasStatus(error, 400)) return undefined;
    throw error;
  }
  if (pieces.length === 0 && counted === undefined) return undefined;
  if (!words.has("start")) {
    throw new SparkOnK8SError(
      "operation_error",
      `The node has dropped the start of the recording of ${driver.metadata.name}; ` +
        `set ${RECORDING_LIMIT} below the kubelet's containerLogMaxSize`,
    );
  }
  const notes = Object.keys(NOTES).filter((word) => words.has(word)).map((word) => NOTES[word]);
  if (words.has("tasks") && counted === undefined) notes.push(NO_SUMS);
  return { bytes: { [Symbol.asyncIterator]: () => unpack(pieces.slice(0, counted), last) }, notes };
}

async function* unpack(pieces: Uint8Array[], last: string[]): AsyncGenerator<Uint8Array> {
  const inflate = createInflateRaw({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 1 << 18 });
  try {
    yield* Readable.from(pieces).pipe(inflate);
  } catch (error) {
    const message = `The recording is damaged: ${(error as Error).message}`;
    throw new SparkOnK8SError("operation_error", message);
  }
  if (last.length > 0) yield Buffer.from(last.join(""));
}
