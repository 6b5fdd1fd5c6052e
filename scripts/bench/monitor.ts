import { setTimeout as sleep } from "node:timers/promises";
import { type Json, until } from "../../tests/support/cluster.ts";
import { type FakeApi, fakeApi, running } from "../../tests/support/fake-api.ts";
import { attempt, ofKind } from "../../tests/support/fake-jobs.ts";
import { folder, jobData } from "../../tests/support/files.ts";
import { type Sample, start, tool } from "./measure.ts";
import type { Row } from "./report.ts";

const RUNS = 5000;
const MINUTE_MS = 60_000;
const MS_IN_A_TICK = 10;

export const IDLE_MONITOR: Row = {
  name: "monitor run, CPU time in a minute with 5,000 live runs",
  against: "the minute",
  goal: { withinMs: MINUTE_MS / 100, underMib: 200 },
  measure: () => Deno.build.os === "linux" ? idleMinute() : Promise.resolve("it needs Linux"),
};

/** Each run has an executor, and every other one has retries, and so a Job. */
async function addLiveRuns(api: FakeApi): Promise<void> {
  const pod = await api.submit();
  api.report(pod, "Running", { driver: running() });
  await api.cli(["job", "submit", api.files.write("job.yaml", jobData({ retries: 1 }))]);
  const [job] = ofKind(api, "Job");
  // A real server's record of who wrote each field is about as large as the rest of an object.
  const copy = (model: Json, name: string, labels: object = {}): Json => {
    const managedFields = [{ fieldsV1: model.spec }];
    const metadata = { name, labels: { ...model.metadata.labels, ...labels }, managedFields };
    return api.store.add({ ...model, metadata });
  };
  for (const model of [pod, job]) api.store.remove(model);
  for (let index = 0; index < RUNS; index++) {
    const id = `run-${index}`;
    const driver = index % 2
      ? attempt(api, copy(job, id))
      : copy(pod, `${id}-driver`, { "spark-app-id": id });
    api.report(api.addExecutor(driver), "Running", { executor: running() });
  }
}

async function idleMinute(): Promise<Sample[]> {
  await using api = await fakeApi();
  using history = folder();
  await addLiveRuns(api);
  for (const name of ["WATCH pods", "WATCH jobs"]) {
    const watch = api.streams[name];
    api.streams[name] = (call, response) => {
      const timer = setTimeout(
        () => response.end(),
        1000 * Number(call.query.get("timeoutSeconds")),
      );
      response.on("close", () => clearTimeout(timer));
      watch(call, response);
    };
  }
  const flags = ["--kubeconfig", api.kubeconfig, "--history", history.path];
  await using monitor = start(tool("monitor", "run", ...flags), "null");
  let said = "";
  monitor.stderr.pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (text) => void (said += text) }));
  await until("the monitor has started", () => said);
  if (!said.includes(`${RUNS} live runs`)) throw new Error(said);

  const read = (file: string): string => Deno.readTextFileSync(`/proc/${monitor.pid}/${file}`);
  const cpuMs = (): number => {
    const [user, system] = read("stat").replace(/.*\) /, "").split(" ").slice(11).map(Number);
    return (user + system) * MS_IN_A_TICK;
  };
  // V8 is still collecting the garbage of the listing.
  await sleep(15_000);
  const before = cpuMs();
  await sleep(MINUTE_MS);
  const peakMib = Number(/VmHWM:\s*(\d+)/.exec(read("status"))?.[1]) / 1024;
  return [{ ms: cpuMs() - before, peakMib }, { ms: MINUTE_MS }];
}
