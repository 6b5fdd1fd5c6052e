import assert from "node:assert/strict";
import { APP, exited, type FakeApi, fakeApi } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";

async function submit(api: FakeApi, key: string, ...flags: string[]) {
  const { code, json } = await api.cli([
    "app",
    "submit",
    ...APP,
    "--run-key",
    key,
    "--output",
    "json",
    ...flags,
  ]);
  return { code, ...json() };
}

const conf = (pair: string) => (value: string) => ["--conf", pair.replace("%", value)];

const ROTATED = [
  conf("spark.hadoop.fs.s3a.secret.key=%"),
  conf("spark.hadoop.fs.s3a.access.key=%"),
  conf("spark.hadoop.fs.azure.account.key.lake.dfs.core.windows.net=%"),
  conf("spark.app.db=jdbc:postgresql://staging/orders?user=etl&password=%"),
  conf("spark.app.db=postgres://etl:%@staging/orders"),
  conf('spark.kafka.sasl.jaas.config=Plain required username="%" password="x";'),
  conf("spark.executorEnv.API_TOKEN=%"),
  conf("spark.executor.extraJavaOptions=-Djavax.net.ssl.keyStorePassword=% -Dx=1"),
  conf("spark.app.db=postgres://etl:p@%@staging/orders"),
  conf("spark.app.db=jdbc:oracle:thin:etl/%@staging:1521/orders"),
  conf("spark.app.db=redis://%@staging"),
  conf("spark.app.header=Authorization: Bearer %"),
  conf("spark.app.settings=<password>%</password>"),
  conf('spark.app.command=["--password","%"]'),
  conf("spark.app.pem=-----BEGIN PRIVATE KEY-----\n%\n-----END PRIVATE KEY-----"),
  conf('spark.app.credentials={"host":"staging","password":"%"}'),
  (value: string) => ["--", "--password", value],
  (value: string) => ["--secret-env-var", `A=${value}`],
];

const CHANGED = [
  conf("spark.app.input.key=orders/%"),
  conf("spark.app.page.token=%"),
  conf("spark.app.db.secret=%/db"),
  conf("spark.app.secret.santa.group=%"),
  conf("spark.app.db=jdbc:postgresql://%/orders?password=x"),
  conf("spark.app.db=postgres://etl:x@db/%"),
  conf("spark.app.source=https://example.com/get?key=%"),
  conf("spark.app.db=jdbc:sqlserver://db:1433;databaseName=%;user=me@corp;password=x"),
  conf("spark.app.db=jdbc:db2://db:50000/orders:password=x:currentSchema=%"),
  conf("spark.app.db=amqp://etl:x@%:5672,etl:x@other:5672"),
  conf("spark.app.db=password= host=% token=x"),
  conf("spark.app.secret=Server=%;Password=x"),
  conf('spark.app.credentials={"host":"%","password":"x"}'),
  conf("spark.app.query=SET password=x; DELETE FROM coins WHERE token = '%'"),
  (value: string) => ["--", "--password", "x", "--credentials", `/etc/${value}.json`],
  conf("spark.executorEnv.PATTERN=$(%)"),
  (value: string) => ["--secret-env-var", `DB=postgres://etl:x@%/orders`.replace("%", value)],
  (value: string) => ["--", `--page-token=${value}`],
];

Deno.test("under one key only a credential may differ, before and after the pod has gone", async () => {
  await using api = await fakeApi();
  const cases = [...ROTATED, ...CHANGED];
  for (const [index, flags] of cases.entries()) {
    assert.equal((await submit(api, `${index}`, ...flags("first"))).code, 0, flags("").join(" "));
  }
  for (const pruned of [false, true]) {
    for (const [index, flags] of cases.entries()) {
      assert.equal((await submit(api, `${index}`, ...flags("first"))).attached, true);
      const { error } = await submit(api, `${index}`, ...flags("second"));
      assert.equal(
        error?.code,
        CHANGED.includes(flags) ? "run_conflict" : undefined,
        flags("").join(" "),
      );
    }
    assert.equal(api.pods().length, pruned ? 0 : cases.length);
    for (const pod of api.pods()) api.report(pod, "Succeeded", { driver: exited(0) });
    await api.cli(["apps", "prune", "--delete"]);
  }
});

Deno.test("nothing outside a Secret depends on a value that travels in one", async () => {
  for (const flags of [...ROTATED, ...CHANGED.slice(0, 4)]) {
    const hashes = [];
    for (const value of ["first", "second"]) {
      await using api = await fakeApi();
      await submit(api, "key", ...flags(value));
      const open = JSON.stringify(api.store.objects.filter(({ kind }) => kind !== "Secret"));
      assert.doesNotMatch(open, new RegExp(value));
      hashes.push(open.match(/[\da-f]{16,}/g));
    }
    assert.ok(hashes[0]!.length > 0);
    assert.deepEqual(hashes[0], hashes[1]);
  }
});

Deno.test("the hash of a job is the same in every version", async () => {
  await using api = await fakeApi();
  const line = "app submit --image example/spark:1 --path local:///app/etl.jar --run-key key " +
    "--conf spark.app.a=1 --driver-memory 2048 --secret-env-var A=1 one";
  await api.cli(line.split(" "));
  assert.deepEqual(JSON.parse(api.pods()[0].metadata.annotations["spark-on-k8s.io/fingerprint"]), {
    hash: "f91b20162f0b1f32232d4385a9cedf778573ed218ba99f56bd3ce67ba868f57a",
    secret: ["env:A"],
    has_secret_hash: false,
  });
});

Deno.test("a run that is completed after an interrupted submit gets the new credential", async (t) => {
  for (const mayPatch of [true, false]) {
    await t.step(mayPatch ? "in place" : "anew, without the right to change a Secret", async () => {
      await using api = await fakeApi();
      const receipt = ["--receipt-file", api.files.at("run.json")];
      await submit(api, "key", ...ROTATED[0]("first"), ...receipt);
      api.store.change(
        api.pods()[0],
        ({ spec }) => spec.schedulingGates = [{ name: "spark-on-k8s.io/submitting" }],
      );
      if (!mayPatch) api.on("PATCH secrets", () => refusal(403));
      const { code, run } = await submit(api, "key", ...ROTATED[0]("second"), ...receipt);
      const [secret] = api.store.objects.filter(({ kind }) => kind === "Secret");
      assert.deepEqual([
        code,
        Object.values(secret.data),
        api.pods().map(({ spec }) => spec.schedulingGates),
      ], [0, [btoa("second")], [undefined]]);
      assert.deepEqual(JSON.parse(Deno.readTextFileSync(receipt[1])).run, run);
    });
  }
});

Deno.test("of two jobs that race for a key and differ only in the Secret, one runs", async () => {
  await using api = await fakeApi();
  let rival;
  api.on(
    "POST pods",
    (_, proceed) =>
      proceed().finally(async () =>
        void (rival = await submit(api, "key", ...CHANGED[0]("second")))
      ),
    1,
  );
  const first = await submit(api, "key", ...CHANGED[0]("first"));
  assert.deepEqual([first.error.code, rival.code, api.pods().length], ["run_conflict", 0, 1]);
  const secret = api.store.objects.find(({ kind, metadata }) =>
    kind === "Secret" && metadata.name === rival.run.app_id
  );
  assert.deepEqual(Object.values(secret.data), [btoa("orders/second")]);
});
