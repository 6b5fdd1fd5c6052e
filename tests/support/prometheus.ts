// Real Prometheus, promtool and Alertmanager, on loopback.
import { fileURLToPath } from "node:url";
import { type Json, until } from "./cluster.ts";
import { folder } from "./files.ts";

const INSTALL = fileURLToPath(new URL("../../scripts/prometheus.sh", import.meta.url));
let installed: Promise<string> | undefined;

function programs(): Promise<string> {
  return installed ??= new Deno.Command("bash", { args: [INSTALL], stderr: "inherit" }).output()
    .then(({ success, stdout }) => {
      if (!success) throw new Error(`${INSTALL} failed`);
      return new TextDecoder().decode(stdout).trim();
    });
}

export function freeAddress(): string {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return `127.0.0.1:${listener.addr.port}`;
}

/** Throws if promtool finds fault. */
export async function promtool(args: string[], stdin = ""): Promise<void> {
  const child = new Deno.Command(`${await programs()}/promtool`, { args, stdin: "piped" }).spawn();
  await new Blob([stdin]).stream().pipeTo(child.stdin);
  if (!(await child.status).success) throw new Error(`promtool ${args.join(" ")} failed`);
}

async function start(program: string, config: object, address: string, flags: string[]) {
  const files = folder({ "config.yaml": config });
  const child = new Deno.Command(`${await programs()}/${program}`, {
    args: ["--config.file=config.yaml", `--web.listen-address=${address}`, ...flags],
    cwd: files.path,
    stderr: "null",
  }).spawn();
  const url = `http://${address}`;
  await until(
    `${program} is ready`,
    () =>
      fetch(`${url}/-/ready`).then(async (reply) => await reply.text() && reply.ok, () => false),
  );
  return {
    url,
    get: async (path: string): Promise<Json> => (await fetch(url + path)).json(),
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await child.status;
      files[Symbol.dispose]();
    },
  };
}

/** Scrapes one target every second, and evaluates the example rules. */
export async function prometheus(target: string) {
  const rules = fileURLToPath(
    new URL("../../examples/monitor/prometheus-rules.yaml", import.meta.url),
  );
  const config = {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [rules],
    scrape_configs: [{ job_name: "monitor", static_configs: [{ targets: [target] }] }],
  };
  const server = await start("prometheus", config, freeAddress(), ["--storage.tsdb.path=data"]);
  const query = async (query: string): Promise<number[]> =>
    (await server.get(`/api/v1/query?${new URLSearchParams({ query })}`)).data.result
      .map(({ value }: Json) => Number(value[1]));
  return { ...server, query };
}

/** Passes each alert on to a webhook, as it would to a person. */
export async function alertmanager(webhook: string, address = freeAddress()) {
  const config = {
    route: { receiver: "team", group_by: ["..."], group_wait: "0s", group_interval: "1s" },
    receivers: [{ name: "team", webhook_configs: [{ url: webhook }] }],
  };
  const flags = ["--storage.path=data", "--cluster.listen-address="];
  return await start("prometheus-alertmanager", config, address, flags);
}
