// Every fault at every request of a submission, against whichever server stands behind.
import assert from "node:assert/strict";
import { startCli } from "./cli.ts";
import type { Json } from "./cluster.ts";
import { type Answer, refusal } from "./fake-store.ts";
import { type Fault, type faultServer, nameOf } from "./fault-server.ts";
import { spawnCli } from "./process.ts";

export interface World {
  server: Awaited<ReturnType<typeof faultServer>>;
  /** For `app submit`, which needs at least an image. */
  flags: string[];
  /** The pods, Services, Secrets and ConfigMaps of the runs with this name. */
  objectsOf(name: string): Promise<Json[]>;
}

interface Case {
  fault(stop: () => void): Fault;
  times?: number;
  stop?: "SIGKILL" | "SIGINT";
  /** Without it, the submit may either complete or roll back. */
  exit?: number;
}

const REQUESTS = [
  "LIST pods",
  "POST pods",
  "POST services",
  "POST secrets",
  "POST configmaps",
  "PATCH pods",
];
const OBJECTS = ["Pod", "Service", "Secret", "ConfigMap", "ConfigMap"];

const acted = (reaction: Answer | "drop"): Fault => (_, proceed) => proceed().then(() => reaction);
const stopping = (act: boolean) => (stop: () => void): Fault => async (_, proceed) => {
  const answer = act ? await proceed() : undefined;
  stop();
  return answer ?? "hold";
};

const CASES: Record<string, Case> = {
  "refused": { fault: () => () => refusal(403), exit: 1 },
  "a 500 before acting": { fault: () => () => refusal(500), times: 1, exit: 0 },
  "a 500 after acting": { fault: () => acted(refusal(500)), times: 1, exit: 0 },
  "500 for good": { fault: () => () => refusal(500), exit: 1 },
  "a dropped reply": { fault: () => acted("drop"), times: 1, exit: 0 },
  "every reply dropped": { fault: () => acted("drop") },
  "interrupted": { fault: stopping(true), times: 1, stop: "SIGINT" },
  "killed before the server acts": { fault: stopping(false), times: 1, stop: "SIGKILL" },
  "killed after the server acts": { fault: stopping(true), times: 1, stop: "SIGKILL" },
};

export async function tryEveryFault(t: Deno.TestContext, world: World) {
  let count = 0;
  for (const request of REQUESTS) {
    for (const [title, each] of Object.entries(CASES)) {
      await t.step(`${request}: ${title}`, () => tryFault(world, `case-${++count}`, request, each));
    }
  }
}

async function tryFault(
  world: World,
  name: string,
  request: string,
  { fault, times, stop, exit }: Case,
) {
  const { server, flags } = world;
  const script = server.files.write("job.py", "print(1)");
  const submit = [
    ...["app", "submit", ...flags, "--kubeconfig", server.kubeconfig, "--output", "json"],
    ...["--name", name, "--run-key", "build-7", "--path", "local:///opt/spark/job-files/job.py"],
    ...[
      "--local-file",
      script,
      "--secret-env-var",
      "TOKEN=t0p",
      "--executor-template",
      "{spec: {}}",
    ],
  ];
  server.calls.length = 0;
  server.on(request, fault(() => first.signal(stop as "SIGINT")), times);
  const impatient = [...submit, "--api-timeout", times ? "10" : "0.05"];
  const first = stop === "SIGKILL" ? spawnCli(impatient) : startCli(impatient);
  const result = await first.done;
  server.heal();
  assert(server.calls.some((call) => nameOf(call) === request), "the fault was never met");
  if (exit !== undefined) assert.equal(result.code, exit, result.stderr);

  const driver = await checkWhole(world, name);
  if (stop !== "SIGKILL") {
    // Either a run that may start, and says so, or none at all.
    assert.equal(result.json().run?.driver_uid, driver?.metadata.uid, result.stderr);
    assert.equal(result.code === 0, driver !== undefined, result.stderr);
    assert(!driver || !isGated(driver));
    return;
  }
  const again = await startCli(submit).done;
  assert.equal(again.code, 0, again.stderr);
  const completed = await checkWhole(world, name);
  assert(!isGated(completed));
  if (driver) assert.equal(completed.metadata.uid, driver.metadata.uid);
}

const isGated = (pod: Json) => pod.spec.schedulingGates?.length > 0;

/** One driver at most, nothing without an owner, and nothing missing once the driver may start. */
async function checkWhole(world: World, name: string): Promise<Json> {
  const objects = await world.objectsOf(name);
  const [driver, ...others] = objects.filter(({ kind }) => kind === "Pod");
  assert.deepEqual(others, []);
  for (const { kind, metadata } of objects.filter((each) => each !== driver)) {
    const [owner] = metadata.ownerReferences ?? [];
    assert.equal(owner?.kind, "Pod", `${kind} ${metadata.name} has no owner`);
    if (driver) assert.equal(owner.uid, driver.metadata.uid);
  }
  if (driver && !isGated(driver)) {
    assert.deepEqual(objects.map(({ kind }) => kind).sort(), OBJECTS.toSorted());
  }
  return driver;
}
