import assert from "node:assert/strict";
import * as fc from "fast-check";
import { JobSpec } from "../../mod.ts";
import { folder, jobData } from "../support/files.ts";
import { assertRefused, conf, plan, withDriver, withParts } from "../support/plans.ts";

/** What the kubelet makes of a text. */
const expand = (text: string, variables: Record<string, string>) =>
  text.replace(/\$\$|\$\(([^)]*)\)/g, (all, name) => all === "$$" ? "$" : variables[name] ?? all);

const executorEnv = ({ object }) =>
  JSON.parse(object("ConfigMap").data["executor-template.yaml"]).spec.containers[0].env;

/** The driver's variables, arguments and conf, once it runs. */
function started({ container, object }) {
  const env: Record<string, string> = { HOME: "/home", HOST: "db" };
  for (const { name, value, valueFrom } of container.env) {
    env[name] = value === undefined
      ? object("Secret")?.stringData[valueFrom.secretKeyRef?.key] ?? "10.0.0.1"
      : expand(value, env);
  }
  const args = container.args.map((text) => expand(text, env));
  const { conf } = withParts({ resources: [{ spec: { containers: [{ args, env: [] }] } }] });
  return { env, args, conf };
}

Deno.test("expand_env leaves $(NAME) to Kubernetes, and is off by default", async () => {
  const spec = {
    app_path: "s3a://$(HOST)/main.py",
    app_arguments: ["$(HOST)", "$$(HOST)", "$5 $(date +%F)"],
    ...conf({
      "spark.app.host": "$(HOST):1",
      "K.driverEnv.URL": "$(PORT)/$(DB_PASSWORD)",
      "K.driverEnv.PORT": "80",
      "K.driverEnv.DB_PASSWORD": "MARKER",
    }),
  };
  const on = started(await plan({ ...spec, expand_env: true }));
  assert.deepEqual(on.args.slice(-4), ["s3a://db/main.py", "db", "$(HOST)", "$5 $(date +%F)"]);
  assert.deepEqual([on.conf["spark.app.host"], on.env.URL], ["db:1", "80/MARKER"]);
  const off = started(await plan(spec));
  assert.deepEqual(off.args.slice(-4), [spec.app_path, ...spec.app_arguments]);
  assert.deepEqual([off.conf["spark.app.host"], off.env.URL], [
    "$(HOST):1",
    "$(PORT)/$(DB_PASSWORD)",
  ]);
});

Deno.test("a credential beside a reference stays out of pod specs", async () => {
  const url = "jdbc:x://$(HOST)/a?password=MARKER1$$";
  const planned = await plan({
    expand_env: true,
    app_arguments: [url],
    ...conf({
      "spark.app.url": url,
      "K.driverEnv.URL": url,
      "K.driverEnv.DB_PASSWORD": "MARKER2",
      "spark.executorEnv.COPY": "$(DB_PASSWORD)",
      "spark.executor.extraJavaOptions": "-Dcopy=$(DB_PASSWORD)",
    }),
  });
  assert.doesNotMatch(JSON.stringify(planned.pod), /MARKER/);
  const { args, conf: given, env } = started(planned);
  for (const text of [args.at(-1), given["spark.app.url"], env.URL]) {
    assert.equal(text, "jdbc:x://db/a?password=MARKER1$");
  }
  assert.equal(given["spark.executor.extraJavaOptions"], "-Dcopy=$(DB_PASSWORD)");
  assert.deepEqual(executorEnv(planned), [{ name: "COPY", value: "$(DB_PASSWORD)" }]);
});

Deno.test("a reference is refused where it would falsify the plan, leak or stay unexpanded", async () => {
  const cases: [object, RegExp][] = [
    [conf({ "spark.executor.memory": "$(SIZE)" }), /planned offline, so \$\(SIZE\) cannot/],
    [conf({ "K.executor.annotation.a": "$(A)" }), /planned offline/],
    [conf({ "spark.ssl.keyStore": "$(A)" }), /copied into every executor's pod spec/],
    [conf({ "spark.executorEnv.U": "x://$(H)/?password=MARKER" }), /for the credential too/],
    [conf({ "spark.executor.extraJavaOptions": "-Dpassword=MARKER$(A)" }), /credential too/],
    [
      { executor_pod_template_path: "/t.yaml", ...conf({ "spark.executorEnv.U": "$(A)" }) },
      /a template that only Spark reads/,
    ],
    [{ app_path: "local:///$(MAIN)" }, /its ending tells the language/],
  ];
  for (const [spec, expected] of cases) {
    await assertRefused({ expand_env: true, ...spec }, expected);
  }
});

Deno.test("a param's value is never expanded, in a job or in its export", () => {
  using dir = folder();
  const text = "$(HOST)$${params.v}${params.v}(HOME)";
  const file = dir.write(
    "job.yaml",
    jobData({
      expand_env: true,
      app_arguments: [text],
      driver_pod_template: withDriver({ env: [{ name: "OWN", value: text }] }),
      ...conf({
        "spark.app.a": text,
        "K.driverEnv.A": text,
        "spark.executorEnv.A": text,
        "K.driver.annotation.a": "${params.v}",
      }),
    }, { params: { v: {} } }),
  );
  const piece = fc.constantFrom("$", "(", ")", "HOME", "$(HOME)", "${params.v}", "\n", "'");
  fc.assert(fc.property(fc.string({ unit: piece }), (v) => {
    const job = JobSpec.fromFile(file, { params: { v } });
    const planned = withParts({ resources: job.plan().resources });
    const { args, conf, env } = started(planned);
    const onExecutor = expand(executorEnv(planned)[0].value, { HOST: "db", HOME: "/home" });
    for (const found of [args.at(-1), conf["spark.app.a"], env.A, env.OWN, onExecutor]) {
      assert.equal(found, `db$${v}${v}(HOME)`);
    }
    assert.equal(planned.pod.metadata.annotations.a, v);
    assert.deepEqual(
      JobSpec.fromSettings(job.toOperatorKwargs()).plan().resources,
      planned.resources,
    );
  }));
});
