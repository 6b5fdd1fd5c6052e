import assert from "node:assert/strict";
import { load } from "js-yaml";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS } from "../support/cluster.ts";
import { folder } from "../support/files.ts";
import { createBucket, duckdb, mirrorConf } from "../support/lake.ts";

const EXAMPLE = "examples/lakehouse";

clusterTest("the lakehouse example merges into a table on S3, and DuckDB agrees", async () => {
  using data = folder({ "spark-events/.keep": "" });
  using results = folder();
  await using bucket = await createBucket();
  await using namespace = await createNamespace();
  const { packages } = load(Deno.readTextFileSync(`${EXAMPLE}/defaults.yaml`)).spec;
  const conf = { ...SMALL_PODS, ...await mirrorConf(packages) };
  await duckdb(`${EXAMPLE}/sample.sql`, data.path);
  await bucket.upload(data.path);
  await namespace.create("secrets", {
    metadata: { name: "storage" },
    stringData: { "access-key": bucket.accessKey, "secret-key": bucket.secretKey },
  });

  async function submit(job: string, ...flags: string[]): Promise<string> {
    const { code, stdout, stderr } = await cli([
      ...["job", "submit", `${EXAMPLE}/${job}`, "--logs", ...flags],
      ...["--param", `bucket=${bucket.name}`, "--param", `endpoint=${bucket.endpoint}`],
      ...["--image", cluster.image, ...namespace.flags],
      ...Object.entries(conf).map(([key, value]) => `--conf=${key}=${value}`),
    ]);
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  }

  const log = await submit("merge.yaml", "--param", "date=2027-01-02");
  assert.match(log, /^The table has 300000 orders$/m);
  const workers = [...log.matchAll(/Finished task .* \(executor (\d+)\)/g)].map(([, id]) => id);
  assert.deepEqual(new Set(workers), new Set(["1", "2"]));

  await submit("revenue.yaml", "--result-file", results.at("revenue.csv"));
  const expected = await duckdb(`${EXAMPLE}/check.sql`, data.path);
  assert.equal(expected.trim().split("\n").length, 16);
  assert.equal(Deno.readTextFileSync(results.at("revenue.csv")), expected);

  await bucket.download("spark-events", results.at("events"));
  const report = await cli(["app", "report", "--event-log", results.at("events"), "--output=json"]);
  assert.equal(report.code, 0, report.stderr);
  assert.equal(report.json().totals.tasks, workers.length);

  const seen = log + JSON.stringify(await namespace.list("pods"));
  assert.ok(!seen.includes(bucket.accessKey) && !seen.includes(bucket.secretKey));
}, { needs: ["s3", "mirror"] });
