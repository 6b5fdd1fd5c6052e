// Calls an installed monitor. That takes the rights to read its Secret and to forward its port.
import { type IncomingMessage, request as send } from "node:http";
import { duplexPair } from "node:stream";
import { text } from "node:stream/consumers";
import { ApiError, corePath, hasStatus } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { carry } from "../kube/connection/port-forward.ts";
import { firstContact, send as sendToApi, unlessForbidden } from "../kube/requests.ts";
import { secretValues } from "../kube/secrets.ts";
import type { LiveSecret } from "../pod/types.ts";
import { abortable, anySignal, within } from "../support/abort.ts";
import { type Advice, SparkOnK8SError } from "../support/errors.ts";
import type { History } from "./history.ts";
import { HISTORY_PORT, MONITOR_NAME, MONITOR_POD, TOKEN_KEY } from "./names.ts";

const SILENCE_MS = 20_000;

export class MonitorUnreachable extends SparkOnK8SError {
  constructor(namespace: string, readonly why: string, cause: Error) {
    super("api_error", `The monitor of namespace ${namespace} cannot be reached: ${why}`, {
      cause,
    });
  }
}

export function installedHistory(api: Connection, namespace: string): History {
  return {
    source: { type: "monitor", namespace },
    ask: (name, question, signal) => callMonitor(api, namespace, `query/${name}`, question, signal),
  };
}

/** Throws if the namespace is known to have no monitor. */
export async function requireInstalled(
  api: Connection,
  namespace: string,
  advice: Advice,
  signal?: AbortSignal,
): Promise<void> {
  const path = corePath(namespace, "configmaps", MONITOR_NAME);
  await unlessForbidden(sendToApi(api, { path }, firstContact({ signal }))).catch(
    (error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      const message = `No monitor is installed in namespace ${namespace}`;
      throw new SparkOnK8SError("not_found", message, { advice: [advice] });
    },
  );
}

/** Sends JSON to one route of the monitor's own server, and resolves to the JSON of the reply. */
export async function callMonitor<Reply>(
  ...call: Parameters<typeof readFromMonitor>
): Promise<Reply> {
  return JSON.parse(await text(readFromMonitor(...call)));
}

/** The bytes of the reply. It opens no port on this machine. */
export async function* readFromMonitor(
  api: Connection,
  namespace: string,
  route: string,
  body: unknown,
  caller?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const [near, far] = duplexPair().map((end) => end.on("error", () => {}));
  const cut = new AbortController();
  const hasStopped = (): void => cut.abort(new ApiError("it is not running"));
  const inTime = <T>(work: Promise<T>): Promise<T> =>
    abortable(work, within(SILENCE_MS, anySignal(cut.signal, caller)));
  try {
    const target = { namespace, pod: MONITOR_POD, port: HISTORY_PORT };
    const token = await readToken(api, namespace, within(SILENCE_MS, caller));
    await inTime(
      carry(api, target, far, hasStopped).catch((error: unknown) => {
        if (![400, 404, 500].some((status) => hasStatus(error, status))) throw error;
        hasStopped();
      }),
    );
    const headers = { authorization: `Bearer ${token}` };
    const request = { method: "POST", path: `/${route}`, headers, createConnection: () => near };
    const reply = await inTime(
      new Promise<IncomingMessage>((resolve) =>
        send(request, resolve).on("error", hasStopped).end(JSON.stringify(body))
      ),
    );
    if (reply.statusCode !== 200) throw new ApiError(await inTime(text(reply)));
    const chunks = reply[Symbol.asyncIterator]();
    for (let next; !(next = await inTime(chunks.next())).done;) yield next.value;
  } catch (error) {
    caller?.throwIfAborted();
    if (!(error instanceof Error)) throw error;
    const isSilent = error.name === "TimeoutError";
    const why = isSilent ? `it has not answered for ${SILENCE_MS / 1000} s` : error.message;
    throw new MonitorUnreachable(namespace, why, error);
  } finally {
    for (const end of [near, far]) end.destroy();
  }
}

async function readToken(api: Connection, namespace: string, signal: AbortSignal): Promise<string> {
  try {
    const path = corePath(namespace, "secrets", MONITOR_NAME);
    return secretValues(await api.request<LiveSecret>({ path, signal }))[TOKEN_KEY];
  } catch (error) {
    if (hasStatus(error, 403)) throw new ApiError(`you may not get the Secret ${MONITOR_NAME}`);
    throw hasStatus(error, 404) ? new ApiError("its token is missing; install it again") : error;
  }
}
