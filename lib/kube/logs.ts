import type { LivePod } from "../pod/types.ts";
import { sleep } from "../support/abort.ts";
import { type Api, ApiError, type ApiRequest, corePath, hasStatus } from "./api.ts";
import { LogCursor } from "./log-cursor.ts";
import { allStatuses, isTerminal } from "./pod-status.ts";
import { Backoff, retrying, type RetryOptions } from "./retry.ts";

export interface LogTarget {
  namespace: string;
  pod: string;
  container: string;
  /** Following ends if another pod takes the name. */
  uid?: string;
  follow?: boolean;
  /** Start this many lines from the end. */
  tail?: number;
}

/** `absent`: there is no log, and none will come. */
type Stage = "waiting" | "running" | "ended" | "absent";

/** Pauses between looks at a container grow for this many steps, to about a second. */
const SLOWEST_PACE = 4;
const NEWLINE = 0x0a;

/** A container's log, byte for byte however often the connection breaks. */
export function containerLog(
  api: Api,
  target: LogTarget,
  options: RetryOptions = {},
): AsyncIterable<Uint8Array> {
  const log = new ContainerLog(api, target, options);
  return target.follow ? log.follow() : log.drain();
}

class ContainerLog {
  readonly #api: Api;
  readonly #target: LogTarget;
  readonly #options: RetryOptions;
  readonly #backoff: Backoff;
  readonly #cursor = new LogCursor();
  #tail?: number;
  #uid?: string;
  #bytes = 0;
  #toSkip = 0;

  constructor(api: Api, target: LogTarget, options: RetryOptions) {
    this.#api = api;
    this.#target = target;
    this.#options = options;
    this.#backoff = new Backoff(options);
    this.#tail = target.tail;
    this.#uid = target.uid;
  }

  /** Only the pod's status ends the loop, since a kubelet or a proxy may close a stream at any time. */
  async *follow(): AsyncIterable<Uint8Array> {
    for (let looks = 0, pace = 0;; looks++) {
      const before = this.#bytes;
      try {
        const stage = await this.#stage();
        if (stage === "absent") return;
        if (stage === "ended") {
          if (looks > 0 || !(yield* this.#readFinished())) yield* this.drain();
          return;
        }
        if (stage === "running") yield* this.#followOnce();
      } catch (error) {
        if (hasStatus(error, 404) && looks > 0) return;
        await this.#backoff.failed(error);
        continue;
      }
      pace = this.#bytes > before ? 0 : Math.min(pace + 1, SLOWEST_PACE);
      if (pace > 0) await sleep(this.#backoff.delayMs(pace), this.#options.signal);
    }
  }

  /** What has been written so far. */
  async *drain(): AsyncIterable<Uint8Array> {
    while (true) {
      const before = this.#bytes;
      try {
        yield* this.#read(false);
        // The API server ends its reply normally when its own line to the kubelet is cut.
        if (!this.#cursor.endsMidLine || this.#bytes === before) return;
      } catch (error) {
        await this.#backoff.failed(error);
      }
    }
  }

  /**
   * A finished log needs no timestamps, which slow the kubelet down, unless the reply is cut. Then
   * this returns false, and the next read starts over and skips what has been given out.
   */
  async *#readFinished(): AsyncGenerator<Uint8Array, boolean> {
    if (this.#tail !== undefined) return false;
    let lastByte = NEWLINE;
    try {
      for await (const chunk of await this.#api.stream(this.#request({ timestamps: undefined }))) {
        this.#toSkip += chunk.length;
        lastByte = chunk.at(-1) ?? lastByte;
        yield chunk;
      }
    } catch (error) {
      await this.#backoff.failed(error);
      return false;
    }
    return lastByte === NEWLINE;
  }

  async *#followOnce(): AsyncIterable<Uint8Array> {
    if (this.#tail === 0) await this.#skipToEnd();
    yield* this.#read(true);
  }

  /** Reads the last line only to have a place to resume from. */
  async #skipToEnd(): Promise<void> {
    const request = this.#request({ tailLines: 1 });
    this.#cursor.beginReply({ tail: true });
    for await (const chunk of await this.#api.stream(request)) this.#cursor.read(chunk);
    this.#caughtUp();
  }

  async *#read(follow: boolean): AsyncIterable<Uint8Array> {
    const { sinceTime } = this.#cursor;
    const tailLines = sinceTime ? undefined : this.#tail;
    const body = await this.#api.stream(this.#request({ follow, sinceTime, tailLines }));
    this.#cursor.beginReply({ tail: tailLines !== undefined });
    const opened = performance.now();
    try {
      for await (const chunk of body) yield* this.#take(chunk);
    } catch (error) {
      // A quiet container and a dead connection look alike, and a new request tells them apart.
      if (!(follow && error instanceof ApiError && error.failure.silent)) {
        const lasted = performance.now() - opened > this.#backoff.timings.maxDelayMs;
        if (follow && lasted) this.#backoff.succeeded();
        throw error;
      }
    }
    this.#backoff.succeeded();
    this.#caughtUp();
  }

  *#take(chunk: Uint8Array): Iterable<Uint8Array> {
    const text = this.#cursor.read(chunk);
    if (this.#cursor.lostAnchor) {
      this.#cursor.lostAnchor = false;
      this.#options.onWarning?.("the log was rotated while reconnecting; lines may be missing");
    }
    if (text.length === 0) return;
    this.#bytes += text.length;
    this.#backoff.succeeded();
    const skipped = Math.min(this.#toSkip, text.length);
    this.#toSkip -= skipped;
    if (skipped < text.length) yield text.subarray(skipped);
  }

  #caughtUp(): void {
    this.#cursor.caughtUp();
    this.#tail = undefined;
  }

  #request(query: ApiRequest["query"]): ApiRequest {
    const { namespace, pod, container } = this.#target;
    return {
      path: corePath(namespace, "pods", pod, "log"),
      query: { container, timestamps: true, ...query },
      stallMs: this.#backoff.timings.stallMs,
      signal: this.#options.signal,
    };
  }

  async #stage(): Promise<Stage> {
    const { namespace, pod: name, container } = this.#target;
    const request = { path: corePath(namespace, "pods", name), signal: this.#options.signal };
    const pod = await retrying(() => this.#api.request<LivePod>(request), this.#options);
    this.#uid ??= pod.metadata?.uid;
    return this.#uid === pod.metadata?.uid ? stageOf(pod, container) : "absent";
  }
}

function stageOf(pod: LivePod, container: string): Stage {
  const { state } = allStatuses(pod).find(({ name }) => name === container) ?? {};
  // The kubelet reports a container that never ran, or that it lost, as ended for this reason.
  if (state?.terminated?.reason === "ContainerStatusUnknown") return "absent";
  if (state?.terminated) return "ended";
  const over = isTerminal(pod);
  if (state?.running) return over ? "ended" : "running";
  return over ? "absent" : "waiting";
}
