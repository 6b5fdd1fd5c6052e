import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import {
  cluster,
  clusterTest,
  createNamespace,
  QUICK_JVM,
  SMALL_REQUESTS,
} from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

const APP = `
import json, sys
from pyspark.sql import SparkSession

columns = [f"reflect('java.lang.System', 'getProperty', '{name}')" for name in sys.argv[1:4]]
row = SparkSession.builder.getOrCreate().range(1).selectExpr(*columns).first()
print("seen", json.dumps([*row, sys.argv[-1]]).encode().hex())
`;

clusterTest("passwords in executors' Java options arrive, and are in no pod spec", async () => {
  await using namespace = await createNamespace();
  const password = `MARKER '"\\ #$(HOME)$$ @a;b=c\n\t%`;
  await namespace.create("secrets", {
    metadata: { name: "jvm" },
    stringData: { options: `${QUICK_JVM} -Dplain=early -Dkept.password="MARKER #'2"\n` },
  });
  using files = folder({
    "app.py": APP,
    "job.yaml": jobData({
      image: cluster.image,
      namespace: namespace.name,
      app_path: "local:///opt/spark/job-files/app.py",
      app_arguments: ["ssl.password", "kept.password", "plain", "--password", password],
      files: ["app.py"],
      executor_instances: { initial: 1 },
      executor_resources: { memory: 512 },
      spark_conf: {
        ...SMALL_REQUESTS,
        "spark.driver.defaultJavaOptions": QUICK_JVM,
        "spark.kubernetes.executor.deleteOnTermination": false,
        "spark.executor.extraJavaOptions": `-Dplain=late -Dssl.password="${
          password.replace(/["\\]/g, "\\$&")
        }"`,
      },
      spark_conf_from_secrets: {
        "spark.executor.defaultJavaOptions": { name: "jvm", key: "options" },
      },
    }),
  });
  const { code, stdout, stderr } = await cli(
    ["job", "submit", files.at("job.yaml"), "--logs", "--kubeconfig", cluster.kubeconfig],
  );
  assert.equal(code, 0, stdout + stderr);
  const seen = new TextDecoder().decode(Uint8Array.fromHex(/^seen (\w+)/m.exec(stdout)![1]));
  assert.deepEqual(JSON.parse(seen), [password, "MARKER #'2", "late", password]);
  const pods = await namespace.list("pods");
  assert.equal(pods.length, 2);
  const logs = await Promise.all(pods.map(({ metadata }) => namespace.log(metadata.name)));
  assert.doesNotMatch(JSON.stringify([pods, logs, await namespace.list("configmaps")]), /MARKER/);
});
