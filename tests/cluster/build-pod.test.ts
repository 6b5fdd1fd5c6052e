import assert from "node:assert/strict";
import { buildSettings } from "../support/built-images.ts";
import { cli, startCli } from "../support/cli.ts";
import {
  clusterTest,
  createNamespace,
  type Namespace,
  SMALL_PODS,
  until,
} from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";
import { behindLogin, mirrorConf } from "../support/lake.ts";

/** Spark has neither this package nor the one that it depends on, which has the class. */
const PACKAGE = "org.apache.commons:commons-rng-simple:1.6";
const CLASS = "org.apache.commons.rng.core.util.NumberFactory";
const NEEDS = { needs: ["registry", "mirror"] };
const SLOWER = "starting more slowly, without the class-data archive: ";

/** A Secret of a new name also makes the layer new. */
async function mavenSecret(namespace: Namespace, password = "mirror-password") {
  const [url] = Object.values(await mirrorConf([PACKAGE]));
  const name = `maven-${crypto.randomUUID().slice(0, 8)}`;
  const MAVEN_URL = behindLogin(url).replace(/\/\/.*@/, "//");
  const stringData = { MAVEN_URL, MAVEN_USERNAME: "builder", MAVEN_PASSWORD: `${password}\n` };
  await namespace.create("secrets", { metadata: { name }, stringData });
  return name;
}

async function project(spec: object, secret?: string) {
  const { image, build } = await buildSettings();
  const job = { image, build: { ...build, secret }, app_path: null, sql: "SELECT 1", ...spec };
  return folder({ "job.yaml": jobData({ spark_conf: SMALL_PODS, ...job }) });
}

clusterTest(
  "built packages and the class-data archive reach the driver and executors",
  async (t) => {
    await using namespace = await createNamespace();
    const logClasses = "-Xlog:class+load";
    using files = await project({
      packages: [PACKAGE],
      executor_instances: { initial: 1 },
      sql: `SELECT reflect('${CLASS}', 'makeLong', 1, int(id)) AS it FROM range(1, 2)`,
      spark_conf: {
        ...SMALL_PODS,
        "spark.driver.extraJavaOptions": logClasses,
        "spark.executor.extraJavaOptions": logClasses,
        "spark.kubernetes.executor.deleteOnTermination": "false",
      },
    }, await mavenSecret(namespace));
    const job = [files.at("job.yaml"), ...namespace.flags];
    const run = await cli(["job", "submit", ...job, "--wait"]);
    assert.equal(run.code, 0, run.stderr);
    assert.match(run.stderr, /Resolving the packages/);

    const pods = await namespace.list("pods");
    assert.deepEqual(pods.map(({ metadata }) => metadata.labels["spark-role"]).sort(), [
      "driver",
      "executor",
    ]);
    const logs = await Promise.all(pods.map(({ metadata }) => namespace.log(metadata.name)));
    for (const log of logs) {
      assert.ok(log.includes("org.apache.spark.SparkConf source: shared objects file"));
      assert.ok(log.includes(`${CLASS} source: file:/opt/spark/job-jars/`));
      assert.ok(!log.includes(SLOWER));
    }
    assert.ok(logs.join().includes("4294967297"));

    const built = await cli(["job", "build", ...job, "--output=json"]);
    assert.match(built.stdout, /"org\.apache\.commons:commons-rng-core:1\.6"/);

    await t.step("Spark starts without an archive that does not fit, and says why", async () => {
      const script = `
      submit() { /opt/spark/bin/spark-submit --version "$@" 2>&1 | grep -E 'slowly|version 4'; }
      mkdir -p /tmp/own/org /tmp/conf && touch /tmp/own.jar /tmp/conf/core-site.xml
      submit --driver-java-options -XX:-UseCompressedOops
      submit --driver-class-path /tmp/own.jar
      submit --driver-class-path /tmp/own
      SPARK_CONF_DIR=/tmp/conf submit`;
      const { image } = pods[0].spec.containers[0];
      await namespace.create("pods", {
        metadata: { name: "misfit" },
        spec: {
          restartPolicy: "Never",
          containers: [{ name: "main", image, args: ["bash", "-c", script] }],
        },
      });
      await namespace.podIn("misfit", "Succeeded", "Failed");
      const lines = (await namespace.log("misfit")).trim().split("\n");
      const reasons = lines.flatMap((line) => line.split(SLOWER).slice(1));
      assert.equal(lines.length - reasons.length, 4, lines.join("\n"));
      assert.equal(reasons.length, 3, lines.join("\n"));
      assert.match(reasons[0], /UseCompressedOops/);
      assert.equal(reasons[1], "/tmp/own.jar comes before Spark's jars on the class path");
      assert.equal(reasons[2], "/tmp/own/org overrides a part of Spark's jars");
    });
  },
  NEEDS,
);

clusterTest("a build that fails or is interrupted says why, and leaves no pod", async (t) => {
  await using namespace = await createNamespace();
  async function build(spec: object, secret: string) {
    using files = await project({ packages: [PACKAGE], ...spec }, secret);
    const { code, stderr } = await cli(["job", "build", files.at("job.yaml"), ...namespace.flags]);
    assert.equal(code, 1, stderr);
    assert.deepEqual(await namespace.list("pods"), []);
    return stderr;
  }
  async function whileResolving(act: (command: ReturnType<typeof startCli>) => unknown) {
    using files = await project({ packages: [PACKAGE] }, await mavenSecret(namespace));
    const command = startCli(["job", "build", files.at("job.yaml"), ...namespace.flags]);
    await until("the pod resolves", () => command.stderr.text.includes("Resolving"), {
      everyMs: 20,
    });
    await act(command);
    const result = await command.done;
    assert.deepEqual(await namespace.list("pods"), []);
    return result;
  }

  await t.step("a version that does not exist", async () => {
    const stderr = await build({ packages: [`${PACKAGE}9`] }, await mavenSecret(namespace));
    assert.match(stderr, /Cannot resolve the packages:\n.*commons-rng-simple;1\.69: not found/s);
    assert.doesNotMatch(stderr, /mirror-password|\sat org\./);
  });
  await t.step("a wrong password", async () => {
    const stderr = await build({}, await mavenSecret(namespace, "wrong-password"));
    assert.match(stderr, /refused the login/);
    assert.doesNotMatch(stderr, /wrong-password/);
  });
  await t.step("a Secret that does not exist", async () => {
    assert.match(await build({}, "absent"), /cannot start .*secret "absent" not found/);
  });
  await t.step("an interrupt", async () => {
    const { code, stderr } = await whileResolving((command) => command.signal("SIGINT"));
    assert.equal(code, 130, stderr);
  });
  await t.step("a deleted pod", async () => {
    const { stderr } = await whileResolving(() => namespace.delete("pods?gracePeriodSeconds=0"));
    assert.match(stderr, /The build pod was deleted before it had finished/);
  });
}, NEEDS);
