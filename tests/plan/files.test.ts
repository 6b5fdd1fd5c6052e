import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { withDriver, withParts } from "../support/plans.ts";
import { MAIN } from "../support/process.ts";

const SHIPPED = "file:///opt/spark/job-files/";
const COPIES = "spark.kubernetes.submitInDriver";

async function planWith(files: string[], spec: object) {
  using dir = folder(Object.fromEntries(files.map((name) => [name, "x"])));
  const file = dir.write("job.yaml", jobData({ files, app_path: "local:///app/main.py", ...spec }));
  const { code, stderr, json } = await cli(["job", "plan", file, "--output=json"]);
  assert.equal(code, 0, stderr);
  const plan = withParts(json());
  const mounts = plan.container.volumeMounts.filter((m) => m.subPath).map((m) => m.mountPath);
  return { ...plan, mounts };
}

Deno.test("a shipped file that conf names is listed once, at an address that executors can fetch", async () => {
  const { conf } = await planWith(["a.txt", "b.txt", "env.zip", "c.jar"], {
    spark_conf: {
      "spark.files": "local:///opt/spark/job-files/a.txt, s3a://b/k, ./b.txt",
      "spark.jars": "/opt/spark/job-files/c.jar",
      "spark.archives": "env.zip#env",
    },
  });
  assert.deepEqual(
    ["files", "jars", "archives", "submit.pyFiles"].map((list) => conf[`spark.${list}`]),
    [
      `${SHIPPED}a.txt,s3a://b/k,${SHIPPED}b.txt`,
      `${SHIPPED}c.jar`,
      `${SHIPPED}env.zip#env`,
      undefined,
    ],
  );
  assert.equal(conf[COPIES], "true");
});

Deno.test("Spark copies no file to the working directory where that could break the job", async (t) => {
  const emptyDir = { volumes: [{ name: "work", emptyDir: {} }] };
  const volumeMounts = [{ name: "work", mountPath: "/opt/spark/work-dir" }];
  const readOnly = { securityContext: { readOnlyRootFilesystem: true } };
  const template = (container: object, spec = {}) => ({
    driver_pod_template: withDriver(container, spec),
  });
  const mounted = ["/opt/spark/work-dir/a.txt"];
  const cases: [string, object, string[] | "copied"][] = [
    ["nothing special", {}, "copied"],
    ["a read-only root", template(readOnly), mounted],
    ["an emptyDir on it", template({ ...readOnly, volumeMounts }, emptyDir), "copied"],
    ["another user", template({}, { securityContext: { runAsUser: 1000 } }), mounted],
    ["another folder", template({ workingDir: "/app/" }), ["/app/a.txt"]],
    ["the shipped folder", template({ workingDir: "/opt/spark/job-files" }), []],
    ["a main jar that may be there", { app_path: "local:///app/etl.jar" }, mounted],
    [
      "a module that may be there",
      { spark_conf: { "spark.submit.pyFiles": "local:///app/d.zip" } },
      mounted,
    ],
    ["a library", { spark_conf: { "spark.jars": "local:///opt/spark/jars/d.jar" } }, "copied"],
    [
      "client mode's login",
      { spark_conf: { "spark.kubernetes.authenticate.caCertFile": "/ca" } },
      mounted,
    ],
  ];
  for (const [name, spec, expected] of cases) {
    await t.step(name, async () => {
      const { conf, mounts } = await planWith(["a.txt"], spec);
      assert.deepEqual(conf[COPIES] ? "copied" : mounts, expected);
    });
  }
  const { warnings } = await planWith(["e.zip"], {
    ...template(readOnly),
    spark_conf: { "spark.archives": "e.zip" },
  });
  assert.match(warnings[0].message, /does not reach the driver's working directory: .*emptyDir/);
});

Deno.test("Spark loads packages before it fetches a main file that needs their connector", async () => {
  const packages = ["org.apache.hadoop:hadoop-aws:3.4.2"];
  const copies = async (app_path: string, spec: object = { packages }) => {
    const stdin = JSON.stringify(jobData({ app_path, ...spec }));
    return withParts((await cli(["job", "plan", "-", "--output=json"], { stdin })).json())
      .conf[COPIES];
  };
  assert.equal(await copies("s3a://code/main.py"), "true");
  assert.equal(await copies("s3a://code/etl.jar"), "true");
  assert.equal(await copies("s3a://code/main.py", {}), undefined);
  assert.equal(await copies("https://example.com/main.py"), undefined);
});

const utf16 = (text: string, mark = "\uFEFF") =>
  new Uint8Array(Uint16Array.from(mark + text, (c) => c.charCodeAt(0)).buffer);
const latin1 = (text: string) => Uint8Array.from(`# caf\xe9\n${text}`, (c) => c.charCodeAt(0));
const UNREADABLE = {
  "UTF-16": utf16,
  "UTF-16 with no mark": (text: string) => utf16(text, ""),
  "Latin-1": latin1,
  "too large": (text: string) => "# padding\n".repeat(3_400_000) + text,
  "not YAML": (text: string) => `${text}\n  broken: [`,
};
const MANIFEST = Deno.readTextFileSync(
  new URL("../../examples/spark-application.yaml", import.meta.url),
);

for (const [command, text] of [["validate", JOB_HEAD], ["assess-operator", MANIFEST]]) {
  Deno.test(`${command} fails on a folder's unreadable job, and skips other unreadable YAML`, async (t) => {
    const other =
      "kind: Definition\nspec:\n  names:\n    kind: SparkJob\n    plural: SparkApplication\n";
    for (const [name, spoil] of Object.entries(UNREADABLE)) {
      await t.step(name, async () => {
        using dir = folder({ "good.yaml": text, "other.yaml": spoil(other) });
        const skipped = await cli(["job", command, dir.path]);
        assert.deepEqual([skipped.code, skipped.stderr], [0, ""]);
        dir.write("bad.yaml", spoil(text));
        const { code, stderr } = await cli(["job", command, dir.path]);
        assert.equal(code, 1);
        assert.match(stderr, /bad\.yaml/);
      });
    }
  });
}

/** Runs a shell line in which `cli` has the executable's permissions. */
function shell(cwd: string, line: string) {
  const permissions = "--no-prompt --allow-{read,write,env,net,run,sys}";
  const script = `cli() { timeout 30 "$0" run ${permissions} "${MAIN}" "$@"; }; ${line}`;
  const { code, stderr } = new Deno.Command("bash", { args: ["-c", script, Deno.execPath()], cwd })
    .outputSync();
  return { code, stderr: new TextDecoder().decode(stderr) };
}

Deno.test("a pipe or a device that a job names is refused, and one in a folder is skipped", () => {
  using dir = folder({
    "bad.json": jobData({ files: ["pipe.yaml", "/dev/zero"], driver_pod_template: "link.yaml" }),
    "job.yaml": jobData(),
  });
  const named = shell(
    dir.path,
    "mkfifo pipe.yaml; ln -s pipe.yaml link.yaml; cli job validate bad.json",
  );
  assert.equal(named.code, 1);
  assert.equal(named.stderr.match(/it is a pipe or a device/g)?.length, 3, named.stderr);
  assert.equal(shell(dir.path, "cli job validate .").code, 0);
});

Deno.test("a job file, a template or a kubeconfig can come through a shell's pipe", () => {
  using dir = folder({
    "job.yaml": jobData({ files: ["a.txt"] }),
    "a.txt": "",
    "pod.yaml": { spec: {} },
  });
  for (
    const line of [
      "cli job validate <(cat job.yaml) --set driver_pod_template=<(cat pod.yaml)",
      "cat job.yaml | cli job validate /dev/stdin",
    ]
  ) assert.deepEqual(shell(dir.path, line), { code: 0, stderr: "" });
  dir.write("config", { contexts: [{ name: "piped", context: {} }] });
  for (const source of ["/dev/stdin <config", "<(cat config)"]) {
    const { stderr } = shell(dir.path, `cli apps list --context pipes --kubeconfig ${source}`);
    assert.match(stderr, /did you mean "piped"/);
  }
});
