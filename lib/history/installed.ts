// Calls an installed monitor. That takes the rights to read its Secret and to forward its port.
import { request as send } from "node:http";
import { duplexPair } from "node:stream";
import { text } from "node:stream/consumers";
import { ApiError, corePath, hasStatus } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { carry } from "../kube/connection/port-forward.ts";
import { secretValues } from "../kube/secrets.ts";
import type { LiveSecret } from "../pod/types.ts";
import { abortable, within } from "../support/abort.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import type { History } from "./history.ts";
import { HISTORY_PORT, MONITOR_NAME, MONITOR_POD, TOKEN_KEY } from "./names.ts";

const REPLY_MS = 20_000;

export function installedHistory(api: Connection, namespace: string): History {
  return {
    source: { type: "monitor", namespace },
    ask: (name, question, signal) => callMonitor(api, namespace, `query/${name}`, question, signal),
  };
}

/** Sends JSON to one route of the monitor's own server, and resolves to the JSON of the reply. */
export async function callMonitor<Reply>(
  api: Connection,
  namespace: string,
  route: string,
  body: unknown,
  caller?: AbortSignal,
): Promise<Reply> {
  const signal = within(REPLY_MS, caller);
  try {
    const token = await readToken(api, namespace, signal);
    return JSON.parse(await post(api, namespace, { route, token, body }, signal));
  } catch (error) {
    caller?.throwIfAborted();
    if (!(error instanceof Error)) throw error;
    const why = signal.aborted ? `it has not answered for ${REPLY_MS / 1000} s` : error.message;
    const message = `The monitor of namespace ${namespace} cannot be reached: ${why}`;
    throw new SparkOnK8SError("api_error", message, { cause: error });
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

/** Opens no port on this machine. */
async function post(
  api: Connection,
  namespace: string,
  { route, token, body }: { route: string; token: string; body: unknown },
  signal: AbortSignal,
): Promise<string> {
  const [near, far] = duplexPair().map((end) => end.on("error", () => {}));
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const silent = (): void => reject(new ApiError("it is not running"));
  const headers = { authorization: `Bearer ${token}` };
  const request = { method: "POST", path: `/${route}`, headers, createConnection: () => near };
  carry(api, { namespace, pod: MONITOR_POD, port: HISTORY_PORT }, far, silent).then(() => {
    send(request, (reply) =>
      text(reply).then(
        (said) => reply.statusCode === 200 ? resolve(said) : reject(new ApiError(said)),
        reject,
      )).on("error", silent).end(JSON.stringify(body));
  }).catch((error: unknown) => {
    const isAbsent = [400, 404, 500].some((status) => hasStatus(error, status));
    return isAbsent ? silent() : reject(error);
  });
  return await abortable(promise, signal).finally(() => [near, far].forEach((it) => it.destroy()));
}
