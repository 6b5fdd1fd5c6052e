// Every fault at every request of a submit or a deploy, against whichever server stands behind.
import assert from "node:assert/strict";
import { startCli } from "./cli.ts";
import type { Json } from "./cluster.ts";
import { type Answer, refusal } from "./fake-store.ts";
import { type Fault, type faultServer, nameOf } from "./fault-server.ts";
import { spawnCli } from "./process.ts";

export interface World {
  server: Awaited<ReturnType<typeof faultServer>>;
  /** Settings that place a job in that server, where no driver may start. */
  spec: object;
  /** Every object of the runs, or of the deployed job, with this name. */
  objectsOf(name: string): Promise<Json[]>;
  /** Sets when a CronJob last fired. */
  setLastTime(name: string, time: string): unknown;
  /**
   * In place of killing a process, the server refuses all that the command sends from then on. The
   * server is left in the same state, and no process has to start.
   */
  cutsOff?: boolean;
}

interface Case {
  fault(stop: () => void): Fault;
  times?: number;
  stop?: "SIGKILL" | "SIGINT";
  /** Without it, the submit may either complete or roll back. */
  exit?: number;
}

const DEPENDENTS = ["Secret", "ConfigMap", "ConfigMap", "ConfigMap"];

/** What a command sends, and what it makes, with the root first. */
const SUBJECTS = {
  pod: {
    requests: [
      "LIST pods",
      "POST pods",
      "POST services",
      "POST secrets",
      "POST configmaps",
      "PATCH pods",
    ],
    kinds: ["Pod", "Service", "Secret", "ConfigMap", "ConfigMap"],
    spec: {},
  },
  job: {
    requests: ["TRY pods", "POST jobs", "POST secrets", "POST configmaps", "PATCH jobs"],
    kinds: ["Job", ...DEPENDENTS],
    spec: { retries: 1 },
  },
  deploy: {
    requests: ["POST cronjobs", "POST configmaps", "POST secrets", "PUT cronjobs"],
    kinds: ["CronJob", ...DEPENDENTS],
    spec: { schedule: "0 0 29 2 *" },
  },
  redeploy: {
    requests: ["POST configmaps", "POST secrets", "PATCH cronjobs/status", "PUT cronjobs"],
    kinds: ["CronJob", ...DEPENDENTS],
    spec: { schedule: "0 0 29 2 *" },
  },
};

export type Subject = keyof typeof SUBJECTS;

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

export async function tryEveryFault(world: World, subject: Subject) {
  let count = 0;
  for (const request of SUBJECTS[subject].requests) {
    for (const [title, each] of Object.entries(CASES)) {
      await tryFault(world, subject, `${subject}-${++count}`, request, each).catch((cause) => {
        throw new Error(`${subject}, ${request}: ${title}`, { cause });
      });
    }
  }
}

async function tryFault(
  world: World,
  subject: Subject,
  name: string,
  request: string,
  { fault, times, stop, exit }: Case,
) {
  const { server } = world;
  const spec = {
    ...world.spec,
    ...SUBJECTS[subject].spec,
    files: [server.files.write("job.py", "print(1)")],
    app_path: "local:///opt/spark/job-files/job.py",
    app_arguments: ["new"],
    spark_conf: { "spark.hadoop.fs.s3a.secret.key": "t0p-s3cret" },
    executor_pod_template: { spec: {} },
  };
  const job = { apiVersion: "spark-on-k8s/v1", kind: "SparkJob", metadata: { name }, spec };
  const deploys = subject.endsWith("deploy");
  const command = [
    ...deploys ? ["job", "deploy"] : ["job", "submit", "--run-key", "build-7"],
    ...[server.files.write("job.yaml", JSON.stringify(job)), "--kubeconfig", server.kubeconfig],
    ...["--output", "json"],
  ];
  if (subject === "redeploy") {
    const old = await startCli([...command, "--set", "schedule.suspend=true", "--", "old"]).done;
    assert.equal(old.code, 0, old.stderr);
    // The new schedule then has a past time to skip.
    await world.setLastTime(name, "2020-01-01T00:00:00Z");
  }
  server.calls.length = 0;
  const spawns = stop === "SIGKILL" && !world.cutsOff;
  const stopFirst = () => {
    if (stop === "SIGKILL" && !spawns) server.fault = () => refusal(403);
    first.signal(spawns ? stop as "SIGINT" : "SIGINT");
  };
  server.on(request, fault(stopFirst), times);
  const impatient = [...command, "--api-timeout", times ? "10" : "0.05"];
  const first = spawns ? spawnCli(impatient) : startCli(impatient);
  const result = await first.done;
  server.heal();
  assert(server.calls.some((call) => nameOf(call) === request), "the fault was never met");
  if (exit !== undefined) assert.equal(result.code, exit, result.stderr);

  const root = await checkWhole(world, subject, name);
  if (subject === "redeploy") assert(root && !isGated(root), "the earlier version is lost");
  if (stop !== "SIGKILL") {
    // Either this job may start, and the command says so, or it does not exist.
    assert.equal(result.code === 0, isNew(root), result.stderr);
    assert(!root || !isGated(root));
    if (!deploys) assert.equal(result.json().run?.driver_uid, root?.metadata.uid, result.stderr);
    return;
  }
  const again = await startCli(command).done;
  assert.equal(again.code, 0, again.stderr);
  const completed = await checkWhole(world, subject, name);
  assert(!isGated(completed) && isNew(completed));
  if (root) assert.equal(completed.metadata.uid, root.metadata.uid);
}

const isGated = ({ metadata, spec }: Json) =>
  (spec.suspend && metadata.annotations?.["spark-on-k8s.io/submitting"]) ||
  spec.schedulingGates?.length > 0;
const isNew = (root?: Json) => JSON.stringify(root?.spec ?? "").includes('"new"');

/** One root at most, nothing without an owner, and nothing missing once a driver may start. */
async function checkWhole(world: World, subject: Subject, name: string): Promise<Json> {
  const { kinds } = SUBJECTS[subject];
  const objects = (await world.objectsOf(name)).filter(({ kind }) => kinds.includes(kind));
  const [root, ...others] = objects.filter(({ kind }) => kind === kinds[0]);
  assert.deepEqual(others, []);
  const version = (object: Json) => object.metadata.labels["spark-app-id"];
  const own = objects.filter((each) => root && version(each) === version(root));
  for (const object of objects.filter((each) => each !== root)) {
    const [owner] = object.metadata.ownerReferences ?? [];
    assert(owner, `${object.kind} ${object.metadata.name} has no owner`);
    if (own.includes(object)) assert(own.some(({ metadata }) => metadata.uid === owner.uid));
  }
  if (root && !isGated(root)) {
    assert.deepEqual(own.map(({ kind }) => kind).sort(), kinds.toSorted());
  }
  return root;
}
