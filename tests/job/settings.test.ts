import assert from "node:assert/strict";
import { describeSettings } from "../../lib/job/schema.ts";
import { JobSpec } from "../../mod.ts";
import { settingTypes, TYPES_FILE } from "../../scripts/setting-types.ts";
import { cli } from "../support/cli.ts";
import { plan, withParts } from "../support/plans.ts";

Deno.test("the public types of settings are current; else run `deno task generate`", () => {
  assert.equal(Deno.readTextFileSync(TYPES_FILE), settingTypes());
});

Deno.test("each setting's flag is in the help, and no name is used twice", async () => {
  const { stdout } = await cli(["app", "submit", "--help"]);
  const settings = describeSettings();
  for (const { flag } of settings) if (flag) assert.match(stdout, new RegExp(`--${flag.name}\\b`));
  const names = settings.flatMap(({ variable, flag, conf }) => [variable, flag?.name, conf]).filter(
    Boolean,
  );
  assert.equal(new Set(names).size, names.length);
});

Deno.test("a setting at its stated default changes no pod's size", async () => {
  const { capacity, container, namespace, pod } = await plan({});
  for (const { name, default: value, inJobFiles } of describeSettings()) {
    if (value === undefined || !inJobFiles || name.startsWith("schedule.")) continue;
    const spelled = await plan({}, `--set=${name}=${value.split(",")[0]}`);
    assert.deepEqual(
      [
        spelled.capacity,
        spelled.container.imagePullPolicy,
        spelled.namespace,
        spelled.pod.spec.serviceAccountName,
      ],
      [capacity, container.imagePullPolicy, namespace, pod.spec.serviceAccountName],
      name,
    );
  }
});

Deno.test("a whole number's variable reaches its conf key", () => {
  for (const { type, variable, conf, unit } of describeSettings()) {
    if (type !== "integer" || !variable || !conf) continue;
    const env = (name: string) => name === variable ? "777" : undefined;
    const job = JobSpec.fromSettings({ image: "a", app_path: "local:///a.jar" }, { env });
    assert.equal(withParts(job.plan().toDict()).conf[conf], unit ? "777m" : "777", variable);
  }
});
