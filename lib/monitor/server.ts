// An installed monitor's own server, which commands reach by a port-forward. Loopback alone is no
// guard, because a service mesh may forward other pods' requests to it, so each request needs the token.
import { createHash, timingSafeEqual } from "node:crypto";
import { HISTORY_PORT } from "../history/names.ts";
import { QUERY_NAMES, runQuery } from "../history/queries/table.ts";
import type { HistoryStore } from "../history/store.ts";
import { getOwn } from "../support/data.ts";
import { orError } from "../support/errors.ts";
import { listenError } from "../support/listen.ts";
import { readText } from "../support/read-file.ts";

/** Each takes the JSON of a request, and gives that of the reply, or else a stream. */
// deno-lint-ignore no-explicit-any
export type Routes = Record<string, (body: any) => unknown>;

export function historyRoutes(store: HistoryStore): Routes {
  const routes: Routes = { backup: () => ReadableStream.from(store.snapshot()) };
  for (const name of QUERY_NAMES) {
    routes[`query/${name}`] = (question) => runQuery(store.db, name, question);
  }
  return routes;
}

export function serveRoutes(tokenFile: string, routes: Routes): AsyncDisposable {
  const answer = async (request: Request): Promise<Response> => {
    if (!hasToken(request, tokenFile)) return refusal(401, "it does not accept the token");
    const name = new URL(request.url).pathname.slice(1);
    if (!getOwn(routes, name)) return refusal(404, "it is of another version; install it again");
    const reply = await routes[name](await request.json());
    return reply instanceof ReadableStream ? new Response(reply) : Response.json(reply ?? null);
  };
  const onError = (error: unknown): Response =>
    refusal(500, error instanceof Error ? error.message : "it failed");
  try {
    return Deno.serve(
      { hostname: "127.0.0.1", port: HISTORY_PORT, onListen() {}, onError },
      answer,
    );
  } catch (cause) {
    throw listenError(HISTORY_PORT, cause);
  }
}

/** The file is read each time, as its Secret may come or change after the pod has started. */
function hasToken({ headers }: Request, tokenFile: string): boolean {
  const token = orError(() => readText(tokenFile).trim());
  if (typeof token !== "string" || token === "") return false;
  const digest = (text: string): Uint8Array => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(headers.get("authorization") ?? ""), digest(`Bearer ${token}`));
}

function refusal(status: number, why: string): Response {
  return new Response(why, { status });
}
