import { type Context, Hono } from "hono";
import { type ForwardedUi, type RunSelector, SparkOnK8SError } from "../api/mod.ts";
import { BASE_CSS, ICON_SVG, PAGE_JS, PAGES_CSS, REPORT_CSS } from "./embedded.ts";
import { guard } from "./guard.ts";
import { logFeed } from "./live/log.ts";
import {
  jobHistoryFeed,
  jobsFeed,
  reportFeed,
  runFeed,
  runsFeed,
  usageFeed,
} from "./live/pages.ts";
import type { Session } from "./live/session.ts";
import { type Feed, openSocket } from "./live/socket.ts";
import { reportFile } from "./report-file.ts";
import { jobHistoryPage } from "./trends/job-history.ts";
import { describePause, describeStart, jobsPage } from "./views/jobs.ts";
import { errorPage } from "./views/layout.ts";
import { executorIn } from "./views/log.ts";
import type { Html } from "./views/parts.ts";
import { describeStop, runPage } from "./views/run.ts";
import { runsPage } from "./views/runs.ts";
import { describeError, type JobPlace } from "./views/site.ts";
import { usagePage } from "./trends/usage.ts";

const ASSETS = [
  ["/page.js", "text/javascript", PAGE_JS],
  ["/page.css", "text/css", BASE_CSS + PAGES_CSS + REPORT_CSS],
  ["/icon.svg", "image/svg+xml", ICON_SVG],
];
const RUN = "/runs/:namespace/:app_id";

export function routes(session: Session, url: () => URL): Hono {
  const { client, site, signal } = session;
  const root = new Hono({ strict: false }).use(guard(url));
  const app = root.basePath(site.base);

  function namespaceIn({ req }: Context): string {
    const { namespace } = req.param();
    if (namespace === (site.namespace ?? namespace)) return namespace;
    throw new SparkOnK8SError("not_found", `Only namespace ${site.namespace} is shown here`);
  }

  function runIn(context: Context): RunSelector {
    const [{ app_id }, driver_uid] = [context.req.param(), context.req.query("uid")];
    return { namespace: namespaceIn(context), app_id, driver_uid };
  }

  function jobIn(context: Context): JobPlace {
    return { namespace: namespaceIn(context), name: context.req.param().name };
  }

  /** A page is sent as an empty frame, which a WebSocket to the same URL then fills. */
  function page(
    path: string,
    frame: (context: Context) => Html,
    feed: (context: Context) => Feed,
  ): void {
    app.get(
      path,
      (context) =>
        context.req.header("upgrade")?.toLowerCase() === "websocket"
          ? openSocket(context.req.raw, feed(context), signal)
          : context.html(frame(context)),
    );
  }

  for (const [path, type, text] of ASSETS) {
    app.get(
      path,
      (context) => context.body(text, 200, { "content-type": `${type}; charset=utf-8` }),
    );
  }
  page("/", (it) => runsPage(site, queryIn(it)), (it) => runsFeed(session, queryIn(it)));
  page("/jobs", () => jobsPage(site), () => jobsFeed(session));
  page(
    "/jobs/:namespace/:name",
    (it) => jobHistoryPage(site, jobIn(it)),
    (it) => jobHistoryFeed(session, jobIn(it)),
  );
  page("/usage", (it) => usagePage(site, queryIn(it)), (it) => usageFeed(session, queryIn(it)));
  page(
    RUN,
    (it) => runPage(site, runIn(it), queryIn(it)),
    (it) => runFeed(session, runIn(it), queryIn(it)),
  );
  page(`${RUN}/report`, (it) => runPage(site, runIn(it)), (it) => reportFeed(session, runIn(it)));
  app.get(
    `${RUN}/log`,
    (it) => openSocket(it.req.raw, logFeed(session, runIn(it), queryIn(it)), signal),
  );

  app.get(`${RUN}/log.txt`, async (context) => {
    const [run, executor] = [runIn(context), executorIn(queryIn(context))];
    // The file may be read long after the page is closed, so it says itself which lines it lacks.
    const gaps: string[] = [];
    const on_gap = (message: string): void => void gaps.push(`[spark-on-k8s: ${message}.]\n`);
    const chunks = client.logs(run, { executor, on_gap, signal })[Symbol.asyncIterator]();
    // The first chunk is awaited, because an error page cannot be sent once the reply has begun.
    const first = await chunks.next();
    const name = `${run.app_id}${gaps.length > 0 ? "-partial" : ""}.log`;
    function pass(
      stream: ReadableStreamDefaultController<Uint8Array>,
      { done, value }: IteratorResult<Uint8Array>,
    ): void {
      for (const gap of gaps.splice(0)) stream.enqueue(new TextEncoder().encode(gap));
      if (done) stream.close();
      else stream.enqueue(value);
    }
    const body = new ReadableStream<Uint8Array>({
      start: (stream) => pass(stream, first),
      pull: async (stream) => pass(stream, await chunks.next()),
      cancel: async () => void await chunks.return?.(),
    });
    return context.body(body, 200, download(name, "text/plain"));
  });
  app.get(`${RUN}/report.html`, async (context) => {
    const run = runIn(context);
    const file = await reportFile(await client.report(run, { tune: true, signal }));
    return context.body(file, 200, download(`${run.app_id}.html`, "text/html"));
  });

  const tunnels = new Map<string, Promise<ForwardedUi>>();
  app.get(`${RUN}/ui`, async (context) => {
    const run = runIn(context);
    const key = JSON.stringify(run);
    let opening = tunnels.get(key);
    if (!opening) {
      opening = client.forwardUi(run, { guarded: true, signal });
      opening.then(({ closed }) => closed).catch(() => {}).then(() => tunnels.delete(key));
      tunnels.set(key, opening);
    }
    return context.redirect((await opening).url, 303);
  });
  for (const action of ["kill", "delete"] as const) {
    app.post(`${RUN}/${action}`, async (context) => {
      const stopped = await client[action](runIn(context), { signal });
      return context.text(describeStop(site, stopped));
    });
  }
  app.post("/jobs/:namespace/:name/run", async (context) => {
    const { namespace, name } = jobIn(context);
    return context.text(describeStart(await client.run(name, { namespace, signal })));
  });
  for (const action of ["pause", "resume"] as const) {
    app.post(`/jobs/:namespace/:name/${action}`, async (context) => {
      const { namespace, name } = jobIn(context);
      return context.text(describePause(await client[action](name, { namespace, signal })));
    });
  }

  root.notFound((context) => context.html(errorPage(site, "There is no such page."), 404));
  root.onError((error, context) => {
    const message = describeError(site, error);
    const status = (error as SparkOnK8SError).code === "not_found" ? 404 : 500;
    return context.req.method === "POST"
      ? context.text(message, status)
      : context.html(errorPage(site, message), status);
  });
  return root;
}

function queryIn({ req }: Context): URLSearchParams {
  return new URL(req.url).searchParams;
}

function download(name: string, type: string): Record<string, string> {
  return {
    "content-type": `${type}; charset=utf-8`,
    "content-disposition": `attachment; filename="${name.replace(/[^\w.-]/g, "_")}"`,
  };
}
