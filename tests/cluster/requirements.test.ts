// The build pod installs real wheels from an index that asks for a login.
import assert from "node:assert/strict";
import { buildSettings } from "../support/built-images.ts";
import { cli } from "../support/cli.ts";
import { clusterTest, createNamespace, SMALL_PODS } from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";
import { behindLogin, mirrorIndex } from "../support/lake.ts";

const LOCKED = [
  "python-dateutil==2.9.0.post0",
  "six==1.17.0",
  "tabulate==0.9.0",
  "wcwidth==0.2.13",
  "zipp==3.21.0",
];

const LOOK = `
python3 -c 'import tabulate; print(tabulate.__file__)'
ls /opt/spark/job-python/__pycache__/six.*
echo 'a b' | /usr/local/bin/tabulate --format=tsv
grep -rl mirror-password /opt/spark/job-python /usr/local; env | grep mirror-password`;

clusterTest("the build pod installs requirements, or says why it cannot", async (t) => {
  await using namespace = await createNamespace();
  const index = await mirrorIndex(["delta-spark==4.0.1", "importlib-metadata", ...LOCKED]);
  async function build(requirements: string | string[], login?: string) {
    // A Secret of a new name also makes the layer new.
    const secret = `index-${crypto.randomUUID().slice(0, 8)}`;
    const stringData = {
      PIP_INDEX_URL: behindLogin(index, login),
      PIP_TRUSTED_HOST: new URL(index).host,
    };
    await namespace.create("secrets", { metadata: { name: secret }, stringData });
    const { image, build } = await buildSettings();
    const spec = { image, build: { ...build, secret }, requirements, spark_conf: SMALL_PODS };
    using files = folder({ "job.yaml": jobData(spec) });
    const result = await cli([
      "job",
      "build",
      files.at("job.yaml"),
      "--versions",
      ...namespace.flags,
    ]);
    assert.doesNotMatch(result.stdout + result.stderr, /\w-password/);
    return result;
  }

  await t.step("a uv.lock", async () => {
    const { code, stdout, stderr } = await build(
      Deno.realPathSync("tests/job/uv-project/pyproject.toml"),
    );
    assert.equal(code, 0, stderr);
    assert.deepEqual(stdout.match(/\S+==\S+/g), LOCKED);
    const [image] = stdout.match(/\S+@sha256:\w+/)!;
    await namespace.create("pods", {
      metadata: { name: "look" },
      spec: {
        restartPolicy: "Never",
        containers: [{ name: "main", image, args: ["bash", "-c", LOOK] }],
      },
    });
    await namespace.podIn("look", "Succeeded", "Failed");
    assert.match(
      await namespace.log("look"),
      /^\/opt\/spark\/job-python\/tabulate\/.*\n.*\.pyc\na\tb\n$/,
    );
  });
  await t.step("a package that needs PySpark", async () => {
    const { code, stdout, stderr } = await build(["delta-spark"]);
    assert.equal(code, 0, stderr);
    assert.match(stdout, /delta-spark==4\.0\.1/);
    assert.doesNotMatch(stdout, /pyspark==|py4j==/);
  });
  await t.step("a version that does not exist", async () => {
    const { stderr } = await build(["six==99"]);
    assert.match(stderr, /no such package or version.*six==99 \(from versions: 1\.17\.0\)/s);
  });
  await t.step("a wrong password", async () => {
    const { stderr } = await build(["six"], "builder:wrong-password");
    assert.match(stderr, /The index refused the login.*401/s);
  });
}, { needs: ["registry", "mirror"] });
