import assert from "node:assert/strict";
import { fakeApi } from "../support/fake-api.ts";
import { jobData } from "../support/files.ts";
import { assertRefused, plan, planOf } from "../support/plans.ts";

const ANNOTATION = "spark-on-k8s.io/alerts";

Deno.test("the setting alerts travels on the driver, whatever starts it", async () => {
  const text = `apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata: {name: etl}
spec:
  image: spark:4
  app_path: local:///etl.py
  alerts: {on: [failure, missed, stuck, recovery], slower_than: 2h, to: data-oncall}
`;
  for (const flags of [[], ["--set=retries=2"], ["--set=schedule=@daily"]]) {
    const { pod } = await planOf(text, ...flags);
    assert.deepEqual(JSON.parse(pod.metadata.annotations[ANNOTATION]), {
      on: ["failure", "missed", "stuck", "recovery"],
      slower_than: 7200,
      to: "data-oncall",
    });
  }
  assert.equal((await plan({})).pod.metadata.annotations[ANNOTATION], undefined);
});

Deno.test("a job cannot name a URL, and the error does not repeat it", async () => {
  const url = "https://hooks.example.com/T0/s3cret";
  await assertRefused({ alerts: { to: url } }, /^(?!.*s3cret).*alerts\.to: .*never a URL/);
  await assertRefused({ alerts: { url } }, /^(?!.*s3cret).*alerts\.url: unknown setting/);
  await assertRefused({ alerts: { on: ["failures"] } }, /alerts\.on\[0\]: unknown value.*failure/);
  const driver_annotations = { [ANNOTATION]: JSON.stringify({ to: url }) };
  await assertRefused({ driver_annotations }, /driver_annotations/);
});

Deno.test("a change of alerts does not make a keyed run another job", async () => {
  await using api = await fakeApi();
  for (const alerts of [undefined, { to: "a" }, { to: "b", on: [] }]) {
    const { code, stderr } = await api.cli(["job", "submit", "-", "--run-key", "k"], {
      stdin: JSON.stringify(jobData({ alerts })),
    });
    assert.equal(code, 0, stderr);
  }
  assert.equal(api.pods().length, 1);
});
