import { json } from "node:stream/consumers";
import { type Answer, type Call, parsePath } from "./fake-store.ts";
import { folder } from "./files.ts";
import { kubeconfig, reply, type Response, serve } from "./loopback.ts";

/** `drop` cuts the connection, and `hold` never answers. */
export type Reaction = Answer | "drop" | "hold";

/** Stands between a client and the server; `proceed` lets the server act on the call. */
export type Fault = (call: Call, proceed: () => Promise<Answer>) => Reaction | Promise<Reaction>;

/** Such as `POST secrets`, `GET pods/log`, or for a dry run `TRY pods`. */
export function nameOf({ method, path, query }: Call) {
  const { kind, name, subresource } = parsePath(path);
  if (query.has("dryRun") && method !== "GET") return `TRY ${kind}`;
  const verb = method !== "GET" || name ? method : query.has("watch") ? "WATCH" : "LIST";
  return `${verb} ${kind}${subresource ? `/${subresource}` : ""}`;
}

/** A loopback server in front of `upstream`. `stream` may take over a reply that stays open. */
export async function faultServer(
  upstream: (call: Call) => Answer | Promise<Answer>,
  stream: (call: Call, response: Response) => boolean = () => false,
) {
  const OPEN: Answer = { status: 0, body: null };
  const state = { calls: [] as Call[], fault: ((_, proceed) => proceed()) as Fault };
  const server = await serve(async ({ path, query, request }, response) => {
    const body = request.method === "GET" ? undefined : await json(request).catch(() => null);
    if (body === null) return;
    const call = {
      method: request.method!,
      path,
      query,
      body,
      contentType: request.headers["content-type"],
      accept: request.headers.accept,
    };
    state.calls.push(call);
    const proceed = async () => stream(call, response) ? OPEN : await upstream(call);
    const reaction = await state.fault(call, proceed);
    if (reaction === "drop") request.socket.destroy();
    else if (reaction !== "hold" && reaction !== OPEN) {
      reply(response, reaction.body, reaction.status);
    }
  });
  const files = folder({ kubeconfig: kubeconfig({ server: server.url }) });
  return Object.assign(state, {
    url: server.url,
    files,
    kubeconfig: files.at("kubeconfig"),
    /** The next calls of this name meet this fault, and all others pass. */
    on(name: string, fault: Fault, times = Infinity) {
      const before = state.fault;
      state.fault = (call, proceed) =>
        nameOf(call) === name && times-- > 0 ? fault(call, proceed) : before(call, proceed);
    },
    heal: () => void (state.fault = (_, proceed) => proceed()),
    cutConnections: () => server.sockets.forEach((socket) => socket.destroy()),
    stop: server.stop,
    async [Symbol.asyncDispose]() {
      await server.stop();
      files[Symbol.dispose]();
    },
  });
}
