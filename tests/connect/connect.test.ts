// All of Spark Connect that needs no answer from Spark. tests/cluster/connect.test.ts has the rest.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { createServer } from "node:net";
import { ServerSpec, SparkOnK8S } from "../../mod.ts";
import type { Json } from "../support/cluster.ts";
import { exited, fakeApi, running, soon } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";
import { folder, jobData } from "../support/files.ts";
import { listen } from "../support/loopback.ts";
import { MAIN } from "../support/process.ts";

const TOKEN = "SPARK_CONNECT_AUTHENTICATE_TOKEN";
const DYNAMIC = "spark.dynamicAllocation.";

function planOf(spec: object) {
  const text = JSON.stringify(jobData({ app_path: undefined, ...spec }));
  const plan = ServerSpec.fromText(text, { owner: "ada" }).plan();
  const [pod]: Json[] = plan.resources;
  const { args, env } = pod.spec.containers[0];
  const conf = Object.fromEntries(args.map((arg: string) => arg.split(/=(.*)/s)));
  return { plan, pod, args, env, conf };
}

async function setUp(spec: object = {}) {
  const api = await fakeApi();
  const forbidden: string[] = [];
  const rights = { allowed: true };
  api.fault = (call, proceed) =>
    call.path.endsWith("reviews")
      ? { status: 201, body: { status: rights } }
      : call.path.endsWith("portforward")
      ? refusal(500)
      : forbidden.includes(nameOf(call))
      ? refusal(403, "forbidden")
      : proceed();
  const write = (more: object = {}) =>
    api.files.write("job.yaml", jobData({ ...spec, ...more }, { profiles: { large: {} } }));
  const file = write();
  const env = { USER: "ada", PATH: Deno.env.get("PATH")! };
  const begin = (command: string, ...flags: string[]) =>
    api.start(["connect", command, file, ...flags], { env });
  const connect = (command: string, ...flags: string[]) => begin(command, ...flags).done;
  const released = (known: Json[]) =>
    soon(
      "a server is created",
      () => api.pods().find((pod) => !known.includes(pod) && !pod.spec.schedulingGates),
    );
  return Object.assign(api, {
    rights,
    forbidden,
    file,
    write,
    begin,
    connect,
    released,
    /** Leaves a server as one that has answered. */
    async serve(...flags: string[]): Promise<Json> {
      const [known, start] = [api.pods(), begin("start", ...flags)];
      const pod = await released(known);
      await soon("it is awaited", () => start.stderr.text.includes("waiting for a node"));
      start.signal("SIGINT");
      const { code, stderr } = await start.done;
      assert.deepEqual([code, stderr.includes("The server was left alone")], [130, true], stderr);
      pod.metadata.annotations["spark-on-k8s.io/serving"] = "true";
      api.report(pod, "Running", { driver: running() });
      return pod;
    },
  });
}

Deno.test("a server leaves out the application, and all that says when it runs", () => {
  for (
    const spec of [
      {},
      { app_path: "local:///a.jar", class_name: "a.B", app_arguments: ["x"], retries: 2 },
      { sql: "SELECT 1", schedule: "0 3 * * *", ttl_after_finished: 60 },
      { app_path: "local:///a.py", restart: "always" },
    ]
  ) {
    const { plan, pod, args } = planOf(spec);
    assert.deepEqual(plan.resources.map(({ kind }) => kind), ["Pod", "Service", "Secret"]);
    assert.match(args.join(" "), /--class \S+\.SparkConnectServer .* spark-internal$/);
    assert.equal(pod.spec.activeDeadlineSeconds, 8 * 3600);
  }
  assert.equal(planOf({ max_runtime: "2h" }).pod.spec.activeDeadlineSeconds, 7200);
});

Deno.test("a server's idle executors go, unless its job says otherwise", () => {
  const sized = (spec: object) => Object.values(planOf(spec).plan.capacity.executor_counts);
  assert.deepEqual(sized({}), [0, 2, 2]);
  assert.deepEqual(sized({ executor_instances: { initial: 5 } }), [0, 5, 5]);
  assert.deepEqual(sized({ executor_instances: { min: 1, max: 9 } }), [1, 1, 9]);
  assert.deepEqual(sized({ spark_conf: { [`${DYNAMIC}enabled`]: "false" } }), [2, 2, 2]);
  const { conf } = planOf({ spark_conf: { [`${DYNAMIC}executorIdleTimeout`]: "5s" } });
  assert.equal(conf[`${DYNAMIC}executorIdleTimeout`], "5s");
  assert.equal(conf[`${DYNAMIC}shuffleTracking.timeout`], "600s");
});

Deno.test("a job cannot open its server to others, or choose the token", () => {
  for (
    const [spec, expected] of [
      [{ spark_conf: { "spark.connect.grpc.binding.address": "0.0.0.0" } }, /listens only on/],
      [{ spark_conf: { "spark.connect.grpc.binding.port": "1" } }, /listens only on/],
      [{ spark_conf: { "spark.connect.authenticate.token": "x" } }, /random token/],
      [{ spark_conf: { [`spark.kubernetes.driverEnv.${TOKEN}`]: "" } }, /random token/],
      [
        {
          spark_conf_from_secrets: { "spark.connect.authenticate.token": { name: "a", key: "b" } },
        },
        /random token/,
      ],
    ] as const
  ) assert.throws(() => planOf(spec), expected);
  const own = { name: "driver", env: [{ name: TOKEN, value: "weak" }] };
  const { env } = planOf({ driver_pod_template: { spec: { containers: [own] } } });
  assert.deepEqual(env.filter(({ name }: Json) => name === TOKEN), [
    { name: TOKEN, valueFrom: { secretKeyRef: { name: "etl-preview", key: TOKEN } } },
  ]);
});

Deno.test("a server is reused, and a changed job is said to differ", async () => {
  await using api = await setUp({ files: ["main.py", "udfs.py"], app_path: "main.py" });
  const secret = (value: string) => ({ spark_conf: { "spark.db.password": value } });
  for (const name of ["main.py", "udfs.py"]) api.files.write(name, "a = 1");
  api.write(secret("first-value"));
  const pod = await api.serve("--max-runtime=2h");
  const differs = async (...flags: string[]) => {
    const { json, stderr } = await api.connect("start", "-o", "json", ...flags);
    assert.deepEqual([json().reused, json().run.driver_uid], [true, pod.metadata.uid], stderr);
    assert.equal(/differs.*--restart/.test(stderr), json().differs);
    return json().differs;
  };
  api.calls.length = 0;
  assert.equal(await differs(), false);
  assert.deepEqual(api.calls.filter(({ path }) => path.endsWith("portforward")), []);
  api.files.write("main.py", "a = 2");
  assert.equal(await differs("--set=app_arguments=[x]"), false);
  assert.equal(await differs("--image=other:1"), true);
  api.write(secret("second-value"));
  assert.equal(await differs(), true);
  api.write(secret("first-value"));
  api.files.write("udfs.py", "a = 2");
  assert.equal(await differs(), true);
});

Deno.test("each owner and choice of profiles has a server and a token of its own", async () => {
  await using api = await setUp();
  const pods = [
    await api.serve(),
    await api.serve("--owner=bo"),
    await api.serve("--profile=large"),
  ];
  const tokens = api.store.objects.flatMap(({ data }) => data?.[TOKEN] ?? []);
  assert.equal(new Set(tokens).size, 3);
  assert.match((await api.cli(["apps", "list"])).stdout, /Running +etl \(server of bo\)/);

  pods[1].spec.activeDeadlineSeconds = 60;
  api.report(pods[1], "Failed", { driver: exited(143) }, { reason: "DeadlineExceeded" });
  const { items } = (await api.cli(["apps", "list", "-o", "json"])).json();
  const { status, reason } = items.find(({ server_of }: Json) => server_of === "bo");
  assert.deepEqual([status, reason], ["Succeeded", "Expired"]);
  const next = await api.serve("--owner=bo");
  assert.deepEqual(api.pods(), [pods[0], pods[2], next]);
  assert.equal(next.metadata.name, pods[1].metadata.name);

  const none = await api.connect("stop", "--owner=cy", "-o", "json");
  assert.deepEqual([none.code, none.json().run, api.pods().length], [0, null, 3]);
  assert.equal((await api.connect("stop", "--owner=")).code, 2);

  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  using tunnel = await client.openServer(ServerSpec.fromFile(api.file, { owner: "ada" }), {
    port: 0,
  });
  assert.match(tunnel.url, /token=\w/);
  assert.doesNotMatch(Deno.inspect(tunnel) + JSON.stringify(tunnel), /token=/);
});

Deno.test("a server needs only the params that it uses, and may be a defaults file", () => {
  const params = { date: { type: "date" }, tag: {} };
  const spec = { image: "spark:${params.tag}", app_arguments: ["${params.date}"] };
  const text = JSON.stringify(jobData(spec, { params }));
  const { resources } = ServerSpec.fromText(text, { params: { tag: "4" } }).plan();
  assert.equal((resources[0] as Json).spec.containers[0].image, "spark:4");
  assert.throws(
    () => ServerSpec.fromText(text),
    /spec.image: uses the param tag, which is required/,
  );
  const defaults = JSON.stringify(jobData({ app_path: undefined }, { kind: "SparkDefaults" }));
  assert.equal(ServerSpec.fromText(defaults).name, "etl");
});

Deno.test("a server neither stands for its job's runs nor blocks a deploy", async () => {
  await using api = await setUp();
  const latest = async () => (await api.cli(["app", "status", "etl", "-o", "json"])).stdout;
  const run = await api.submit("--name", "etl");
  api.report(run, "Failed", { driver: exited(1) });
  run.metadata.creationTimestamp = "2020-01-01T00:00:00Z";
  const server = await api.serve();
  assert.ok((await latest()).includes(run.metadata.uid));
  api.store.remove(run);
  assert.ok((await latest()).includes(server.metadata.uid));
  const { code, stderr } = await api.cli(["job", "deploy", api.write({ restart: "always" })]);
  assert.equal(code, 0, stderr);
});

Deno.test("a server whose Secret has gone is replaced", async () => {
  await using api = await setUp();
  const first = await api.serve();
  api.store.remove(api.store.objects.find(({ kind }) => kind === "Secret"));
  const next = api.serve();
  await soon("it is deleted", () => first.metadata.deletionTimestamp);
  api.store.remove(first);
  assert.notEqual((await next).metadata.uid, first.metadata.uid);
});

Deno.test("what can be known beforehand is refused before anything is created", async () => {
  await using api = await setUp();
  await using taken = await listen(createServer());
  const refuses = async (args: [string, ...string[]], code: number, expected: RegExp) => {
    const result = await api.connect(...args);
    assert.match(result.stderr, expected);
    assert.deepEqual([result.code, api.store.history], [code, []]);
  };
  await refuses(["exec"], 2, /missing COMMAND/);
  await refuses(["exec", "--", "pyhton"], 127, /cannot run pyhton: there is no such command/);
  await refuses(["exec", "--", api.file], 126, /it is not executable/);
  await refuses(["stop", "--namespace=missing"], 4, /no namespace missing/);
  await refuses(["open", `--port=${taken.port}`], 1, /listen on port \d+: it is in use/);
  await refuses(["exec", `--port=${taken.port}`, "--", "true"], 1, /it is in use/);
  await refuses(["start", "--conf=spark.driver.memory=2Gi"], 1, /--conf spark.driver.memory/);
  api.rights.allowed = false;
  await refuses(["start"], 1, /right to get pods\/portforward.*namespace setup/);
  api.rights.allowed = true;
  api.forbidden.push("GET secrets");
  await refuses(["start"], 1, /Secret with its token.*namespace setup/);
});

Deno.test("a server that is refused a part, or does not answer in time, is removed", async () => {
  await using api = await setUp();
  const late = await api.connect("start", "--timeout=1");
  assert.match(late.stderr, /has not answered within 1 s[^]*was removed/);
  assert.deepEqual([late.code, api.store.objects], [5, []]);
  api.forbidden.push("POST secrets");
  const refused = await api.connect("start");
  assert.match(refused.stderr, /Cannot create Secret.*\n.*token[^]*was removed/);
  assert.deepEqual([refused.code, api.store.objects], [1, []]);
});

Deno.test("exec passes on its input, signals and the exit code", async () => {
  await using api = await setUp();
  await api.serve();
  const token = atob(api.store.objects.find(({ kind }) => kind === "Secret").data[TOKEN]);
  async function exec(script: string, signal?: Deno.Signal) {
    using dir = folder();
    const child = new Deno.Command(Deno.execPath(), {
      args: [
        "run",
        "-A",
        MAIN,
        "connect",
        "exec",
        api.file,
        "--",
        "sh",
        "-c",
        script,
        dir.at("up"),
      ],
      env: { KUBECONFIG: api.kubeconfig, SPARK_ON_K8S_OWNER: "ada" },
      ...{ stdin: "piped", stdout: "piped", stderr: "piped", signal: AbortSignal.timeout(60_000) },
    }).spawn();
    await new Blob(["typed"]).stream().pipeTo(child.stdin).catch(() => {});
    if (signal) {
      await soon("the command runs", () => Deno.stat(dir.at("up")).catch(() => false));
      child.kill(signal);
    }
    const { code, stdout, stderr } = await child.output();
    return [code, new TextDecoder().decode(stdout), new TextDecoder().decode(stderr)];
  }
  const traps = 'trap "echo got; exit 9" INT TERM; : >"$0"; for i in $(seq 300); do sleep .1; done';
  const [plain, ...signalled] = await Promise.all([
    exec('cat; echo " $SPARK_REMOTE"; exit 7'),
    exec(traps, "SIGINT"),
    exec(traps, "SIGTERM"),
    exec(': >"$0"; exec sleep 30', "SIGTERM"),
  ]);
  assert.deepEqual([plain[0], plain[2]], [7, ""]);
  assert.match(String(plain[1]), new RegExp(`^typed sc://localhost:\\d+/;token=${token}\n$`));
  assert.deepEqual(signalled, [[9, "got\n", ""], [9, "got\n", ""], [143, "", ""]]);
});

Deno.test("exec keeps gRPC away from a proxy, and the user's exceptions too", async () => {
  await using api = await setUp();
  await api.serve();
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const cases: [Record<string, string>, string][] = [
    [{}, "localhost"],
    [{ no_proxy: ".corp" }, ".corp,localhost"],
    [{ no_proxy: ".corp", no_grpc_proxy: "a" }, "a,localhost"],
  ];
  for (const [own, no_grpc_proxy] of cases) {
    const server = ServerSpec.fromFile(api.file, { owner: "ada", env: (name) => own[name] });
    await using tunnel = await client.openServer(server, { port: 0 });
    assert.deepEqual(tunnel.env, { SPARK_REMOTE: tunnel.url, no_grpc_proxy });
  }
});

Deno.test("a stop needs only the job's name, namespace and profiles", async () => {
  await using api = await setUp();
  const stop = (...args: string[]) => api.cli(["connect", "stop", ...args, "--owner=ada"]);
  await api.serve();
  await api.serve("--profile=large");
  for (const pod of api.pods()) api.report(pod, "Succeeded", { driver: exited(0) });

  api.write({ namespace: "Not valid" });
  assert.match((await stop(api.file)).stderr, /spec\.namespace/);
  api.files.write("job.yaml", "spec: [");
  assert.match((await stop(api.file)).stderr, /give the job's name/);
  assert.equal(api.pods().length, 2);

  api.write({ image: null, files: ["gone.py"], retries: "often", unknown: 1 });
  for (const args of [[api.file], ["etl", "--profile=large"]]) {
    const { code, stdout, stderr } = await stop(...args);
    assert.deepEqual([code, /was removed/.test(stdout)], [0, true], stderr);
  }
  assert.deepEqual(api.pods(), []);
});

Deno.test("once its server has ended, a client's calls fail and are not retried", async () => {
  await using api = await setUp();
  const pod = await api.serve();
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const server = ServerSpec.fromFile(api.file, { owner: "ada" });
  using tunnel = await client.openServer(server, { port: 0 });
  api.report(pod, "Failed", { driver: exited(143) });
  await tunnel.closed;
  const session = connectHttp2(`http://127.0.0.1:${/localhost:(\d+)/.exec(tunnel.url)![1]}`);
  const call = session.on("error", () => {}).request({ ":method": "POST", ":path": "/a/B" }).end();
  const [headers] = await once(call, "response").finally(() => session.destroy());
  assert.equal(headers["grpc-status"], "9");
  assert.match(headers["grpc-message"], /^Server etl-connect-\w+ has ended/);
});

Deno.test("open holds its port until the server ends", async () => {
  await using api = await setUp();
  const pod = await api.serve();
  const open = api.begin("open", "--port=0");
  const [, port] = await soon("it has a URL", () => /localhost:(\d+)/.exec(open.stdout.text));
  assert.throws(() => Deno.listen({ hostname: "127.0.0.1", port: +port }), Deno.errors.AddrInUse);
  // Without IPv6 this fails too, and nobody can take that address.
  assert.throws(() => Deno.listen({ hostname: "::1", port: +port }));
  api.report(pod, "Failed", { driver: exited(143) }, { reason: "DeadlineExceeded" });
  const { code, stderr } = await open.done;
  assert.deepEqual([code, /has ended/.test(stderr)], [0, true]);
});
