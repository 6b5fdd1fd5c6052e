import assert from "node:assert/strict";
import { commandsIn, flagDefinitions } from "../../lib/cli/parsing/command.ts";
import { PROGRAM } from "../../lib/cli/program.ts";
import { JobSpec } from "../../mod.ts";
import { jobData } from "../support/files.ts";
import { assertRefused, plan } from "../support/plans.ts";

Deno.test("settings take durations and sizes", async () => {
  const durations = {
    "90": 90,
    "90s": 90,
    "5m": 300,
    "5min": 300,
    "1.1h": 3960,
    "1h30m": 5400,
    "7d": 604800,
  };
  for (const [max_runtime, seconds] of Object.entries(durations)) {
    assert.equal((await plan({ max_runtime })).pod.spec.activeDeadlineSeconds, seconds);
  }
  const sizes = {
    "4g": 4096,
    "4Gi": 4096,
    "4GB": 4096,
    "512m": 512,
    "512Mi": 512,
    "1.5g": 1536,
    "0.7g": 717,
  };
  for (const [memory, mib] of Object.entries(sizes)) {
    assert.equal(
      (await plan({ executor_resources: { memory } })).conf["spark.executor.memory"],
      `${mib}m`,
    );
  }
  for (const max_runtime of ["1M", "4g", "-1h", "1500ms", "0s", "1h30"]) {
    await assertRefused({ max_runtime }, /whole number of seconds.* such as 90s/);
  }
  await assertRefused({ max_runtime: "31d" }, /at most/);
  await assertRefused({ driver_resources: { memory: "4h" } }, /such as 512m/);
  await assertRefused({ driver_resources: { cpu: "500m" } }, /whole number of cores/);
});

Deno.test("variables and every flag take them too", () => {
  const env = { SPARK_ON_K8S_STARTUP_TIMEOUT: "2m", SPARK_ON_K8S_DRIVER_MEMORY: "2g" };
  const settings = JobSpec.fromSettings(jobData().spec, { env: (name) => env[name] })
    .toOperatorKwargs();
  assert.deepEqual([settings.startup_timeout, settings.driver_resources], [120, { memory: 2048 }]);
  const flags = commandsIn(PROGRAM).flatMap(([, command]) =>
    Object.entries(flagDefinitions(command))
  );
  const times = flags.filter(([name]) => /(?<!backlog-)timeout|interval|older|runtime/.test(name));
  const sizes = flags.filter(([name]) => /memory(?!-price)/.test(name));
  assert.ok(times.length > 10 && sizes.length > 5);
  for (const [name, { parse }] of times) {
    assert.deepEqual([parse!("2h"), parse!("2")], [7200, 2], name);
  }
  for (const [name, { parse }] of sizes) {
    assert.deepEqual([parse!("2Gi"), parse!("2")], [2048, 2], name);
  }
});

Deno.test("an unknown setting gets only a hint that fits", async () => {
  await assertRefused({ owner: 3 }, /unknown setting$/);
  await assertRefused({ interval: "@daily" }, /unknown setting$/);
  await assertRefused({ environment: {} }, /goes in env, or in env_from_secrets$/);
  await assertRefused({ tolerations: [] }, /goes in driver_pod_template/);
  await assertRefused({ "spark.sql.ansi.enabled": true }, /goes in spark_conf$/);
  await assertRefused({ params: {} }, /at the top of the file$/);
});
