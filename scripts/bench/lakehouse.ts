// The merge of examples/lakehouse, which needs S3A and Iceberg, from the command to its exit.
import { load } from "js-yaml";
import { buildSettings } from "../../tests/support/built-images.ts";
import { SMALL_REQUESTS } from "../../tests/support/cluster.ts";
import { folder } from "../../tests/support/files.ts";
import { createBucket, duckdb, mirrorConf } from "../../tests/support/lake.ts";
import { outputOf, type Program, race, type Sample, tool } from "./measure.ts";
import type { Stage } from "./stage.ts";

const EXAMPLE = "examples/lakehouse";
const DATE = "2027-01-02";
const ROUNDS = 3;

interface Defaults {
  spec: { packages: string[]; spark_conf: Record<string, unknown> };
}

export async function mergeOrders(stage: Stage): Promise<Sample[]> {
  using data = folder({ "spark-events/.keep": "" });
  await using bucket = await createBucket();
  await duckdb(`${EXAMPLE}/sample.sql`, data.path);
  await bucket.upload(data.path);
  const keys = { "access-key": bucket.accessKey, "secret-key": bucket.secretKey };
  await stage.namespace.create("secrets", { metadata: { name: "storage" }, stringData: keys });
  const { spec } = load(Deno.readTextFileSync(`${EXAMPLE}/defaults.yaml`)) as Defaults;
  const conf = { ...SMALL_REQUESTS, ...await mirrorConf(spec.packages) };
  // Each run starts with no table.
  const newTable = (): string =>
    `--conf=spark.sql.catalog.lake.warehouse=s3a://${bucket.name}/${crypto.randomUUID()}`;

  const { image, build } = await buildSettings();
  const job = [
    ...[`${EXAMPLE}/merge.yaml`, ...stage.flags, `--image=${image}`, `--param=date=${DATE}`],
    ...[`--param=bucket=${bucket.name}`, `--param=endpoint=${bucket.endpoint}`],
    `--set=build.repository=${build.repository}`,
    ...Object.entries(conf).map(([key, value]) => `--conf=${key}=${value}`),
  ];
  await outputOf(tool("job", "build", ...job));
  const ours = (): Program => tool("job", "submit", ...job, newTable(), "--wait");

  const peer = await stage.sparkSubmitScript(Deno.readTextFileSync(`${EXAMPLE}/merge.py`), {
    ...Object.fromEntries(Object.entries(spec.spark_conf).map(([key, it]) => [key, String(it)])),
    ...conf,
    "spark.jars.packages": spec.packages.join(","),
    // The untimed first run fills this cache for spark-submit itself. Each driver starts without.
    "spark.jars.ivy": stage.workspace.write("ivy/.keep", "").replace(/\/\.keep$/, ""),
    "spark.hadoop.fs.s3a.endpoint": bucket.endpoint,
    "spark.hadoop.fs.s3a.endpoint.region": "us-east-1",
    "spark.hadoop.fs.s3a.access.key": bucket.accessKey,
    "spark.hadoop.fs.s3a.secret.key": bucket.secretKey,
    "spark.eventLog.enabled": "true",
    "spark.eventLog.dir": `s3a://${bucket.name}/spark-events`,
  });
  const theirs = (): Program => ({
    ...peer,
    args: [
      ...peer.args.slice(0, -1),
      ...newTable().split(/(?<=^--conf)=/),
      ...peer.args.slice(-1),
      ...[`s3a://${bucket.name}`, DATE],
    ],
  });
  const samples = await race(ROUNDS, ours, theirs);
  await stage.checkSparkSubmit();
  return samples;
}
