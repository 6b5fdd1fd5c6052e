import assert from "node:assert/strict";
import { JobSpec, validate } from "../../mod.ts";
import { folder, JOB_HEAD, jobData } from "../support/files.ts";
import { assertRefused } from "../support/plans.ts";

const BASE = `spec:
  priorityClassName: low
  hostname: base
  tolerations: [{key: spot, tolerationSeconds: 60}]
  volumes: [{name: scratch, emptyDir: {}}, {name: old, emptyDir: {}}]
  containers:
    - name: driver
      env: [{name: A, value: a}, {name: B, value: b}]
      ports: [{containerPort: 90, name: web}]
      volumeMounts: [{name: scratch, mountPath: /scratch}]
    - {name: proxy, image: "proxy:1", args: [a, b]}
`;

Deno.test("a list of templates is merged in order, by key", () => {
  const valueFrom = { secretKeyRef: { name: "s", key: "k" } };
  const changes = {
    spec: {
      hostname: null,
      tolerations: [{ tolerationSeconds: 60, key: "spot" }, { key: "gpu" }],
      volumes: [{ name: "scratch", configMap: { name: "c" } }, { name: "old", $patch: "delete" }],
      containers: [{ name: "proxy", args: ["c"] }, {
        name: "driver",
        env: [{ name: "C", value: "c" }, { name: "A", valueFrom }],
        ports: [{ containerPort: 90, protocol: "TCP", name: "http" }],
        volumeMounts: [{ mountPath: "/scratch", readOnly: true }],
      }],
    },
  };
  using dir = folder({
    "base.yaml": BASE,
    "job.yaml": jobData({
      driver_pod_template: ["base.yaml", changes, "{spec: {priorityClassName: high}}"],
    }),
  });
  const { settings, template_files } = JobSpec.fromFile(dir.at("job.yaml")).export();
  assert.deepEqual(template_files, ["driver_pod_template"]);
  assert.deepEqual(settings.driver_pod_template, {
    spec: {
      priorityClassName: "high",
      tolerations: [{ key: "spot", tolerationSeconds: 60 }, { key: "gpu" }],
      volumes: [{ name: "scratch", configMap: { name: "c" } }],
      containers: [{
        name: "driver",
        env: [{ name: "A", valueFrom }, { name: "B", value: "b" }, { name: "C", value: "c" }],
        ports: [{ containerPort: 90, protocol: "TCP", name: "http" }],
        volumeMounts: [{ name: "scratch", mountPath: "/scratch", readOnly: true }],
      }, { name: "proxy", image: "proxy:1", args: ["c"] }],
    },
  });
});

Deno.test("an error in a merged template points to the part that has it", async () => {
  using dir = folder({
    "base.yaml": BASE.replace("name: web", "name: WEB"),
    "job.yaml": `${JOB_HEAD}  driver_pod_template:
    - base.yaml
    - spec:
        containers:
          - name: driver
            volumeMounts: [{name: none, mountPath: /none}]
`,
  });
  const { problems } = validate([dir.at("job.yaml")]).files[0].error!;
  assert.deepEqual(problems.map(({ file, line, path }) => [file, line, path]), [
    [dir.at("base.yaml"), 9, "spec.containers[0].ports[0].name"],
    [dir.at("job.yaml"), 13, "spec.driver_pod_template[1].spec.containers[0].volumeMounts[0]"],
  ]);
  const volume = { name: "a", emptyDir: {} };
  await assertRefused(
    { driver_pod_template: [{}, { spec: { volumes: [volume, volume] } }] },
    /\[1\].spec.volumes\[1\]: duplicate/,
  );
  await assertRefused(
    { driver_pod_template: [{}, "absent.yaml"] },
    /\[1\]: absent.yaml cannot be read/,
  );
  await assertRefused({ driver_pod_template: [[{}]] }, /\[0\]: expected a Pod mapping/);
  await assertRefused(
    { driver_pod_template: [{ kind: "Job" }, { kind: "Pod" }] },
    /\[0\]: .* kind Pod/,
  );
  await assertRefused({ driver_pod_template: [] }, /must hold 1 to 50/);
});

Deno.test("replacing a template file gets a warning, unless by a list or null", () => {
  const mapping = { spec: { hostname: "own" } };
  const profiles = Object.entries({
    mapping,
    file: "other.yaml",
    same: "base.yaml",
    list: [mapping],
    none: null,
  })
    .map(([name, driver_pod_template]) => [name, { spec: { driver_pod_template } }]);
  using dir = folder({
    "base.yaml": { spec: { priorityClassName: "low" } },
    "other.yaml": mapping,
    "job.yaml": jobData({ driver_pod_template: "base.yaml" }, {
      profiles: Object.fromEntries(profiles),
    }),
  });
  const results = validate([dir.at("job.yaml")], { all_profiles: true }).files[0].profiles;
  const warned = results.filter(({ warnings }) => warnings.length > 0);
  assert.deepEqual(warned.map(({ profile }) => profile), ["mapping", "file"]);
  for (const { profile, warnings: [{ path, message }] } of warned) {
    assert.equal(path, `profiles.${profile}.spec.driver_pod_template`);
    assert.match(message, /^replaces all of \S+ spec.driver_pod_template; .* write a list/);
  }
  const replaced = JobSpec.fromFile(dir.at("job.yaml"), { profile: "mapping" });
  assert.deepEqual(replaced.toOperatorKwargs().driver_pod_template, mapping);
});
