import assert from "node:assert/strict";
import { JobSpec, tuneJob } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import { folder, jobData } from "../support/files.ts";
import { assertRefused, conf, plan, withDriver } from "../support/plans.ts";

const MASTER = "spark.kubernetes.driver.master";
const BATCH = "spark.kubernetes.allocation.batch.size";
const RATIO = "spark.scheduler.minRegisteredResourcesRatio";
const PARALLELISM = "spark.default.parallelism";
const QUICK = "-XX:TieredStopAtLevel=1";
const executors = (initial, cpu = 1) => (
  { executor_instances: { initial }, executor_resources: { cpu } }
);

Deno.test("local mode plans the driver alone, whatever the job says of executors", async () => {
  const spec = {
    local_mode: true,
    driver_resources: { cpu: 3 },
    executor_instances: { min: 5 },
    executor_pod_template_path: "/opt/executor.yaml",
  };
  const { conf, capacity, warnings } = await plan(spec, "--max-cpu", "3");
  assert.equal(conf[MASTER], "local[3,4]");
  assert.deepEqual(capacity.executor_counts, { minimum: 0, initial: 0, maximum: 0 });
  assert.deepEqual(capacity.total_requests.maximum, { cpu_cores: 3, memory_mib: 1536 });
  assert.deepEqual([capacity.unknown, warnings, conf[BATCH]], [[], [], undefined]);
  const { stdout } = await cli(["job", "plan", "-"], { stdin: JSON.stringify(jobData(spec)) });
  assert.match(stdout, /^driver +1 +3 +1,536 MiB +runs the tasks\n\n/m);
});

Deno.test("a driver that runs the tasks has room for their memory outside the heap", async () => {
  const { container } = await plan({
    local_mode: true,
    app_path: "local:///app.py",
    ...conf({
      "spark.memory.offHeap.enabled": true,
      "spark.memory.offHeap.size": "1g",
      "spark.executor.pyspark.memory": "256m",
    }),
  });
  assert.equal(container.resources.limits.memory, `${1536 + 1024 + 256}Mi`);
});

Deno.test("local mode keeps the job's own conf, and refuses tasks that could never start", async () => {
  const local = (entries) => ({ local_mode: true, ...conf(entries) });
  assert.equal((await plan(local({ [MASTER]: "local[8]" }))).conf[MASTER], "local[8]");
  assert.equal((await plan(local({ "spark.task.maxFailures": 1 }))).conf[MASTER], "local[1,1]");
  await assertRefused(local({ [MASTER]: "https://kubernetes.default.svc" }), /disagrees with/);
  await assertRefused(
    { ...local({ "spark.task.cpus": 2 }), executor_resources: { cpu: 2 } },
    /raise driver_resources.cpu/,
  );
  const gpu = { amount: 1, vendor: "nvidia.com", discoveryScript: "/find.sh" };
  const offered = Object.entries(gpu).map((
    [key, it],
  ) => [`spark.executor.resource.gpu.${key}`, it]);
  await assertRefused(
    local({ "spark.task.resource.gpu.amount": 1, ...Object.fromEntries(offered) }),
    /no devices with local_mode/,
  );
});

Deno.test("executors are asked for at once, unless the job says how", async () => {
  const batch = async (spec) => (await plan(spec)).conf[BATCH];
  assert.equal(await batch({}), undefined);
  assert.equal(await batch(executors(40)), "40");
  assert.equal(await batch({ executor_instances: { min: 1 } }), "100");
  assert.equal(await batch({ ...executors(40), ...conf({ [BATCH]: 3 }) }), "3");
  const option = conf({ "spark.driver.extraJavaOptions": `-D${BATCH}=3` });
  assert.equal(await batch({ ...executors(40), ...option }), undefined);
});

Deno.test("the wait for executors goes only where work is split the same without it", async () => {
  const sql = { sql: "SELECT 1", app_path: undefined };
  const short = { short_job: true };
  for (
    const [spec, expected] of [
      [{}, [undefined, undefined]],
      [short, ["0", undefined]],
      [{ ...short, ...executors(2, 2) }, [undefined, undefined]],
      [{ ...short, ...executors(9), ...conf({ [PARALLELISM]: 7 }) }, ["0", "7"]],
      [{ ...short, ...conf({ [RATIO]: "1.0" }) }, ["1.0", undefined]],
      [{ ...sql, ...executors(10, 4) }, ["0", "40"]],
      [{ ...sql, executor_instances: { min: 3, max: 9 } }, [undefined, undefined]],
    ]
  ) {
    const { conf } = await plan(spec);
    assert.deepEqual([conf[RATIO], conf[PARALLELISM]], expected, JSON.stringify(spec));
  }
});

Deno.test("a short job's JVM options leave the job's and the image's as they are", async () => {
  const [DEFAULT, EXTRA] = ["default", "extra"].map((kind) => `spark.driver.${kind}JavaOptions`);
  const EXECUTORS = "spark.executorEnv.SPARK_JAVA_OPT_00";
  assert.doesNotMatch(JSON.stringify((await plan({})).resources), /Tiered/);
  const short = await plan({ short_job: true });
  assert.doesNotMatch(JSON.stringify(short.resources), /JAVA_(?:TOOL_)?OPTIONS|SPARK_SUBMIT_OPTS/);
  assert.deepEqual([short.conf[DEFAULT], short.conf[EXECUTORS]], [QUICK, QUICK]);

  const own = await plan({ short_job: true, ...conf({ [EXTRA]: "-ea" }) });
  assert.deepEqual([own.conf[DEFAULT], own.conf[EXTRA]], [undefined, `${QUICK} -ea`]);
  const env = [{ name: "JDK_JAVA_OPTIONS", value: "-XX:TieredStopAtLevel=4" }];
  const chosen = await plan({ short_job: true, driver_pod_template: withDriver({ env }) });
  assert.ok(!JSON.stringify(chosen.resources).includes(QUICK));
  const { warnings } = await plan({
    short_job: true,
    spark_conf_from_secrets: {
      [DEFAULT]: { name: "a", key: "b" },
      [EXTRA]: { name: "a", key: "c" },
    },
  });
  assert.match(warnings[0].message, /Java options cannot be read offline/);
});

Deno.test("tuning suggests local mode for little work, and does not write it", async () => {
  const log = (count, ms) =>
    logOf({ executors: 2, cores: 1, stages: [tasks(count, () => ({ ms }))] });
  const job = JSON.stringify(jobData({}));
  using files = folder({ "job.yaml": job, log: log(4, 500) });
  const args = ["job", "tune", files.at("job.yaml"), "--event-log", files.at("log"), "--write"];
  assert.match((await cli(args)).stdout, /2\.0 s of work[^]*\n {2}local_mode: true\n/);
  assert.doesNotMatch(Deno.readTextFileSync(files.at("job.yaml")), /local_mode/);

  const advice = async (text, spec = {}) =>
    (await tuneJob(JobSpec.fromText(JSON.stringify(jobData(spec))), {
      event_logs: [new TextEncoder().encode(text)],
    })).local_mode;
  const { settings } = await advice(log(20, 2000));
  assert.deepEqual(settings.driver_resources, { cpu: 2, memory: 3072, memory_overhead: 1536 });
  assert.equal((await plan(settings)).capacity.executor_counts.maximum, 0);
  assert.equal(await advice(log(200, 2000)), null);
  assert.equal(await advice(log(4, 500), { local_mode: true }), null);
});

Deno.test("tasks keep their variables in local mode, and what they lose is named", async () => {
  const fromSecret = (key) => ({ secretKeyRef: { name: "db", key } });
  const mount = (mountPath) => ({ name: "data", mountPath });
  const template = (container) => ({
    spec: {
      containers: [{ name: "spark", ...container }],
      volumes: [{ name: "data", emptyDir: {} }],
    },
  });
  const spec = {
    spark_conf: {
      "spark.executorEnv.PLAIN": "a$(b)",
      "spark.executorEnv.BOTH": "executor",
      "spark.kubernetes.driverEnv.BOTH": "driver",
      "spark.executorEnv.API_TOKEN": "hunter2hunter2",
      "spark.kubernetes.executor.secretKeyRef.LOGIN": "db:user",
      "spark.executor.extraJavaOptions": "-Dshared=1 -Dlost=hidden -Xss2m",
      "spark.driver.extraJavaOptions": "-Dshared=1",
    },
    spark_conf_from_secrets: { "spark.executorEnv.DB_PASSWORD": { name: "db", key: "pw" } },
    driver_pod_template: template({ volumeMounts: [mount("/both")] }),
    executor_pod_template: template({
      volumeMounts: [mount("/both"), mount("/lost")],
      env: [{ name: "LOST" }],
    }),
  };
  const { env, pod, warnings } = await plan({ ...spec, local_mode: true });
  assert.deepEqual(
    [env.PLAIN, env.BOTH, env.LOGIN, env.DB_PASSWORD, Object.keys(env.API_TOKEN)],
    ["a$$(b)", "driver", fromSecret("user"), fromSecret("pw"), ["secretKeyRef"]],
  );
  assert.doesNotMatch(JSON.stringify(pod), /hunter2/);
  assert.deepEqual(warnings.map(({ message }) => message.split("lacks ")[1]), [
    "-Dlost",
    "the variable LOST",
    "the executors' volume at /lost",
  ]);
  const usual = await plan(spec);
  assert.deepEqual([usual.env.PLAIN, usual.env.DB_PASSWORD, usual.warnings], [
    undefined,
    undefined,
    [],
  ]);
  await assertRefused(conf({ "spark.master": "local[4]" }), /set local_mode: true/);
});
