import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { logIn } from "../support/accounts.ts";
import { cli, startCli } from "../support/cli.ts";
import { cluster, clusterTest, type Json, SMALL_PODS, until } from "../support/cluster.ts";
import { connectClient } from "../support/connect-client.ts";
import { listen } from "../support/loopback.ts";
import { MAIN } from "../support/process.ts";
import { realRuns } from "../support/real-runs.ts";

const SESSION = `import os, sys, time
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
`;

// A function that is sent by its name runs in any version of Python.
const USES_THE_JOB = `${SESSION}
from unittest import mock
import helper, pkg
with mock.patch("sys.version_info", tuple(map(int, sys.argv[1].split(".")))):
    twice, plus = (F.udf(it, "long", useArrow=False) for it in (helper.twice, pkg.plus))
    column = plus(twice("id"))
print([row[0] for row in spark.range(0, 3, 1, 1).select(column).collect()], spark.conf.get("spark.team"))
`;

const OUTLIVES_A_CUT = `${SESSION}
spark.sql("CREATE TEMPORARY VIEW kept AS SELECT 42")
open(sys.argv[1], "w").close()
while os.path.exists(sys.argv[1]): time.sleep(0.05)
print(spark.table("kept").first()[0])
`;

// Its query would hold the only core for an hour.
const IS_TERMINATED = `${SESSION}
import signal
def on_progress(stages, inflight_tasks, **_):
    if inflight_tasks: os.kill(os.getppid(), signal.SIGTERM)
spark.registerProgressHandler(on_progress)
spark.sql("SELECT reflect('java.lang.Thread', 'sleep', id + 3600000) FROM range(0, 1, 1, 1)").collect()
`;

const OUTLIVES_THE_SERVER = `${SESSION}
spark.sql("SELECT 1")
open(sys.argv[1], "w").close()
while os.path.exists(sys.argv[1]): time.sleep(0.05)
try: spark.sql("SELECT 1")
except Exception as error: print("has ended" in str(error))
`;

const WITHOUT_THE_TOKEN = `import os
from pyspark.sql import SparkSession
address = os.environ.pop("SPARK_REMOTE").split(";")[0]
for url in address, address + ";token=guess":
    try: print(SparkSession.builder.remote(url).create().sql("SELECT 1").collect())
    except Exception as error: print("UNAUTHENTICATED" in str(error))
`;

const KNOCKS = `import socket, sys
print("%d.%d" % sys.version_info[:2])
for port in 7077, 15002, 4040:
    print(port, socket.socket().connect_ex((sys.argv[1], port)) == 0)
`;

clusterTest("a real client works through a server that nobody else can use", async (t) => {
  const [client, runs] = await Promise.all([connectClient(cluster.sparkHome), realRuns()]);
  await using _ = runs;
  const { ns, files } = runs;

  // All is done with a submitter's rights, and through a connection that can be cut.
  const config: Json = await logIn(ns, "dev");
  await cli(["namespace", "setup", ...ns.flags, "--submitter", `${ns.name}:dev`]);
  const { hostname, port } = new URL(config.clusters[0].cluster.server);
  await using wire = await listen(createServer((near) => {
    const far = connect(Number(port || 443), hostname).on("error", () => near.destroy());
    near.on("close", () => far.destroy()).pipe(far).pipe(near);
  }));
  const route = { server: `https://127.0.0.1:${wire.port}`, "tls-server-name": hostname };
  Object.assign(config.clusters[0].cluster, route);
  const flags = ["--kubeconfig", files.write("config", config), "--owner=ada"];

  await using proxy = await listen(createServer((socket) => socket.destroy()));

  files.write("dev/helper.py", "def twice(x): return 2 * x\n");
  files.write("dev/pkg/__init__.py", "def plus(x): return x + 1\n");
  const job = runs.job("dev", "", {
    app_path: undefined,
    files: ["helper.py", "pkg"],
    spark_conf: { ...SMALL_PODS, "spark.team": "data" },
  });
  async function exec(script: string, ...args: string[]) {
    const command = ["connect", "exec", job, ...flags, "--", client.python, "-c", script, ...args];
    const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
      args: ["run", "-A", MAIN, ...command],
      env: {
        ...client.env,
        PYTHONPATH: `${client.env.PYTHONPATH}:${files.at("dev")}`,
        // Only the cluster is exempt from a proxy that refuses everything.
        https_proxy: `http://127.0.0.1:${proxy.port}`,
        no_proxy: "127.0.0.1",
        NO_PROXY: "127.0.0.1",
      },
      signal: AbortSignal.timeout(300_000),
    }).output();
    assert.equal(code, script === IS_TERMINATED ? 143 : 0, new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout).trim();
  }

  const asksForId = `${SESSION}print(spark.conf.get("spark.app.id"))`;
  const ids = await Promise.all([exec(asksForId), exec(asksForId)]);
  const [driver, ...others] = await runs.drivers("dev");

  await t.step("two commands at once share one server", () => {
    assert.deepEqual(others, []);
    assert.deepEqual(ids, Array(2).fill(driver.metadata.labels["spark-app-selector"]));
  });

  let python = "";
  await t.step(
    "a second pod reaches the executors' port, but not the server or its UI",
    async () => {
      const command = ["python3", "-c", KNOCKS, driver.status.podIP];
      const containers = [{ name: "other", image: cluster.image, command }];
      const spec = { restartPolicy: "Never", containers };
      await ns.create("pods", { metadata: { name: "other" }, spec });
      await ns.podIn("other", "Succeeded", "Failed");
      const [version, ...ports] = (await ns.log("other")).trim().split("\n");
      python = version;
      await ns.delete("pods/other");
      assert.deepEqual(ports, ["7077 True", "15002 False", "4040 False"]);
    },
  );

  await t.step("a client without the token is refused", async () => {
    assert.equal(await exec(WITHOUT_THE_TOKEN), "True\nTrue");
  });

  await t.step("a command that is terminated leaves no query to block the next", async () => {
    await exec(IS_TERMINATED);
    assert.equal(await exec(`${SESSION}print(spark.range(0, 3, 1, 1).count())`), "3");
  });

  await t.step("the job's conf holds, and executors import its files", async () => {
    assert.equal(await exec(USES_THE_JOB, python), "[1, 3, 5] data");
  });

  const isReady = () => Deno.stat(files.at("ready")).catch(() => false);
  await t.step("a session outlives a cut tunnel", async () => {
    const result = exec(OUTLIVES_A_CUT, files.at("ready"));
    await Promise.race([result, until("the session has a view", isReady)]);
    for (const socket of wire.sockets) socket.destroy();
    Deno.removeSync(files.at("ready"));
    assert.equal(await result, "42");
  });

  await t.step("the token is in no pod, log or page of the UI", async () => {
    const id = driver.metadata.labels["spark-app-id"];
    const token = atob((await ns.get(`secrets/${id}`)).data.SPARK_CONNECT_AUTHENTICATE_TOKEN);
    assert.match(token, /^[0-9a-f]{64}$/);
    const ui = startCli(["app", "ui", id, "--port=0", ...ns.flags]);
    const url = await until("the UI is served", () => ui.stdout.text.trim(), { seconds: 30 });
    const page = await fetch(`${url}/api/v1/applications/${ids[0]}/environment`)
      .then((reply) => reply.text()).finally(() => ui.signal("SIGINT"));
    await ui.done;
    assert.match(page, /spark\.team/);
    const pods = await ns.list("pods", "spark-role");
    assert.equal(pods.length, 2);
    const logs = await Promise.all(pods.map(({ metadata }) => ns.log(metadata.name)));
    assert.ok(!JSON.stringify([pods, logs, page]).includes(token));
    assert.match(logs.join(), /authentication enabled/);
  });

  await t.step("a stop leaves nothing, and a live command is told so", async () => {
    const result = exec(OUTLIVES_THE_SERVER, files.at("ready"));
    await Promise.race([result, until("the command has a session", isReady)]);
    const { code, stderr } = await cli(["connect", "stop", job, ...flags]);
    assert.equal(code, 0, stderr);
    Deno.removeSync(files.at("ready"));
    assert.equal(await result, "True");
    assert.deepEqual((await ns.objects()).filter((name) => !name.startsWith("configmaps/")), []);
    await runs.emptied();
  });
}, { needs: ["sparkHome"] });

clusterTest("a server that is unfit is removed, and one that expires has not failed", async (t) => {
  await using runs = await realRuns();
  const local = { ...SMALL_PODS, "spark.kubernetes.driver.master": "local[1]" };
  const start = (name: string, conf: object, spec: object = {}) =>
    runs.run(
      "connect",
      "start",
      runs.job(name, "", { spark_conf: { ...local, ...conf }, ...spec }),
    );
  async function fails(result: ReturnType<typeof start>, expected: RegExp) {
    const { code, document } = await result;
    assert.match(document.error?.message, expected);
    assert.match(document.error.message, /The server was removed$/);
    assert.equal(code, 3);
    await runs.emptied();
  }

  await t.step("an image without the Connect jar", async () => {
    const jars = [...Deno.readDirSync(`${cluster.sparkHome}/jars`)].map(({ name }) => name);
    const mountPath = `/opt/spark/jars/${jars.find((name) => name.startsWith("spark-connect_"))}`;
    const spec = {
      volumes: [{ name: "empty", hostPath: { path: "/dev/null" } }],
      containers: [{ name: "driver", volumeMounts: [{ name: "empty", mountPath }] }],
    };
    await fails(start("no-jar", {}, { driver_pod_template: { spec } }), /has no Spark Connect/);
  });

  await t.step("a server that dies while starting", async () => {
    const conf = { "spark.plugins": "acme.Missing" };
    await fails(start("dies", conf), /ended before it answered[^]*\| .*acme\.Missing/);
  });

  await t.step("a server that checks no token, as Spark 3.5's", async () => {
    runs.files.write("open/unset.sh", "unset SPARK_CONNECT_AUTHENTICATE_TOKEN\n");
    const conf = { "spark.kubernetes.driverEnv.BASH_ENV": "/opt/spark/job-files/unset.sh" };
    await fails(start("open", conf, { files: ["unset.sh"] }), /answers a client that has no token/);
  });

  await t.step("a server in one pod that reaches its time", async () => {
    const { document: { run }, stderr } = await start("short", {});
    assert.ok(run, stderr);
    await runs.ns.patch(`pods/${run.driver_pod}`, { spec: { activeDeadlineSeconds: 1 } });
    await runs.ns.podIn(run.driver_pod, "Failed", "Succeeded");
    const [{ status, reason, server_of }] = (await runs.run("apps", "list")).document.items;
    assert.deepEqual([status, reason, server_of], ["Succeeded", "Expired", "user"]);
  });
}, { needs: ["sparkHome"] });
