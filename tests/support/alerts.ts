// Destinations for a monitor's alerts, all on loopback.
import { text } from "node:stream/consumers";
import { type Json, until } from "./cluster.ts";
import { type Response, serve } from "./loopback.ts";

/** Stands for the part of a webhook's URL that is a credential. */
export const URL_TOKEN = "T0-B0-h00kt0ken";

/** Takes JSON as Slack, Teams and webhooks do. While `fault` is set, it answers in its place. */
export async function receiver() {
  const self = {
    messages: [] as Json[],
    /** The time of each request. */
    calls: [] as number[],
    fault: undefined as ((response: Response) => unknown) | undefined,
    refuses: undefined as ((body: string) => boolean) | undefined,
    /** What a webhook was told, in order. */
    alerts: (): Json[] => self.messages.flatMap(({ alerts }) => alerts),
    told: (count: number) =>
      until(`${count} alerts arrive`, () => self.alerts().length >= count && self.alerts(), {
        seconds: 60,
        everyMs: 20,
      }),
  };
  const server = await serve(async ({ request, path }, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    self.calls.push(Date.now());
    if (self.fault) return self.fault(response);
    const isJson = request.headers["content-type"] === "application/json";
    if (request.method !== "POST" || !isJson || self.refuses?.(body) || path !== `/${URL_TOKEN}`) {
      return response.writeHead(400).end();
    }
    self.messages.push(JSON.parse(body));
    response.end("ok");
  });
  return Object.assign(self, server, { url: `${server.url}/${URL_TOKEN}` });
}

/** Writes a monitor's config and its URLs. The first destination is the default. */
export function writeConfig(
  files: { write(name: string, content: string | object): string },
  destinations: Record<string, [type: string, url: string]>,
  group_interval = "1s",
): string {
  const entries = Object.entries(destinations).map(([name, [type, url]]) => {
    files.write(`urls/${name}`, `${url}\n`);
    return [name, { type, url_from_file: `urls/${name}` }];
  });
  return files.write("monitor.yaml", {
    apiVersion: "monitor.spark-on-k8s/v1",
    kind: "SparkMonitor",
    default_destination: entries[0][0],
    destinations: Object.fromEntries(entries),
    group_interval,
  });
}
