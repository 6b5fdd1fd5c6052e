import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS } from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

const APP = `
import json, os, socket, sys
from pyspark.sql import SparkSession
import helper

context = SparkSession.builder.getOrCreate().sparkContext
there = context.parallelize([0], 1).map(lambda _: [os.environ[n] for n in ("MIXED", "PLAIN", "COPY")]).first()
print("found", json.dumps([sys.argv[1:], context.getConf().get("spark.app.url"), os.environ["URL"], there]))

host, data = context.parallelize([0], 1).map(helper.inspect).first()
print("on an executor:", host != socket.gethostname(), data)
print("on the driver:", open("/opt/spark/job-files/data.bin", "rb").read().hex())
`;

const HELPER = `
import socket
from pyspark import SparkFiles

def inspect(_):
    return socket.gethostname(), open(SparkFiles.get("data.bin"), "rb").read().hex()
`;

clusterTest(
  "a script gets its files and its variables on the driver and an executor",
  async (t) => {
    await using namespace = await createNamespace();
    await namespace.create("secrets", {
      metadata: { name: "storage" },
      stringData: { BUCKET: "lake", HOME: "/expanded" },
    });
    const value = "'; DROP TABLE t; -- ${params.x} $(HOME) $$\nnext$";
    const url = "x://$(BUCKET)/?password=MARKER";
    using files = folder({
      "app.py": APP,
      "lib/helper.py": HELPER,
      "data.bin": new Uint8Array([0, 255, 13, 10]),
      "job.yaml": jobData({
        image: cluster.image,
        namespace: namespace.name,
        files: ["app.py", "lib/helper.py", "data.bin"],
        app_path: "app.py",
        expand_env: true,
        driver_env_vars_from_secrets: ["storage"],
        app_arguments: ["$(BUCKET)/${params.v}", "${params.v}", "$$(BUCKET)", url],
        executor_instances: { initial: 1 },
        executor_resources: { memory: 512 },
        spark_conf: {
          ...SMALL_PODS,
          "spark.app.url": url,
          "spark.kubernetes.driverEnv.URL": url,
          "spark.executorEnv.MIXED": "$(SPARK_EXECUTOR_ID) ${params.v} $(PLAIN) $(WORD)",
          "spark.executorEnv.WORD": "word",
          "spark.executorEnv.PLAIN": "${params.v}",
          "spark.executorEnv.COPY": "$(BUCKET)",
        },
      }, { params: { v: {} } }),
    });
    const flags = ["--param", `v=${value}`, "--logs", "--kubeconfig", cluster.kubeconfig];
    const { code, stdout, stderr } = await cli(["job", "submit", files.at("job.yaml"), ...flags]);
    assert.equal(code, 0, stdout + stderr);

    await t.step("it imports a second local file, and reads a binary one", () => {
      assert.match(stdout, /^on an executor: True 00ff0d0a$/m);
      assert.match(stdout, /^on the driver: 00ff0d0a$/m);
    });

    await t.step("expand_env expands references, but no param", () => {
      const full = "x://lake/?password=MARKER";
      assert.deepEqual(JSON.parse(/^found (.*)/m.exec(stdout)![1]), [
        [`lake/${value}`, value, "$(BUCKET)", full],
        full,
        full,
        [`1 ${value} ${value} word`, value, "$(BUCKET)"],
      ]);
    });
  },
);
