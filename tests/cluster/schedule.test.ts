import assert from "node:assert/strict";
import { zipSync } from "fflate";
import { logIn } from "../support/accounts.ts";
import { cli } from "../support/cli.ts";
import { clusterTest, type Json, SMALL_PODS, until } from "../support/cluster.ts";
import { spawnCli } from "../support/process.ts";
import { realRuns, watchDrivers } from "../support/real-runs.ts";

type Runs = Awaited<ReturnType<typeof realRuns>>;

const SLOWLY = { seconds: 420, everyMs: 1000 };
const PARAMS = {
  date: { type: "date", from_schedule: "-1d" },
  hour: { type: "timestamp", from_schedule: "-1h" },
};

async function deploy(runs: Runs, name: string, script: string, spec: object) {
  const file = runs.job(name, script, spec);
  const job = { ...JSON.parse(Deno.readTextFileSync(file)), params: PARAMS };
  const { code, stderr } = await cli(["job", "deploy", runs.files.write(`${name}/job.yaml`, job)]);
  assert.equal(code, 0, stderr);
}

/** The settings for which a shell script stands in for Spark. */
const SHELL = { env: { BASH_ENV: "/opt/spark/job-files/main.py" } };

const FAILS_ONCE = `import os, sys
print("got", *sys.argv[1:], os.environ["DAY"])
if not os.path.exists("/state/python"):
    os.mkdir("/state/python")
    sys.exit(7)`;

const JAVA = `System.out.println("got \${params.date} " + System.getProperty("spark.test.hour") +
  " " + System.getenv("DAY"));
if (new java.io.File("/state/jar").mkdir()) System.exit(7);`;

async function values() {
  await using runs = await realRuns();
  // Neither zone changes its clocks, and for the next hour one of them has another date than UTC.
  const [time_zone, hours, offset] = new Date().getUTCHours() < 10
    ? ["Pacific/Pago_Pago", -11, "-11:00"]
    : ["Pacific/Kiritimati", 14, "+14:00"];
  const base = { schedule: { cron: "* * * * *", time_zone }, executor_instances: null, retries: 1 };
  const noFile = { ...base, files: null, local_mode: true };
  const jobs = {
    python: {
      ...base,
      app_arguments: ["${params.date}", "${params.hour}"],
      env: { DAY: "${params.date}" },
      driver_pod_template: runs.withState,
    },
    jar: {
      ...noFile,
      files: [runs.files.write("app.jar", zipSync({ "META-INF/MANIFEST.MF": new Uint8Array() }))],
      app_path: "app.jar",
      // Every Spark has this class, which runs its argument as Java.
      class_name: "org.codehaus.commons.compiler.samples.ScriptDemo",
      app_arguments: [JAVA],
      env: { DAY: "${params.date}" },
      spark_conf: { ...SMALL_PODS, "spark.test.hour": "${params.hour}" },
      driver_pod_template: runs.withState,
    },
    sql: {
      ...noFile,
      app_path: null,
      sql: "SELECT concat_ws(' ', typeof(:date), :date, typeof(:hour), unix_seconds(:hour));" +
        "SELECT no_such_column",
    },
  };
  await Promise.all(
    Object.entries(jobs).map(async ([name, spec]) => {
      await deploy(runs, name, FAILS_ONCE, spec);
      const find = async () => (await runs.ns.list("jobs", `spark-app-name=${name}`))[0];
      const { metadata } = await until(`${name} is due`, find, SLOWLY);
      assert.equal((await runs.run("job", "pause", name)).code, 0);
      const waited = await runs.run("app", "wait", metadata.name);
      assert.equal(waited.code, name === "sql" ? 3 : 0, waited.stderr);

      const due = Date.parse(
        metadata.annotations["batch.kubernetes.io/cronjob-scheduled-timestamp"],
      );
      const clock = (later: number) => new Date(due + (hours + later) * 3_600_000).toISOString();
      const [date, hour] = [clock(-24).slice(0, 10), clock(-1).slice(0, 19) + offset];
      const wanted = name === "sql"
        ? `date ${date} timestamp ${due / 1000 - 3600}`
        : `got ${date} ${hour} ${date}`;
      const drivers = await runs.drivers(name);
      assert.equal(drivers.length, 2);
      for (const { metadata: { name: pod } } of drivers) {
        const log = await runs.ns.log(pod);
        assert(log.includes(wanted), `${wanted} is not in ${log}`);
        assert.deepEqual((await runs.run("app", "diagnose", pod)).document.params, { date, hour });
      }
    }),
  );
}

async function missedTimes() {
  await using runs = await realRuns();
  const schedule = { cron: "* * * * *", keep_succeeded: 20 };
  await deploy(runs, "etl", "sleep 2; exit 0", { ...SHELL, schedule });
  const most = await watchDrivers(runs.ns);
  const listed = async () => (await runs.run("job", "list")).document.items[0];
  await runs.run("job", "pause", "etl");
  await until("two times have passed", async () => (await listed()).missed_times[1], SLOWLY);
  const { missed_times } = (await runs.run("job", "resume", "etl")).document;

  const account = await logIn(runs.ns, "operator");
  await cli(["namespace", "setup", ...runs.ns.flags, "--submitter", `${runs.ns.name}:operator`]);
  const kubeconfig = runs.files.write("kubeconfig", account);
  const asOperator = () => runs.run("job", "list", "--kubeconfig", kubeconfig);
  await until("the Role holds", async () => (await asOperator()).code === 0);
  const both = await Promise.all([
    runs.run("job", "run", "etl", "--missed"),
    runs.run("job", "run", "etl", "--missed", "--kubeconfig", kubeconfig),
  ]);
  for (const { code, stderr } of both) assert.equal(code, 0, stderr);
  const started = both.flatMap(({ document }) => document.results).filter((it) => !it.attached);
  assert.deepEqual(started.map((it: Json) => it.scheduled_time).sort(), missed_times);
  const order = (await runs.drivers("etl")).map(({ metadata }) => metadata.labels["job-name"]);
  const names = missed_times.map((time: string) => `etl-${Date.parse(time) / 60_000}`);
  assert.deepEqual(order.filter((name) => names.includes(name)), names);
  // While these ran, a later time may have been held up until the next.
  assert(!(await listed()).missed_times.some((time: string) => missed_times.includes(time)));
  assert.equal(await most(), 1);
}

async function turns() {
  await using runs = await realRuns();
  const script = "trap 'sleep 3; exit 0' TERM; while :; do sleep 0.2; done";
  await deploy(runs, "etl", script, { ...SHELL, schedule: "* * * * *" });
  const most = await watchDrivers(runs.ns);
  // If a scheduled run has just started, that one holds up the others.
  await runs.run("job", "run", "etl", "--at=2026-01-01T00:00");
  const blocker = (await runs.ns.list("jobs"))[0].metadata.name;
  const at = ["job", "run", "etl", "--at=2026-01-02T00:00", ...runs.ns.flags];
  assert.match((await cli(at)).stderr, /forbids a second run/);
  const killed = spawnCli([...at, "--wait"]);
  const queued = `jobs/etl-${Date.UTC(2026, 0, 2) / 60_000}`;
  await until("the run waits for its turn", async () => {
    const { active = [] } = (await runs.ns.get("cronjobs/etl")).status;
    return active.some(({ name }: Json) => queued.endsWith(name));
  });
  killed.signal("SIGKILL");
  await killed.done;
  await until("its Job has expired", async () => !await runs.ns.get(queued), SLOWLY);
  const isBlocked = async () => (await runs.run("job", "list")).document.items[0].blocked_since;
  await until("a scheduled time is held up", isBlocked, SLOWLY);
  assert.equal((await runs.drivers("etl")).length, 1);
  await runs.run("app", "kill", blocker);
  await until("the schedule goes on", async () => (await runs.drivers("etl"))[1], SLOWLY);
  assert.equal(await most(), 1);
}

async function alwaysOn() {
  await using runs = await realRuns();
  const script = "trap 'sleep 1; touch /state/stopped; exit 0' TERM; ls /state; echo ready\n" +
    "while :; do sleep 0.2; done";
  const spec = { ...SHELL, restart: "always", driver_pod_template: runs.withState };
  const file = runs.job("stream", script, spec);
  const ready = () =>
    until("a driver is ready", async () => {
      const [pod] = await runs.drivers("stream");
      const log = pod?.status.phase === "Running" && await runs.ns.log(pod.metadata.name);
      return log && log.includes("ready") && { name: pod.metadata.name, log };
    }, SLOWLY);
  await runs.run("job", "deploy", file);
  const waiter = runs.start("app", "wait", (await ready()).name);
  await until("the driver is watched", () => waiter.stderr.text);
  assert.equal((await runs.run("job", "pause", "stream")).document.stopped_runs.length, 1);
  const { code, json } = await waiter.done;
  assert.deepEqual([code, json().reason], [0, "Paused"]);
  assert.equal((await runs.run("job", "deploy", file)).document.paused, true);
  assert.equal((await runs.run("job", "list", "--check")).code, 0);
  await runs.run("job", "resume", "stream");
  assert.match((await ready()).log, /^stopped$/m);
}

// Each mostly waits for the clock, so they run side by side.
clusterTest("scheduled jobs get their dates, take turns, pause and catch up", async () => {
  const results = await Promise.allSettled([values(), missedTimes(), turns(), alwaysOn()]);
  const errors = results.flatMap((result) => result.status === "rejected" ? [result.reason] : []);
  if (errors.length > 0) throw new AggregateError(errors);
});
