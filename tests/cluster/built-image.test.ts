// A project that is too large for a ConfigMap runs from an image that the submit builds.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { zipSync } from "fflate";
import { buildSettings } from "../support/built-images.ts";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS } from "../support/cluster.ts";
import { FakeRegistry } from "../support/fake-registry.ts";
import { folder, jobData } from "../support/files.ts";
import { mirrorIndex, outputOf } from "../support/lake.ts";

const WHEELS = ["numpy", "pandas", "pyarrow"];

const bytes = (text: string) => new TextEncoder().encode(text);

const LOOK = `
import pathlib
from pyspark import SparkFiles
import helper, in_wheel, in_zip

def look():
    places = lambda name: {pathlib.Path(it).read_text() for it in (name, SparkFiles.get(name))}
    (rates,), (unpacked,), (inside,) = map(places, ("rates.csv", "tools/tool.txt", "acme/inside.txt"))
    return f"{helper.NAME} {in_wheel.NAME} {in_zip.NAME} {len(rates)} {unpacked} {inside}"
`;
const FOUND = "module wheel zip 5000000 unpacked inside";

const MAIN = `
import socket
import numpy, pandas
from pyspark import BarrierTaskContext
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf
from acme.places import look

spark = SparkSession.builder.getOrCreate()
context = spark.sparkContext
print("driver:", look())

def on_executor(frames):
    BarrierTaskContext.get().barrier()
    yield pandas.DataFrame({"host": [socket.gethostname()], "found": [look()]})

# The two tasks of a barrier stage run at once, and so on two executors.
found = dict(spark.range(0, 2, 1, 2).mapInPandas(on_executor, "host string, found string", barrier=True).collect())
print("executors:", len(found), *set(found.values()))
root = pandas_udf(lambda squares: numpy.sqrt(squares), "double")
print("roots:", [row[0] for row in spark.range(0, 2, 1, 2).selectExpr("9 + 7 * id AS n").select(root("n")).collect()])
spark.udf.registerJavaFunction("twice", "Assembly", "long")
print("from the jar:", spark.range(21, 22).selectExpr("twice(id)").first()[0])
scala = context._jsc.sc()
sent = [it.mkString(" ") for it in (scala.listFiles(), scala.listJars(), scala.listArchives())]
print("sent by the driver:", " ".join(sent).count("spark://"))
`;

const ASSEMBLY = `
import java.nio.file.*;
import org.apache.spark.SparkFiles;

public class Assembly implements org.apache.spark.sql.api.java.UDF1<Long, Long> {
  public Long call(Long n) { return 2 * n; }

  static String look() throws Exception {
    var resource = Assembly.class.getResourceAsStream("/rates.csv").readAllBytes().length;
    return Files.size(Path.of("rates.csv")) + " " + Files.size(Path.of(SparkFiles.get("rates.csv")))
      + " " + resource + " " + Assembly.class.getResourceAsStream("/ballast").readAllBytes().length;
  }

  public static void main(String[] args) throws Exception {
    var context = new org.apache.spark.api.java.JavaSparkContext();
    System.out.println("driver: " + look());
    System.out.println("executor: " + context.parallelize(java.util.List.of(0), 1).map(n -> look()).first());
    System.out.println("sent by the driver: " + context.sc().listJars().mkString().contains("spark://"));
  }
}`;

const READ_ONLY = {
  spec: { containers: [{ name: "spark", securityContext: { readOnlyRootFilesystem: true } }] },
};

async function project() {
  const dir = folder({
    "main.py": MAIN,
    "alone.py": MAIN.split("def on_executor")[0] +
      'print("task:", context.parallelize([0], 1).map(lambda _: look()).first())',
    "helper.py": 'NAME = "module"',
    "src/acme/__init__.py": "",
    "src/acme/places.py": LOOK,
    "src/acme/inside.txt": "inside",
    "data/rates.csv": "1,2,3,4,5\n".repeat(500_000),
    "lib.zip": zipSync({ "in_zip.py": bytes('NAME = "zip"') }),
    "in_wheel-1-py3-none-any.whl": zipSync({ "in_wheel.py": bytes('NAME = "wheel"') }),
    "tools.zip": zipSync({ "tool.txt": bytes("unpacked") }),
    "Assembly.java": ASSEMBLY,
  });
  const jars = [...Deno.readDirSync(`${cluster.sparkHome}/jars`)]
    .map(({ name }) => `${cluster.sparkHome}/jars/${name}`);
  const javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-cp"];
  await outputOf("java", [...javac, jars.join(":"), "Assembly.java"], dir.path);
  const jar = zipSync({
    "META-INF/MANIFEST.MF": bytes("Manifest-Version: 1.0\nMain-Class: Assembly\n"),
    "Assembly.class": Deno.readFileSync(dir.at("Assembly.class")),
    ballast: randomBytes(40_000_000),
  }, { level: 0 });
  dir.write("target/assembly.jar", jar);
  return dir;
}

clusterTest("a project runs from an image that its submit builds", async (t) => {
  await using ns = await createNamespace();
  using dir = await project();
  const index = new URL(await mirrorIndex(WHEELS));
  const options = [`--index-url ${index}`, `--trusted-host ${index.host}`];
  const spec = {
    ...await buildSettings(),
    files: ["*.py", "*.zip", "*.whl", "src/acme", "data/rates.csv", "target/assembly.jar"],
    requirements: dir.write("requirements.txt", [...options, ...WHEELS].join("\n")),
    executor_resources: { memory: 512 },
    spark_conf: { ...SMALL_PODS, "spark.archives": "tools.zip#tools" },
  };
  async function submit(name: string, changes: object) {
    const file = dir.write("job.yaml", jobData({ ...spec, ...changes }, {}, name));
    const { code, stdout, stderr } = await cli(["job", "submit", file, "--logs", ...ns.flags]);
    assert.equal(code, 0, stdout + stderr);
    const [driver] = await ns.list("pods", `spark-role=driver,spark-app-name=${name}`);
    return { lines: stdout.split("\n"), stdout, stderr, driver };
  }
  const has = ({ lines, stdout }: { lines: string[]; stdout: string }, ...wanted: string[]) =>
    assert.deepEqual(wanted.filter((line) => !lines.includes(line)), [], stdout);

  let image = "";
  await t.step("its Python finds every file on the driver and two executors", async () => {
    const run = await submit("python", { app_path: "main.py" });
    has(
      run,
      `driver: ${FOUND}`,
      `executors: 2 ${FOUND}`,
      "roots: [3.0, 4.0]",
      "from the jar: 42",
      "sent by the driver: 0",
    );
    const { containers: [container], nodeSelector } = run.driver.spec;
    assert.match(image = container.image, /\/built@sha256:[0-9a-f]{64}$/);
    assert.ok(nodeSelector["kubernetes.io/arch"]);
  });

  await t.step("its assembly jar is the application, under a read-only root", async () => {
    const run = await submit("java", {
      app_path: "target/assembly.jar",
      executor_instances: { initial: 1 },
      driver_pod_template: READ_ONLY,
      executor_pod_template: READ_ONLY,
    });
    const sizes = "5000000 5000000 5000000 40000000";
    has(run, `driver: ${sizes}`, `executor: ${sizes}`, "sent by the driver: false");
    assert.equal(run.driver.spec.containers[0].image, image);
    assert.doesNotMatch(run.stderr, /Buil[dt]/);
  });

  await t.step("with local_mode, its tasks find the same files", async () => {
    has(await submit("alone", { app_path: "alone.py", local_mode: true }), `task: ${FOUND}`);
  });

  await t.step("doctor finds that a node can pull, and tells where it cannot", async () => {
    const pull = async (repository: string) => {
      const args = ["doctor", dir.at("job.yaml"), `--set=build.repository=${repository}`];
      const { checks } = (await cli([...args, "--output=json", ...ns.flags])).json();
      return checks.filter(({ name }) => /^(?:push|pull)$/.test(name)).map(({ status }) => status);
    };
    assert.deepEqual(await pull(spec.build.repository), ["passed", "passed"]);
    await using onlyHere = await FakeRegistry.start();
    assert.deepEqual(await pull(`${onlyHere.host}/built`), ["passed", "failed"]);
    assert.deepEqual(await ns.list("pods", "spark-on-k8s.io/build"), []);
  });
}, { needs: ["registry", "mirror", "sparkHome"] });
