// Clusters hold these values, or hashes of them. If a test here fails, restore the code's result.
import assert from "node:assert/strict";
import { JobFile } from "../../lib/job/job-file.ts";
import { fingerprintOf } from "../../lib/model/fingerprint.ts";
import { serverJob } from "../../lib/plan/server-job.ts";
import { withoutCredential } from "../../lib/secrets/stored-format.ts";
import { runDrivers } from "../support/backfills.ts";
import type { Json } from "../support/cluster.ts";
import { fakeApi } from "../support/fake-api.ts";
import { jobData } from "../support/files.ts";

const words = (text: string) => text.trim().split(/\s+/);

Deno.test("the names whose values a fingerprint leaves out are frozen", () => {
  const leftOut = words(
    `password pass_word passwd passphrase pwd psw dbpass pgpass ssh_pass storepass
    keypass mail.pass smtp-pass secret credential credentials token access_key apiKey account.key
    secret-key private_key master.key access_key_id sasl.jaas.config authorization sig password2
    account.key.lake.dfs.core.windows.net`,
  );
  const kept = words(`page_token next.token resumeToken continuation-token start_token sync_token
    pass passcode bearer license_key encryption_key session_key connection_string webhook jwt sas
    cookie signature input_key password_file secret_scope`);
  for (const name of leftOut) assert.equal(withoutCredential(name, "Value1"), "", name);
  for (const name of kept) assert.equal(withoutCredential(name, "Value1"), "Value1", name);
});

Deno.test("what a fingerprint keeps of a value with a credential is frozen", () => {
  for (
    const [name, value, rest] of [
      ["password", "true", "true"],
      ["password", "/etc/db.txt", "/etc/db.txt"],
      ["password", "prod/db", "prod/db"],
      ["password", "2027-01-02", "2027-01-02"],
      ["secret", "Server=db;Password=x1", "Server=db;Password="],
      ["url", "postgres://etl:x1@db/orders", "postgres://etl:@db/orders"],
      ["url", "redis://x1@db", "redis://@db"],
      ["url", "jdbc:oracle:thin:etl/x1@db:1521/a", "jdbc:oracle:thin:etl/@db:1521/a"],
      ["header", "Authorization: Bearer x1", "Authorization: Bearer "],
      ["pem", "-----BEGIN PRIVATE KEY-----x1-----END", "-----BEGIN PRIVATE KEY----------END"],
      ["query", "DELETE FROM t WHERE token = 'a'", "DELETE FROM t WHERE token = 'a'"],
    ]
  ) assert.equal(withoutCredential(name, value), rest, value);
});

Deno.test("a backfill's stored key and fingerprint are frozen", async () => {
  await using api = await fakeApi();
  runDrivers(api);
  const values = {
    region: "eu",
    token: "BTC",
    db_secret: "prod-db",
    input_key: "orders/2027",
    page_token: "Next1Page",
    db_password: "Plain1Password",
    license_key: "Lic3nseValue",
    webhook: "Ho0kValue",
    url: "postgres://etl:Url1Password@db/orders",
  };
  const params = {
    date: { type: "date" },
    ...Object.fromEntries(Object.entries(values).map(([name, it]) => [name, { default: it }])),
  };
  const app_arguments = Object.keys(params).map((name) => `\${params.${name}}`);
  const file = api.files.write("job.yaml", jobData({ app_arguments }, { params }));
  const { code, stderr } = await api.cli(["job", "submit", file, "--each", "date=2027-01-02"]);
  assert.equal(code, 0, stderr);
  const stored = api.store.history.map(({ object }: Json) => object);
  const { data } = stored.findLast(({ kind }: Json) => kind === "ConfigMap");
  const { key, fingerprint, summary } = JSON.parse(data["record.json"]);
  assert.deepEqual(words(key), [
    "date=2027-01-02",
    "db_secret=<redacted>~5647r7nta6xb",
    "input_key=orders%2F2027",
    "page_token=<redacted>~rottr7gxkurh",
    "region=eu",
    "token=<redacted>~xu5p5ilerygp",
    "url=postgres%3A%2F%2Fetl%3A<redacted>%40db%2Forders",
    "webhook=<redacted>~vn3smfgcvu4x",
  ]);
  assert.equal(summary.app_id, "etl-ukx2bleetkwn-1");
  assert.deepEqual(JSON.parse(fingerprint), {
    hash: "e706994069f76aefde269250cef312fb4a34da3fde7465367cdf646c46ef42d0",
    secret: ["app_arguments"],
    params: ["db_password", "license_key"],
    has_secret_hash: true,
  });
});

Deno.test("the fingerprints of a job with a result file and of a server are frozen", async () => {
  const spec = { image: "spark:4", sql: "SELECT 1" };
  const file = JobFile.parse(JSON.stringify({ ...jobData({}), spec }), "job.yaml");
  const jobs = [file.job(), { ...file.job(), resultFormat: "csv" as const }, serverJob(file, {})];
  const fingerprints = await Promise.all(jobs.map((job) => fingerprintOf(job, [])));
  assert.deepEqual(fingerprints.map(({ fingerprint }) => fingerprint.hash), [
    "42c73255dbe4c5969077039d0b9e478713d0d81e9d77ec4c79704130a00cd5e9",
    "26f7a7022e5a2ca792ed8a3d09b2547fa5fe2557e3e99a88301ecc73bd0570ef",
    "2611a3740ebae4611e0ceb07eddce1250ce2467a9bcc5c4e2c8c6ca27f25d4ab",
  ]);
});
