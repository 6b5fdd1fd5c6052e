import assert from "node:assert/strict";
import * as fc from "fast-check";
import { jobFromSettings } from "../../lib/job/environment.ts";
import { mergeLayers, plainLayer } from "../../lib/job/layers.ts";
import { buildRun } from "../../lib/plan/build.ts";
import { declaredId, keyedRunId, newRunId, runKeyId } from "../../lib/job/run-identity.ts";
import { parseQuantity } from "../../lib/pod/quantity.ts";
import { splitSql } from "../../lib/spark/sql.ts";
import { parseSize } from "../../lib/spark/values.ts";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { jobData } from "../support/files.ts";
import { mutations } from "../support/mutations.ts";

const SEEDED = { seed: 2027, numRuns: 200 };

const jobOf = (settings: object) =>
  jobFromSettings([plainLayer({ ...jobData().spec, ...settings })], () => undefined);

function frozen<T>(value: T): T {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

Deno.test("any name gives valid object names and labels", async () => {
  const names = fc.oneof(
    fc.string({ unit: "grapheme", maxLength: 120, size: "max" }),
    fc.stringMatching(/^[-a-c0-2._]{0,90}$/, { size: "max" }),
  );
  await fc.assert(
    fc.asyncProperty(names, fc.integer({ min: 1, max: 9999 }), async (name, attempt) => {
      const job = jobOf({ name, secret_values: { A: "a" }, executor_pod_template: { spec: {} } });
      for (
        const id of [
          declaredId(name),
          newRunId(name),
          keyedRunId(await runKeyId(name, "key"), attempt),
        ]
      ) {
        const { pod, dependents } = buildRun(job, id);
        const label = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
        for (
          const text of [
            pod.metadata.name,
            dependents[0].metadata.name,
            id.sparkAppId,
            ...Object.values(pod.metadata.labels),
          ]
        ) assert.match(text, label);
        for (const { metadata } of dependents) {
          assert.match(metadata.name, /^[a-z][-a-z0-9]{0,251}[a-z0-9]$/);
        }
      }
    }),
    SEEDED,
  );
});

const key = fc.constantFrom("a", "b", "c", "d");
const distinct = (entry: (name: string) => object) =>
  fc.uniqueArray(key).map((names) => names.map(entry));

Deno.test("merging a template changes no input, loses no key and lets explicit entries win", () => {
  const volumes = (medium: string) => distinct((name) => ({ name, emptyDir: { medium } }));
  fc.assert(
    fc.property(
      volumes("template"),
      volumes("explicit"),
      distinct((name) => ({ name, value: "v" })),
      (own, explicit, env) => {
        const container = {
          name: "driver",
          command: ["x"],
          env,
          resources: { limits: { cpu: "4" } },
          volumeMounts: own.map(({ name }) => ({ name, mountPath: `/${name}` })),
        };
        const template = frozen({
          metadata: { labels: { "spark-ui-proxy": "true" } },
          spec: { containers: [container], volumes: own, serviceAccount: "x" },
        });
        const job = jobOf(
          frozen({
            driver_pod_template: template,
            executor_pod_template: template,
            volumes: explicit,
            spark_conf: { "spark.kubernetes.driver.request.cores": "1" },
          }),
        );
        frozen(job.settings);
        const { pod } = buildRun(job);
        assert.deepEqual(buildRun(job).pod, pod);
        const expected = new Map([...own, ...explicit].map((volume) => [volume.name, volume]));
        assert.deepEqual(pod.spec.volumes.slice(0, -1), [...expected.values()]);
      },
    ),
    SEEDED,
  );
});

Deno.test("merging a profile changes no input, and merging it again changes nothing", () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.dictionary(
      fc.constantFrom("a", "b", "__proto__"),
      fc.oneof({ maxDepth: 3 }, fc.nat(), fc.constant(null), fc.array(fc.nat()), tie("tree")),
    ),
  }));
  fc.assert(
    fc.property(tree, tree, (base, profile) => {
      const [first, second] = [base, profile].map((data) => plainLayer(frozen(data)));
      const merged = mergeLayers([first, second]);
      assert.equal(JSON.stringify(mergeLayers([first, second, second])), JSON.stringify(merged));
      for (const [name, value] of Object.entries(profile)) {
        assert.equal(Object.hasOwn(merged, name), value !== null);
        if (Array.isArray(value)) assert.deepEqual(merged[name], value);
      }
    }),
    SEEDED,
  );
});

Deno.test("every spelling of a quantity or a size is the same amount", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 999_999 }), (n) => {
      for (
        const text of [`${n}m`, (n / 1000).toFixed(3), `${n}e-3`, `${n}000u`, `${n - 1}.001m`]
      ) assert.equal(parseQuantity(text, "cpu"), n, text);
      for (
        const text of [`${n}Mi`, `${n * 1024}Ki`, `${n * 2 ** 20}`, `${(n / 1024).toFixed(10)}Gi`]
      ) assert.equal(parseQuantity(text, "memory"), n * 2 ** 20, text);
      for (const text of [`${n}m`, `${n}MB`, `${n * 1024}k`, `${n * 2 ** 20}b`, `${n}`]) {
        assert.equal(parseSize(text, 2 ** 20), n * 2 ** 20, text);
      }
      for (const text of [`${n}Mi`, `${n}.5g`, `${n} m`, `-${n}m`]) {
        assert.equal(
          parseSize(text, 1),
          undefined,
          text,
        );
      }
    }),
    SEEDED,
  );
});

Deno.test("an argument is itself again once the kubelet has expanded it", () => {
  const text = fc.array(
    fc.constantFrom("$", "(", ")", "HOME", "$(SPARK_DRIVER_BIND_ADDRESS)", "'", "\n", "é"),
  ).map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, (argument) => {
      const sent = buildRun(jobOf({ app_arguments: [argument] })).pod.spec.containers[0].args.at(
        -1,
      );
      assert.equal(
        sent.replace(/\$\$|\$\(\w*\)/g, (found) => found === "$$" ? "$" : "expanded"),
        argument,
      );
    }),
    SEEDED,
  );
});

Deno.test("only a semicolon outside strings and comments ends a SQL statement", () => {
  const part = fc.constantFrom(
    "x",
    "';'",
    '";"',
    "`;`",
    "'\\';'",
    "r'\\'",
    "'a'';'",
    "x -- ;'\n1",
    "x /* ; /* ' */ ; */",
    "/*+ HINT */ x",
    "1 - 1",
  );
  const statement = fc.array(part, { minLength: 1 }).map((parts) => parts.join(" "));
  fc.assert(
    fc.property(
      fc.array(statement),
      fc.constantFrom("", ";", ";\n-- end", "; /* end */ ;"),
      (statements, end) => {
        const split = splitSql(statements.join(";\r\n") + end);
        const texts = split.statements.map((tokens) =>
          tokens.map(({ text }) => text).join("").trim()
        );
        assert.deepEqual([texts, split.unclosed], [statements, undefined]);
      },
    ),
    SEEDED,
  );
  assert.deepEqual(splitSql("a;\nb 'c").unclosed, { what: "' quote", line: 2 });
});

Deno.test("settings of any shape are planned or refused, and never crash", () => {
  const container = {
    name: "a",
    image: "a",
    env: [{ name: "A", value: "a" }],
    ports: [{ containerPort: 1 }],
    volumeMounts: [{ name: "v", mountPath: "/v", subPath: "a" }],
    resources: { requests: { cpu: "1" } },
  };
  const template = {
    metadata: { labels: { a: "a" } },
    spec: {
      containers: [{ ...container, name: "driver", ports: [] }, container],
      volumes: [{ name: "v" }],
      tolerations: [{ key: "a" }],
      runtimeClassName: "a",
      resources: { limits: { cpu: "9" } },
    },
  };
  const settings = {
    name: "a",
    driver_pod_template: template,
    executor_pod_template: template,
    driver_init_containers: [{ ...container, name: "init" }],
    executor_volume_mounts: [{ name: "v", mountPath: "/w" }],
    executor_instances: { min: 1, max: 2, initial: 1 },
    spark_conf: {
      "spark.driver.port": "7000",
      "spark.executor.memory": "1g",
      "spark.x.password": "a",
    },
    spark_conf_from_secrets: { "spark.y": { name: "a", key: "a" } },
    secret_values: { A: "a" },
    app_arguments: ["a"],
  };
  buildRun(jobOf(settings));
  for (const mutated of mutations(settings)) {
    try {
      buildRun(jobOf(mutated));
    } catch (error) {
      assert.ok(error instanceof SparkOnK8SError, `${error.stack}\n${JSON.stringify(mutated)}`);
    }
  }
});
