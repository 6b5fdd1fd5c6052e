// A server goes on with a query for minutes after its client has gone, in case that comes back.
import { Buffer } from "node:buffer";
import type { Connection } from "../kube/connection/connection.ts";
import type { PodPort } from "../kube/connection/port-forward.ts";

const INTERRUPT = "/spark.connect.SparkConnectService/Interrupt";
/** The field `interrupt_type`, with the value for all of a session's work. */
const ALL_WORK = "\x20\x01";
const INTERRUPT_MS = 5000;

/**
 * How each request starts: gRPC's flag and length, the field with the session's ID, and the tag and
 * length of the field with its user, if there is one.
 */
const REQUEST_START =
  // deno-lint-ignore no-control-regex
  /\0[^]{4}(\n\$[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?:(\x12[\x80-\xff]?[\0-\x7f])|(?=[^\x12]))/gi;
const LONGEST_START = 1024;
/** Only the latest are kept, so that a client cannot fill the memory. */
const MOST_SESSIONS = 1000;

/** The sessions that a tunnel's clients have used. They choose their own IDs, and tell nobody. */
export class Sessions {
  /** The two fields that name each session, in Latin-1 so that a character is a byte. */
  readonly #names = new Set<string>();

  /** Returns a reader for the bytes that one connection sends. */
  readonly listenIn = (): (bytes: Buffer) => void => {
    let earlier = "";
    return (bytes) => {
      const text = earlier + bytes.toString("latin1");
      for (const { 0: start, 1: id, 2: user = "", index } of text.matchAll(REQUEST_START)) {
        const length = (user.charCodeAt(1) & 0x7f) | user.charCodeAt(2) << 7;
        const end = index + start.length + length;
        if (end <= text.length) this.#note(id + user + text.slice(end - length, end));
      }
      earlier = text.slice(-LONGEST_START);
    };
  };

  /** Stops their queries, and resolves to whether the server has answered for each. */
  async interrupt(api: Connection, target: PodPort, token: string): Promise<boolean> {
    if (this.#names.size === 0) return true;
    const { grpcStatuses } = await import("../kube/connection/grpc.ts");
    const messages = [...this.#names].map((name) => Buffer.from(name + ALL_WORK, "latin1"));
    const calls = { method: INTERRUPT, token, messages, signal: AbortSignal.timeout(INTERRUPT_MS) };
    // A session that its client has closed is answered with an error, and has no work left.
    return await grpcStatuses(api, target, calls)
      .then((statuses) => !statuses.includes(undefined), () => false);
  }

  #note(name: string): void {
    this.#names.delete(name);
    this.#names.add(name);
    const [oldest] = this.#names;
    if (this.#names.size > MOST_SESSIONS) this.#names.delete(oldest);
  }
}
