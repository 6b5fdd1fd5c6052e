// The scenarios for a real cluster. Three runs start Spark; in the others a script is the driver.
import pLimit from "p-limit";
import { createNamespace, type Json, until } from "../../tests/support/cluster.ts";
import { type Build, type Command, command, json } from "./build.ts";
import type { Pair } from "./differences.ts";
import { type Scenario, Stage } from "./stage.ts";

const SLEEPS = "echo ready; exec sleep 600";
const RUNS_OUT_OF_HEAP =
  `echo 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'; exit 1`;

function readers(id: string): Command[] {
  return [
    ...["status", "wait", "diagnose", "report"].map((name) => json(`app ${name} ${id}`)),
    { ...command(`app status ${id}`), prints: "data" },
    { ...command(`app logs ${id} --no-follow`), prints: "data" },
    json(`app logs ${id} --tail 1`),
    json("apps list"),
  ];
}

function driverIsReady({ ns }: Stage): Promise<Json> {
  return until("a driver is ready", async () => {
    const pod = (await ns.list("pods")).find(({ status }) => status.phase === "Running");
    return pod && (await ns.log(pod.metadata.name)).includes("ready") && pod;
  });
}

function podsHaveGone({ ns }: Stage): Promise<true> {
  return until("the pods have gone", async () => (await ns.list("pods")).length === 0);
}

async function outcomes(stage: Stage): Promise<void> {
  const good = stage.job("good", "echo one; echo two", { app_arguments: ["--token", "hunter22"] });
  const bad = stage.job("bad", RUNS_OUT_OF_HEAP);
  await stage.run(json(`job submit ${good} ${bad} --dry-run server`));
  await stage.run(json("sql submit --image a --dry-run server --sql", "SELECT 1"));
  await stage.run(json(`app submit --image a --path local:///a -n ${stage.ns.name}-absent`), 1);
  const first = await stage.run(json(`job submit ${good} --wait`));
  const second = await stage.run(json(`job submit ${bad} --logs`), 3);
  await stage.noteObjects("of two ended runs");
  await stage.read(
    ...[first.run.app_id, second.run.app_id, "bad", "absent"].flatMap(readers),
    json("apps list --status failed --since 1h"),
    json("apps list --name good -l spark-role=driver"),
    json("apps prune --older-than 0"),
    json("apps prune --keep-last 1"),
  );
  await stage.run(json("app kill good"));
  await stage.run(json("app delete bad"));
  await stage.run(json("apps prune --older-than 0 --delete"));
}

async function stops(stage: Stage): Promise<void> {
  const receipt = stage.files.at("receipt.json");
  await stage.run(json(`job submit ${stage.job("long", SLEEPS)} --receipt-file ${receipt}`));
  stage.note("the receipt", { output: JSON.parse(Deno.readTextFileSync(receipt)) });
  await driverIsReady(stage);
  await stage.read(json(`app status --receipt ${receipt}`), json("app diagnose long"));
  await stage.run(json("apps list"));
  await stage.run(json("app wait long --timeout 1"), 5);
  await stage.run(json("app kill long"));
  await stage.run(json(`app wait --receipt ${receipt}`), 3);
  await stage.read(...readers("long"));
  await stage.run(json(`app cancel --receipt ${receipt}`));
  Deno.removeSync(receipt);
  const unplaced = stage.job("unplaced", SLEEPS, { driver_node_selector: { pool: "none" } });
  await stage.run(json(`job submit ${unplaced}`));
  await until("the scheduler has refused the driver", async () => {
    const [pod] = await stage.ns.list("pods", "spark-app-name=unplaced");
    return pod.status.conditions?.some(({ reason }: Json) => reason === "Unschedulable");
  });
  await stage.read(json("app status unplaced"), json("app diagnose unplaced"));
  await stage.run(json("app kill unplaced"));
}

async function runKeys(stage: Stage): Promise<void> {
  const spec = { app_arguments: ["--token", "hunter22"] };
  const submit = `job submit ${stage.job("keyed", "exit 2", spec)} --run-key a --wait`;
  await stage.run(json(submit), 3);
  await stage.run(json(submit), 3);
  await stage.run(json(`${submit} -- other`), 1);
  const { run } = await stage.run(json(`${submit} --rerun failed`), 3);
  await stage.noteObjects("of a key with a rerun");
  await stage.read(...readers(run.app_id), json(submit));
  await stage.run(json("apps prune --older-than 0 --delete"));
  await podsHaveGone(stage);
  await stage.read(...readers(run.app_id), json(submit), json(`${submit} -- other`));
  await stage.run(json(`app delete ${run.app_id}`));
}

async function backfill(stage: Stage): Promise<void> {
  const spec = { app_arguments: ["${params.date}"] };
  const params = { date: { type: "date" } };
  const file = stage.job("daily", "[[ $* != *2027-01-02 ]]", spec, { params });
  const submit = `job submit ${file} --each date=2027-01-01..2027-01-02 --max-running 1`;
  await stage.run(json(submit), 3);
  await stage.run(json(submit), 3);
  await stage.noteObjects("of a backfill");
  await stage.read(json("apps list"), json(`${submit} --dry-run server`));
}

async function retries(stage: Stage): Promise<void> {
  const file = stage.job("retried", RUNS_OUT_OF_HEAP, { retries: 1 });
  const { run, attempts } = await stage.run(json(`job submit ${file} --wait`), 3);
  await stage.noteObjects("of a retried run", ["jobs", "configmaps"]);
  await stage.read(...[run, ...attempts].flatMap(({ app_id }) => readers(app_id)));
  await stage.run(json(`app delete ${run.app_id}`));
  await podsHaveGone(stage);
  await stage.run(json(`job submit ${stage.job("stopped", SLEEPS, { retries: 1 })}`));
  await driverIsReady(stage);
  await stage.read(json("app status stopped"));
  await stage.run(json("app kill stopped"));
  await stage.run(json("app wait stopped"), 3);
  await stage.read(...readers("stopped"));
}

async function deploys(stage: Stage): Promise<void> {
  const file = stage.job("yearly", "true", { schedule: "@yearly" });
  await stage.run(json(`job deploy ${file} --dry-run server`));
  await stage.run(json(`job deploy ${file}`));
  await stage.run(json(`job deploy ${file}`));
  await stage.noteObjects("of a deployed job");
  await stage.run(json(`job deploy ${file} --set schedule.suspend=true --conf spark.a=b`));
  await stage.run(json(`job deploy ${stage.job("unscheduled", "true")}`), 1);
  await stage.read(json("job list"), json("apps list"));
  await stage.run(json(`job undeploy ${file}`));
  await stage.run(json("job undeploy absent"), 4);
}

async function checks(stage: Stage): Promise<void> {
  const file = stage.job("checked", "true", { driver_env_vars_from_secrets: ["absent"] });
  await stage.run(json("namespace setup"));
  await stage.read(
    json("doctor"),
    json(`doctor -n ${stage.ns.name}-absent`),
    json(`doctor ${file}`),
    json(`job fit ${file}`),
    json(`job fit ${file} --set executor_resources.memory=900g`),
  );
}

async function connect(stage: Stage): Promise<void> {
  const file = stage.job("served", null, { local_mode: true, short_job: true });
  const { run } = await stage.run(json(`connect start ${file} --owner a`));
  await stage.noteObjects("of a server", ["pods", "services", "configmaps"]);
  await stage.read(
    json(`connect start ${file} --owner a`),
    json(`connect start ${file} --owner a --conf spark.a=b`),
    command(`connect exec ${file} --owner a -- sh -c`, 'test -n "$SPARK_REMOTE" && exit 7'),
    json(`app status ${run.app_id}`),
  );
  await stage.run(json("apps list"));
  await stage.run(json(`connect stop ${file} --owner a`));
  await stage.run(json(`connect stop ${file} --owner a`));
}

/** The figures of two real runs always differ, so both builds read one run of the newer build. */
async function recording(stage: Stage): Promise<void> {
  const sql = "SELECT id % 3, count(*) FROM range(1000) GROUP BY 1";
  const spec = {
    app_path: undefined,
    sql,
    local_mode: true,
    short_job: true,
    record_metrics: true,
  };
  const file = stage.job("recorded", null, spec);
  const { run } = await stage.run(json(`job submit ${file} --wait`));
  await stage.read(...readers(run.app_id), json(`job tune ${file} --from ${run.app_id}`));
}

/** The slowest come first. */
export const SCENARIOS: Scenario[] = [
  connect,
  retries,
  recording,
  stops,
  runKeys,
  outcomes,
  backfill,
  deploys,
  checks,
];

export async function compareOnCluster(builds: Build[], scenarios: Scenario[]): Promise<Pair[]> {
  const play = async (scenario: Scenario): Promise<Pair[]> => {
    await using ns = await createNamespace();
    using stage = new Stage(builds, ns);
    try {
      await (scenario === recording
        ? stage.play(scenario, builds[1])
        : stage.playWithEach(scenario));
    } catch (error) {
      stage.pairs.push({ title: scenario.name, before: {}, after: { output: String(error) } });
      console.error(`The scenario "${scenario.name}" could not be finished. ${error}`);
    }
    return stage.pairs;
  };
  return (await pLimit(4).map(scenarios, play)).flat();
}
