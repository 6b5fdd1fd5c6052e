import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import net from "node:net";
import { logIn } from "../support/accounts.ts";
import { cli } from "../support/cli.ts";
import { cluster, clusterTest, createNamespace, SMALL_PODS, until } from "../support/cluster.ts";
import { filesBelow, folder, jobData } from "../support/files.ts";
import { listen } from "../support/loopback.ts";
import { MAIN, spawnCli } from "../support/process.ts";

const ROWS = 1_000_000;
const PEAK_MEMORY = new URL("../../scripts/bench/programs/peak-memory.ts", import.meta.url).href;

/** Each value in SQL, in CSV and in JSON. */
const TEXTS = [
  ["'a,b'", '"a,b"', '"a,b"'],
  [`'say "hi"'`, '"say ""hi"""', '"say \\"hi\\""'],
  ["'one\\r\\ntwo'", '"one\r\ntwo"', '"one\\r\\ntwo"'],
  ["NULL", "", "null"],
  ["''", '""', '""'],
  ["'=1+1'", "'=1+1", '"=1+1"'],
  ["'-1.5e3'", "-1.5e3", '"-1.5e3"'],
  ["'süß 日本 😀 \\\\'", "süß 日本 😀 \\", '"süß 日本 😀 \\\\"'],
];
const FIXED = {
  big: ["9223372036854775807", "9223372036854775807", "9223372036854775807"],
  dec: ["1234567890123456789.10", "1234567890123456789.10", "1234567890123456789.10"],
  day: ["DATE'2027-01-02'", "2027-01-02", '"2027-01-02"'],
  at: [
    "TIMESTAMP'2027-01-02 03:04:05.123456Z'",
    "2027-01-02T04:04:05.123456+01:00",
    '"2027-01-02T04:04:05.123456+01:00"',
  ],
  raw: ["X'00FF'", "AP8=", '"AP8="'],
  nested: [
    "map(DATE'2027-01-02', array(1, NULL))",
    '"{""2027-01-02"":[1,null]}"',
    '{"2027-01-02":[1,null]}',
  ],
};

const JOB = jobData({
  image: cluster.image,
  app_path: null,
  executor_instances: { initial: 1 },
  spark_conf: SMALL_PODS,
  // The directory can be made only once.
  sql: `SELECT 'earlier'; SET TIME ZONE 'Europe/Paris';
    WITH rows AS (SELECT id, array(${TEXTS.map(([sql]) => sql)})[int(id % ${TEXTS.length})] AS text,
      ${Object.entries(FIXED).map(([name, [sql]]) => `${sql} AS ${name}`)}
    FROM range(0, ${ROWS}, 1, 3),
      (SELECT TRANSFORM(id) USING 'mkdir /tmp/once && cat' AS once FROM range(0, 1, 1, 1))
    ) SELECT *, 1 AS delete FROM rows ORDER BY id DESC;
    SET later=1`,
});

function assertHolds(file: string, header: string, line: (id: number) => string) {
  const expected = createHash("sha256").update(header);
  for (let id = ROWS - 1; id >= 0; id--) expected.update(`${line(id)}\n`);
  const bytes = Deno.readFileSync(file);
  const start = new TextDecoder().decode(bytes.subarray(0, 1500));
  assert.equal(createHash("sha256").update(bytes).digest("hex"), expected.digest("hex"), start);
}

async function runInFlatMemory(args: string[]) {
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", `--preload=${PEAK_MEMORY}`, MAIN, ...args],
  }).output();
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("");
  assert.equal(code, 0, output);
  const mib = Number(/VmHWM:\s*(\d+)/.exec(output)![1]) / 1024;
  console.log(`peak memory: ${Math.round(mib)} MiB`);
  assert.ok(mib < 150, `${mib} MiB`);
  return output;
}

clusterTest("a million rows come back exactly as CSV, over connections that break", async () => {
  await using namespace = await createNamespace();
  await cli(["namespace", "setup", ...namespace.flags, `--submitter=${namespace.name}:ci`]);
  const config = await logIn(namespace, "ci");
  const server = new URL(config.clusters[0].cluster.server);
  let cuts = 0;
  await using relay = await listen(net.createServer((client) => {
    const upstream = net.connect(Number(server.port), server.hostname);
    client.pipe(upstream).pipe(client).on("close", () => upstream.destroy());
    upstream.on("error", () => client.destroy()).on("data", () => {
      if (upstream.bytesRead < 30e6 || client.destroyed) return;
      cuts++;
      client.destroy();
    });
  }));
  Object.assign(config.clusters[0].cluster, {
    server: `https://127.0.0.1:${relay.port}`,
    "tls-server-name": server.hostname,
  });
  using files = folder({ config, job: JOB, "out.csv": "old" });
  const output = await runInFlatMemory([
    ...["job", "submit", files.at("job"), "-n", namespace.name, "--kubeconfig", files.at("config")],
    ...["--result-file", files.at("out.csv"), "--logs"],
  ]);
  assert.ok(cuts >= 3, `${cuts} cuts`);
  assert.match(output, /gave:\nearlier\nearlier\n/);
  assert.doesNotMatch(output, /süß/);
  assert.ok(output.includes(`${ROWS / TEXTS.length} text cells`), output);
  const fixed = Object.values(FIXED).map(([, csv]) => csv).join();
  const header = `id,text,${Object.keys(FIXED)},delete\n`;
  assertHolds(
    files.at("out.csv"),
    header,
    (id) => `${id},${TEXTS[id % TEXTS.length][1]},${fixed},1`,
  );
  assert.equal([...filesBelow(files.path)].length, 3);
});

clusterTest(
  "a million rows come back exactly as JSON lines, to a submit that is retried",
  async () => {
    await using namespace = await createNamespace();
    using files = folder({ job: JOB });
    const file = files.at("out.jsonl");
    const submit = ["job", "submit", files.at("job"), ...namespace.flags, "--run-key=k"]
      .concat("--result-file", file);
    const first = spawnCli(submit);
    const isDownloading = () =>
      [...filesBelow(files.path)].some((path) => Deno.statSync(path).size > 1e6);
    await until("rows arrive", () => Promise.try(isDownloading).catch(() => false), {
      seconds: 300,
      everyMs: 20,
    });
    first.signal("SIGKILL");
    await first.done;
    assert.throws(() => Deno.statSync(file), Deno.errors.NotFound);

    assert.match(await runInFlatMemory(submit), /Attached[^]*Saved 1000000 rows/);
    const fixed = Object.entries(FIXED).map(([name, [, , json]]) => `"${name}":${json}`).join();
    assertHolds(
      file,
      "",
      (id) => `{"id":${id},"text":${TEXTS[id % TEXTS.length][2]},${fixed},"delete":1}`,
    );
    assert.equal((await cli([...submit, "--output=json"])).json().result_rows, ROWS);
  },
);

clusterTest(
  "a lone null is no empty line, an old time is kept, and exact CSV escapes nothing",
  async () => {
    await using namespace = await createNamespace();
    using files = folder({});
    const times = "TIMESTAMP'1890-01-01 00:00:00Z', NULL, TIMESTAMP'2027-01-01 00:00:00Z'";
    const { code, stderr } = await cli([
      ...["sql", "submit", `--image=${cluster.image}`, ...namespace.flags, "--local-mode"],
      ...Object.entries(SMALL_PODS).flatMap((pair) => ["--conf", pair.join("=")]),
      `--sql=SET TIME ZONE 'Europe/Paris'; SELECT explode(array(${times})) AS \`@a\``,
      ...["--result-file", files.at("out.csv"), "--exact-csv"],
    ]);
    assert.equal(code, 0, stderr);
    assert.equal(
      Deno.readTextFileSync(files.at("out.csv")),
      '@a\n1890-01-01T00:00:00.000000Z\n""\n2027-01-01T01:00:00.000000+01:00\n',
    );
  },
);
