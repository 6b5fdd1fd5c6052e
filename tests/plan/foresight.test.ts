// What validation foresees from a job's own files, and the working jobs that it must leave alone.
import assert from "node:assert/strict";
import { zipSync } from "fflate";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { conf, withDriver } from "../support/plans.ts";

type Files = Record<string, string | Uint8Array>;

async function validate(dir: ReturnType<typeof folder>, spec: object) {
  const job = dir.write("job.yaml", jobData({ app_path: "local:///app/main.py", ...spec }));
  return await cli(["job", "validate", job]);
}

/** The warnings of a valid job that ships these files, and runs `main.py` if that is one. */
async function warnings(spec: object, files: Files = {}): Promise<string> {
  using dir = folder(files);
  const tops = [...new Set(Object.keys(files).map((name) => name.split("/")[0]))];
  const { code, stderr } = await validate(dir, {
    ...tops.length > 0 && { files: tops },
    ..."main.py" in files && { app_path: "main.py" },
    ...spec,
  });
  assert.equal(code, 0, stderr);
  return stderr;
}

const CLAIM = { persistentVolumeClaim: { claimName: "data" } };
const mounting = (source: object, mountPath = "/mnt/data") =>
  withDriver({ volumeMounts: [{ name: "data", mountPath }] }, {
    volumes: [{ name: "data", ...source }],
  });
const onDriver = { driver_pod_template: mounting(CLAIM) };
const onBoth = (ours: object, theirs = ours) => (
  { driver_pod_template: mounting(ours), executor_pod_template: mounting(theirs) }
);

Deno.test("a place that tasks write to must be one that all pods share", async () => {
  const checkpoint = conf({ "spark.sql.streaming.checkpointLocation": "file:///mnt/data/a" });
  assert.match(
    await warnings({ ...checkpoint, ...onDriver }),
    /checkpointLocation.*\/mnt\/data, which only the driver mounts.*state.*object store/,
  );
  const claim = "K.executor.volumes.persistentVolumeClaim.data.";
  const byConf = conf({
    [`${claim}mount.path`]: "/mnt/data",
    [`${claim}options.claimName`]: "data",
  });
  for (
    const [spec, expected] of [
      [checkpoint, /each pod's own disk/],
      [{ ...checkpoint, executor_pod_template: mounting(CLAIM) }, /only executors mount/],
      [{ ...checkpoint, ...onBoth({ emptyDir: {} }) }, /separate volumes/],
      [{ ...checkpoint, ...onBoth(CLAIM, { persistentVolumeClaim: { claimName: "b" } }) }, /separ/],
      [conf({ "spark.sql.warehouse.dir": "/tmp/tables" }), /warehouse.dir.*rows of tables/],
      [conf({ "spark.sql.catalog.lake.warehouse": "file:/tmp/lake" }), /rows of tables/],
      [{ app_arguments: ["--output", "/tmp/report"] }, /app_arguments\[1\].*output/],
      [{ app_arguments: ["--checkpoint-dir=/mnt/data/a"], ...onDriver }, /only the driver/],
      [{ app_arguments: ["file:///mnt/data/in.csv"], ...onDriver }, /only the driver/],
      [
        { app_path: undefined, sql: "SELECT 1;\nINSERT OVERWRITE DIRECTORY '/tmp/a' SELECT 1" },
        /line 2.*own disk/,
      ],
    ] as const
  ) assert.match(await warnings(spec), expected);
  for (
    const fine of [
      { ...checkpoint, ...onBoth(CLAIM) },
      { ...checkpoint, ...onBoth({ nfs: { server: "files", path: "/" } }) },
      { ...onDriver, spark_conf: { ...checkpoint.spark_conf, ...byConf.spark_conf } },
      { ...checkpoint, local_mode: true },
      { ...checkpoint, executor_pod_template_path: "/opt/executor.yaml" },
      conf({ "spark.sql.warehouse.dir": "s3a://lake/tables" }),
      conf({ "spark.sql.warehouse.dir": "/tables", "spark.hadoop.fs.defaultFS": "hdfs://name" }),
      { app_arguments: ["--config", "/mnt/data/a.yaml", "file:///opt/in.csv"], ...onDriver },
      { app_path: undefined, sql: "-- INSERT OVERWRITE DIRECTORY '/a'\nFROM csv.`/opt/in.csv`" },
    ]
  ) assert.equal(await warnings(fine), "");
});

Deno.test("the paths that a shipped script gives to Spark are checked too", async () => {
  const script = (code: string, spec = {}) => warnings(spec, { "main.py": `import os\n${code}\n` });
  assert.match(
    await script('rows.coalesce(1).write.mode("overwrite").csv("/tmp/report")'),
    /app_path: in main.py:2, .*own disk.*output/,
  );
  assert.match(
    await script("(rows.writeStream\n  .option('checkpointLocation', '/mnt/data/a')\n  .start())"),
    /main.py:3.*state/,
  );
  assert.match(await script('rdd.saveAsTextFile(f"file:///tmp/{day}")'), /own disk/);
  assert.match(await script('spark.read.csv("/opt/spark/job-files/a.csv")'), /a shipped file/);
  assert.match(await script('spark.read.json("/mnt/data/a")', onDriver), /only the driver/);
  for (
    const fine of [
      '# rows.write.csv("/tmp/report")',
      '"""\nrows.write.csv("/tmp/report")\n"""',
      'rows.write.parquet("s3a://lake/a")',
      'spark.read.csv("/opt/data/in.csv")',
      'log.write("done")\nnumpy.save("/tmp/a")\nrows.toPandas().to_csv("/tmp/a.csv")',
    ]
  ) assert.equal(await script(fine), "");
  assert.equal(await script('rows.write.csv("/mnt/data/a")', onBoth(CLAIM)), "");
});

Deno.test("a jar or a file that only the driver has is named", async () => {
  const jar = "/opt/spark/job-files/lib/udf.jar";
  const onPath = (path: string, more = {}) =>
    conf({ "spark.driver.extraClassPath": path, ...more });
  assert.match(
    await warnings(onPath(jar), { "lib/udf.jar": "" }),
    /udf.jar is on the driver's class path only.*spark.jars, or at the top of files/,
  );
  assert.match(await warnings(onPath("/etc/conf:/opt/jdbc/*")), /jdbc\/\* is.*executor.extraClass/);
  assert.match(
    await warnings(onPath(jar, { "spark.executor.extraClassPath": jar }), { "lib/udf.jar": "" }),
    /executor.extraClassPath.*job-files, which only the driver has/,
  );
  for (
    const spec of [
      conf({ "spark.jars": "local:///mnt/data/udf.jar" }),
      conf({ "spark.hadoop.google.cloud.auth.service.account.json.keyfile": "/mnt/data/a.json" }),
      conf({ "spark.executor.extraJavaOptions": "-Dlog4j.configurationFile=file:///mnt/data/a" }),
      { app_path: "local:///mnt/data/etl.jar", class_name: "Etl" },
    ]
  ) {
    assert.match(await warnings({ ...spec, ...onDriver }), /only the driver mounts/);
    assert.equal(await warnings({ ...spec, ...onBoth(CLAIM) }), "");
    assert.equal(await warnings(spec), "");
  }
  assert.equal(await warnings(onPath("/opt/spark/job-files/udf.jar"), { "udf.jar": "" }), "");
  assert.equal(await warnings(onPath(jar, { "spark.jars": jar }), { "lib/udf.jar": "" }), "");
  for (
    const fine of [
      onPath("/etc/hadoop/conf:/opt/spark/jars/a.jar"),
      onPath("/opt/a.jar", { "spark.executor.extraClassPath": "/opt/a.jar" }),
      { ...onPath("/opt/a.jar"), local_mode: true },
    ]
  ) assert.equal(await warnings(fine), "");
});

Deno.test("a variable that tasks read and only the driver has is named", async () => {
  const provider = "com.amazonaws.auth.EnvironmentVariableCredentialsProvider";
  const cases: [string, Record<string, string>, string?][] = [
    ["STORE", { "spark.hadoop.fs.s3a.endpoint": "${env.STORE}" }],
    ["AWS_ACCESS_KEY_ID", { "spark.hadoop.fs.s3a.aws.credentials.provider": provider }],
    ["AWS_REGION", { "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.aws.s3.S3FileIO" }],
    ["RATE", {}, 'rdd.map(lambda n: n * int(os.environ["RATE"]))'],
    ["RATE", {}, '@F.udf("int")\ndef scale(n):\n    n += 1\n\n    return os.environ["RATE"]\n'],
    ["RATE", {}, "def scale(n):\r\n    return os.environ['RATE']\r\nrdd.map(scale)"],
  ];
  for (const [name, entries, code = ""] of cases) {
    const given = (...roles: string[]) => {
      const refs = roles.map((role) => [`K.${role}.secretKeyRef.${name}`, "settings:value"]);
      return warnings(conf({ ...entries, ...Object.fromEntries(refs) }), { "main.py": code });
    };
    assert.match(await given("driver"), new RegExp(`${name}, which only the driver has`));
    assert.equal(await given("driver", "executor"), "");
    assert.equal(await given(), "");
  }
  const inDriver = 'def scale(n):\n    return n\nrate = os.environ["RATE"]\nrdd.map(scale)';
  const driverOnly = conf({
    "K.driverEnv.RATE": "2",
    "K.driver.secretKeyRef.AWS_ACCESS_KEY_ID": "aws:id",
  });
  assert.equal(await warnings(driverOnly, { "main.py": inDriver }), "");
});

Deno.test("a shipped module that hides one that PySpark needs is named", async () => {
  const backport = zipSync({ "enum/__init__.py": new Uint8Array() });
  for (
    const [files, expected, spec = {}] of [
      [{ "pyspark.py": "" }, /pyspark.py hides the package pyspark.*rename/, {
        app_path: "pyspark.py",
      }],
      [{ "main.py": "", "py4j/__init__.py": "" }, /hides the package py4j/],
      [{ "main.py": "", "random.py": "" }, /hides the standard module random/],
      [{ "etl/run.py": "", "etl/types.py": "" }, /etl\/types.py hides/, { app_path: "etl/run.py" }],
      [{ "deps.zip": backport }, /enum\/__init__.py in deps.zip hides/],
    ] as [Files, RegExp, object?][]
  ) assert.match(await warnings(spec, files), expected);
  for (
    const fine of [
      { "main.py": "", "etl/types.py": "", "json/a.json": "", "time.py": "", "pyspark_job.py": "" },
      { "py4j/__init__.py": "", "py4j/java_gateway.py": "" },
      { "deps.zip": "no zip file" },
    ] as Files[]
  ) assert.equal(await warnings({}, fine), "");
  assert.equal(await warnings({ app_path: "local:///app/etl" }, { "random.py": "" }), "");
});

/** An archive from the system's tar, of empty files and of links. */
function packed(entries: Record<string, string | null>, ...flags: string[]): Uint8Array {
  using dir = folder();
  for (const [name, target] of Object.entries(entries)) {
    const path = dir.write(name, "");
    if (target === null) continue;
    Deno.removeSync(path);
    Deno.symlinkSync(target, path);
  }
  const args = [...flags, "-czf", "-", "-C", dir.path, "."];
  const { success, stdout } = new Deno.Command("tar", { args }).outputSync();
  assert.ok(success);
  return stdout;
}

Deno.test("the interpreter in a shipped environment must be there", async () => {
  const python = "./env/bin/python";
  const check = (archive: Uint8Array, entries: object = { "spark.pyspark.python": python }) =>
    warnings(conf({ "spark.archives": "env.tgz#env", ...entries }), { "env.tgz": archive });
  const laptop = packed({ "bin/python": "python3", "bin/python3": "/Users/a/.pyenv/bin/python3" });
  assert.match(await check(laptop), /archive env.tgz.*link to "\/Users\/a.*inside the job's image/);
  assert.match(await check(laptop, { "K.driverEnv.PYSPARK_PYTHON": python }), /link to/);
  const far = `/home/${"a".repeat(120)}/python`;
  for (const flags of [[], ["--format=pax"]]) {
    assert.ok((await check(packed({ "bin/python": far }, ...flags))).includes(`"${far}"`));
  }
  assert.match(await check(packed({ "bin/python": "python3" })), /"bin\/python3", which the arch/);
  assert.match(await check(packed({ "bin/python": "python" })), /loop of links/);
  assert.match(await check(packed({ "lib/a.py": null })), /has no bin\/python; pack/);
  assert.match(await check(packed({ "venv/bin/python": null })), /it has "venv\/bin\/python"/);
  assert.match(
    await check(laptop, { "spark.pyspark.python": "venv/bin/python" }),
    /put env.tgz#venv in spark.archives/,
  );
  for (
    const fine of [
      packed({ "bin/python": "/usr/bin/python3" }),
      packed({ "bin/python": "python3.12", "bin/python3.12": null }),
      packed({ "bin": "real", "real/python": null }),
      laptop.slice(0, 60),
    ]
  ) assert.equal(await check(fine), "");
  assert.equal(await check(laptop, { "spark.pyspark.python": "/usr/bin/python3" }), "");
});

Deno.test("a main file that the pod is unlikely to have is named", async () => {
  using dir = folder({ "main.py": "", "src/report.py": "" });
  const files = ["main.py"];
  const said = async (app_path: string, spec: object = { files }) => {
    const { code, stderr } = await validate(dir, { app_path, ...spec });
    assert.equal(code, 0, stderr);
    return stderr;
  };
  for (
    const slip of [
      "mian.py",
      "./Main.py",
      "jobs/main.py",
      "local:///opt/spark/jobfiles/main.py",
      "local:///opt/spark/work-dir/mian.py",
    ]
  ) assert.match(await said(slip), /not one of the shipped files.*did you mean "main.py"/, slip);
  for (const path of [dir.at("main.py"), `file://${dir.at("main.py")}`, "/Users/a/main.py"]) {
    assert.match(await said(path), /your own machine.*write main.py/, path);
  }
  for (const path of ["src/report.py", "~/etl.py", "C:\\etl\\a.py", "/home/a/etl.py"]) {
    assert.match(await said(path, {}), /your own machine.*name it in files/, path);
  }
  for (
    const fine of [
      "main.py",
      "/app/main.py",
      "/opt/spark/job-files/./main.py",
      "local:///opt/spark/work-dir/main.py",
      "/home/spark/etl.py",
      `local://${dir.at("main.py")}`,
      "s3a://code/mian.py",
    ]
  ) assert.equal(await said(fine), "", fine);
  for (const spec of [{}, { files }, { build: { repository: "registry.example/jobs" } }]) {
    assert.match(await said("inside.py", spec), /is not shipped, so the image must have it/);
  }
  for (
    const spec of [
      { driver_pod_template: mounting(CLAIM, "/opt/spark/work-dir") },
      conf({ "spark.files": "https://example.com/inside.py" }),
    ]
  ) assert.doesNotMatch(await said("inside.py", spec), /is not shipped/);
  assert.equal(await said("/home/a/etl.py", { driver_pod_template: mounting(CLAIM, "/home") }), "");
  for (const spec of [{}, { driver_pod_template: mounting(CLAIM, "/opt") }]) {
    const app_path = "/opt/spark/job-files/mian.py";
    assert.match((await validate(dir, { files, app_path, ...spec })).stderr, /error: .*"main.py"/);
  }
});

Deno.test("a near miss of any key of Spark 3.5 or 4.1 is named, and others' keys are not", async () => {
  for (
    const [key, meant] of [
      ["sql.shufle.partitions", "sql.shuffle.partitions"],
      ["shuffle.partitions", "sql.shuffle.partitions"],
      ["sql.session.timezone", "sql.session.timeZone"],
      ["sql.sources.partition_overwrite_mode", "sql.sources.partitionOverwriteMode"],
      ["sql.adaptive.coalescePartitions", "sql.adaptive.coalescePartitions.enabled"],
      ["sql.adaptve.skewJon.enabled", "sql.adaptive.skewJoin.enabled"],
      ["speculation.enabled", "speculation"],
      ["serialiser", "serializer"],
      ["ui.prot", "ui.port"],
      ["executor.mem", "executor.memory"],
      ["shuffle.io.maxRetires", "shuffle.io.maxRetries"],
      ["sql.scripting.enable", "sql.scripting.enabled"],
      ["mesos.corase", "mesos.coarse"],
      ["hadop.fs.s3a.endpoint", "hadoop.fs.s3a.endpoint"],
      ["sql.catalogs.lake.type", "sql.catalog.lake.type"],
    ]
  ) {
    const said = await warnings(conf({ [`spark.${key}`]: "1" }));
    assert.ok(said.includes(`did you mean "spark.${meant}"?`), `${key}: ${said}`);
  }
  const others = `sql.catalog.lake sql.catalog.spark_catalog.type sql.iceberg.check-ordering
    databricks.delta.optimizeWrite.enabled delta.logStore.class rapids.sql.enabled hoodie.table.name
    hadoop.fs.s3a.committer.name hadoop.fs.s3.committer.name sql.dynamicPartitionPruning.enabled
    ssl.ui.enabled task.resource.gpu.discoveryScript shuffle.io.retryWait myapp.name app.env
    ai.enabled etl.enabled`.split(/\s+/);
  assert.equal(await warnings(conf(Object.fromEntries(others.map((k) => [`spark.${k}`, 1])))), "");
});

Deno.test("a package that is imported without the folder that it is shipped in is named", async () => {
  const shop = { "src/shop/__init__.py": "" };
  for (
    const code of ["import shop", "import os, shop.cart as c\r\n", "  from shop.cart import a"]
  ) {
    assert.match(
      await warnings({}, { "main.py": code, ...shop }),
      /main.py imports shop, which is shipped as src.shop.* src\/\* or src\/shop in place of src/,
    );
  }
  assert.match(await warnings({}, { "main.py": "import a", "lib/a.py": "" }), /or lib\/a.py in/);
  for (
    const [files, spec = {}] of [
      [{ "main.py": "from src import shop\n# import shop", ...shop }],
      [{ "main.py": "sys.path.append('src')\nimport shop", ...shop }],
      [{ "main.py": "import shop", "shop.py": "", ...shop }],
      [{ "main.py": "import shop", ...shop }, { files: ["main.py", "src/*"] }],
      [{ "main.py": "import shop", ...shop }, { env: { PYTHONPATH: "src" } }],
      [{ "src/run.py": "import shop", ...shop }, { app_path: "src/run.py" }],
      [{ "main.py": "import kafka, json", "jobs/kafka.py": "", "jobs/json/a.py": "" }],
    ] as [Files, object?][]
  ) assert.equal(await warnings(spec, files), "");
});
