// What the driver has that cluster mode would give it, and how it ends.
import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS } from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

const SHIPPED = "local:///opt/spark/job-files/";

function tool(cwd: string, command: string, ...args: string[]) {
  const { success, stderr } = new Deno.Command(command, { args, cwd }).outputSync();
  assert(success, new TextDecoder().decode(stderr));
}

async function submit(file: string) {
  await using ns = await createNamespace();
  const { code, stdout, stderr } = await cli([
    "job",
    "submit",
    file,
    "--logs",
    "--timeout=300",
    ...ns.flags,
  ]);
  return { code, log: stdout + stderr };
}

function job({ spark_conf = {}, ...spec }: Record<string, object | string>) {
  return jobData({
    image: cluster.image,
    app_path: `${SHIPPED}main.py`,
    executor_instances: { initial: 1 },
    executor_resources: { memory: 512 },
    spark_conf: { ...SMALL_PODS, "spark.log.level": "WARN", ...spark_conf as object },
    ...spec,
  });
}

const reader = (expression: string) => `
from pyspark import SparkContext, SparkFiles

def read(_=None):
    import helper, wheeled
    return " ".join([helper.WORD, wheeled.WORD, open(SparkFiles.get("app.conf")).read(), ${expression}])

context = SparkContext()
print("driver:", read())
print("executor:", context.parallelize([0], 1).map(read).first())
`;

function pythonFiles(expression: string) {
  const dir = folder({
    "main.py": reader(expression),
    "helper.py": "WORD = 'module'",
    "wheeled.py": "WORD = 'wheel'",
    "app.conf": "conf",
    "x.txt": "packed",
  });
  tool(dir.path, "python3", "-m", "zipfile", "-c", "w-1-py3-none-any.whl", "wheeled.py");
  tool(dir.path, "tar", "czf", "env.tar.gz", "x.txt");
  return dir;
}

clusterTest(
  "an imported command's files, wheel and archive reach both working directories",
  async () => {
    using dir = pythonFiles(`open("app.conf").read(), open("env/x.txt").read()`);
    const conf = {
      ...SMALL_PODS,
      "spark.kubernetes.container.image": cluster.image,
      "spark.kubernetes.authenticate.driver.serviceAccountName": "spark",
    };
    const imported = await cli([
      ...[
        "job",
        "import",
        "--",
        "--master=k8s://example",
        "--deploy-mode=cluster",
        "--num-executors=1",
      ],
      ...Object.entries(conf).map((entry) => `--conf=${entry.join("=")}`),
      `--py-files=${dir.at("helper.py")},${dir.at("w-1-py3-none-any.whl")}`,
      `--files=${dir.at("app.conf")}`,
      `--archives=${dir.at("env.tar.gz")}#env`,
      dir.at("main.py"),
    ]);
    // The draft's paths start at this folder.
    const draft = imported.stdout.replace(/^( +- "?)(?=\.\.\/)/gm, `$1${Deno.cwd()}/`);
    const { code, log } = await submit(dir.write("job.yaml", draft));
    assert.equal(code, 0, log);
    assert.match(log, /^driver: module wheel conf conf packed\n/m);
    assert.match(log, /^executor: module wheel conf conf packed\n/m);
  },
);

const UNWRITABLE = {
  "a read-only root": {
    containers: [{
      name: "driver",
      securityContext: { readOnlyRootFilesystem: true },
      volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
    }],
    volumes: [{ name: "tmp", emptyDir: {} }],
  },
  "a working directory of root's": { containers: [{ name: "driver", workingDir: "/opt" }] },
};

for (const [name, spec] of Object.entries(UNWRITABLE)) {
  clusterTest(`shipped files reach a driver with ${name}`, async () => {
    using dir = pythonFiles(`open("app.conf").read()`);
    const files = ["main.py", "helper.py", "app.conf", "w-1-py3-none-any.whl"];
    const spark_conf = { "spark.files": `${SHIPPED}app.conf` };
    const { code, log } = await submit(
      dir.write("job.yaml", job({ files, spark_conf, driver_pod_template: { spec } })),
    );
    assert.equal(code, 0, log);
    assert.match(log, /^driver: module wheel conf conf\n[^]*^executor: module wheel conf conf\n/m);
  });
}

const DOUBLER = `
public class Doubler {
  public static void main(String[] args) throws Exception {
    var context = new org.apache.spark.api.java.JavaSparkContext();
    System.out.println("doubled " + context.parallelize(java.util.List.of(21), 1).map(n -> n * 2).first());
    for (String file : args) System.out.println(java.nio.file.Files.readString(java.nio.file.Path.of(file)));
  }
}`;

for (const others of [[], ["app.conf"]]) {
  clusterTest(
    `a shipped main jar runs on executors, beside ${others.length} other files`,
    async () => {
      using dir = folder({ "Doubler.java": DOUBLER, "app.conf": "from the working directory" });
      const javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-cp"];
      const jars = [...Deno.readDirSync(`${cluster.sparkHome}/jars`)].map(({ name }) =>
        `${cluster.sparkHome}/jars/${name}`
      );
      tool(dir.path, "java", ...javac, jars.join(":"), "Doubler.java");
      tool(dir.path, "python3", "-m", "zipfile", "-c", "app.jar", "Doubler.class");
      const spec = {
        app_path: `${SHIPPED}app.jar`,
        class_name: "Doubler",
        files: ["app.jar", ...others],
        app_arguments: others,
      };
      const { code, log } = await submit(dir.write("job.yaml", job(spec)));
      assert.equal(code, 0, log);
      assert.match(
        log,
        others.length ? /^doubled 42\nfrom the working directory$/m : /^doubled 42$/m,
      );
    },
    { needs: ["sparkHome"] },
  );
}

const LOCAL = { "spark.kubernetes.driver.master": "local[1]" };

clusterTest(
  "a JVM thread that Python left behind ends with it, and none of its work does",
  async () => {
    using dir = folder({
      "job.yaml": job({ files: ["main.py"], spark_conf: LOCAL }),
      "main.py": `
import sys, threading, time
from pyspark import SparkContext

context = SparkContext()
context._jvm.java.util.concurrent.Executors.newFixedThreadPool(1).prestartAllCoreThreads()
context.stop()
threading.Thread(target=lambda: (time.sleep(5), print("after the stop"))).start()
sys.exit(7)
`,
    });
    const { code, log } = await submit(dir.at("job.yaml"));
    assert.equal(code, 3, log);
    assert.match(log, /^after the stop$[^]*code 7/m);
  },
);

clusterTest(
  "Spark ends a stream that Python does not await, even with no forced exit",
  async () => {
    const spark_conf = { ...LOCAL, "spark.submit.callSystemExitOnMainExit": false };
    using dir = folder({
      "job.yaml": job({ files: ["main.py"], spark_conf }),
      "main.py": `
from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().readStream.format("rate").load().writeStream.format("noop").start()
`,
    });
    const { code, log } = await submit(dir.at("job.yaml"));
    assert.equal(code, 0, log);
  },
);
