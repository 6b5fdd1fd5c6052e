// Each way of getting the product, away from the checkout and with an empty Deno cache.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { dirname, relative } from "pathe";
import { cli } from "../support/cli.ts";
import {
  cluster,
  clusterTest,
  createNamespace,
  type Namespace,
  SMALL_PODS,
} from "../support/cluster.ts";
import { folder, jobData } from "../support/files.ts";

const CHECKOUT = new URL("../..", import.meta.url);
const ROOT = fileURLToPath(CHECKOUT);
const DENO = Deno.execPath();

async function run([command, ...args]: string[], cwd = ROOT, env: Record<string, string> = {}) {
  const output = await new Deno.Command(command, { args, cwd, env: { NO_COLOR: "1", ...env } })
    .output();
  const text = new TextDecoder().decode(output.stdout) + new TextDecoder().decode(output.stderr);
  assert.equal(output.code, 0, text);
  return text;
}

function jobFiles(namespace: Namespace, kubernetes: object) {
  const spec = {
    image: cluster.image,
    namespace: namespace.name,
    app_path: "local:///opt/spark/job-files/app.py",
    files: ["app.py"],
    app_waiter: "log",
    spark_conf: SMALL_PODS,
  };
  return {
    "job.yaml": JSON.stringify(jobData(spec, { kubernetes })),
    "app.py": "print(6 * 7, 'it is')",
  };
}

/** A folder with a job for this namespace, and a way to run commands there. */
function elsewhere(namespace: Namespace) {
  const files = folder(jobFiles(namespace, { config_file: cluster.kubeconfig }));
  const env = {
    DENO_DIR: files.at("cache"),
    DENO_INSTALL_ROOT: files.path,
    PATH: `${dirname(DENO)}:${Deno.env.get("PATH")}`,
  };
  return { ...files, run: (command: string[], cwd = ".") => run(command, files.at(cwd), env) };
}

function buildInto(target: string) {
  return run([DENO, "task", "build", target]);
}

clusterTest("a clone installs a command that plans and submits", async () => {
  await using namespace = await createNamespace();
  using place = elsewhere(namespace);
  await place.run(["git", "clone", "--quiet", CHECKOUT.href, "clone"]);
  await place.run([DENO, "task", "install"], "clone");
  const command = place.at("bin/spark-on-k8s");
  assert.match(await place.run([command, "job", "plan", "job.yaml"]), /etl-preview/);
  assert.match(await place.run([command, "job", "submit", "job.yaml"]), /^42 it is$/m);
});

clusterTest("the files that would be published plan and submit from a script", async () => {
  await using namespace = await createNamespace();
  using place = elsewhere(namespace);
  const listing = await run([DENO, "publish", "--dry-run", "--allow-dirty", "--no-check"]);
  for (const [, url] of listing.matchAll(/^\s+(file:\S+) \(/gm)) {
    const file = fileURLToPath(url);
    place.write(`package/${relative(ROOT, file)}`, Deno.readFileSync(file));
  }
  place.write("deno.json", { links: ["./package"] });
  place.write(
    "script.ts",
    `import { JobSpec } from "jsr:@spark-on-k8s/spark-on-k8s";
    const job = JobSpec.fromFile("job.yaml");
    console.log(job.plan().toDict().app_id, (await job.submit()).status);`,
  );
  assert.match(await place.run([DENO, "run", "-A", "script.ts"]), /^etl-preview Succeeded$/m);
});

clusterTest("the bundle plans and submits with nothing to download", async () => {
  await using namespace = await createNamespace();
  using place = elsewhere(namespace);
  await buildInto(place.at("bundle"));
  const command = [DENO, "run", "-A", "--cached-only", "bundle/main.js", "job"];
  assert.match(await place.run([...command, "plan", "job.yaml"]), /etl-preview/);
  assert.match(await place.run([...command, "submit", "job.yaml"]), /^42 it is$/m);
});

function submitterPod(image: string) {
  const container = {
    name: "submitter",
    image,
    imagePullPolicy: "Never",
    command: ["/usr/bin/deno", "run", "-A", "/app/main.js", "job", "submit", "/job/job.yaml"],
    env: [{ name: "DENO_NO_UPDATE_CHECK", value: "1" }],
    volumeMounts: [{ name: "job", mountPath: "/job" }],
    securityContext: {
      runAsNonRoot: true,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
    },
  };
  return {
    metadata: { name: "submitter" },
    spec: {
      serviceAccountName: "submitter",
      restartPolicy: "Never",
      containers: [container],
      volumes: [{ name: "job", configMap: { name: "job" } }],
    },
  };
}

clusterTest(
  "a read-only, non-root pod with only Deno and the bundle submits and waits",
  async () => {
    await using namespace = await createNamespace({ setup: false });
    using work = folder();
    const [image, archive] = [
      `throwaway.invalid/submitter:${namespace.name}`,
      work.at("image.tar"),
    ];
    await buildInto(work.at("bundle"));
    await run(["scripts/cluster/images/deno.sh", image, archive, DENO, work.at("bundle")]);
    await run(["sh", "-c", `${cluster.loadImage} "$0"`, archive]);

    const account = `--submitter=${namespace.name}:submitter`;
    assert.equal((await cli(["namespace", "setup", account, ...namespace.flags])).code, 0);
    await namespace.create("serviceaccounts", { metadata: { name: "submitter" } });
    const data = jobFiles(namespace, { in_cluster: true });
    await namespace.create("configmaps", { metadata: { name: "job" }, data });
    await namespace.create("pods", submitterPod(image));

    const { status } = await namespace.podIn("submitter", "Succeeded", "Failed");
    const log = await namespace.log("submitter");
    assert.equal(status.phase, "Succeeded", log);
    assert.match(log, /^42 it is$/m);
  },
  { needs: ["loadImage"] },
);
