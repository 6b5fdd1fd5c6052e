import assert from "node:assert/strict";
import { join } from "pathe";
import { exited, fakeApi } from "../support/fake-api.ts";
import { filesBelow, folder } from "../support/files.ts";

/** The TypeScript examples of the JSDoc comments and of the docs. */
function examples(): string[] {
  const texts = ["mod.ts", ...filesBelow("lib"), ...filesBelow("docs")]
    .map((file) => Deno.readTextFileSync(file).replace(/^ +\* ?/gm, ""));
  return texts.flatMap((text) =>
    [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code)
  );
}

Deno.test("every example of the library type-checks and runs", async () => {
  await using api = await fakeApi();
  const kubelet = setInterval(() => {
    for (
      const pod of api.pods().filter(({ spec }) => !spec.nodeName && !spec.schedulingGates?.length)
    ) {
      api.report(pod, "Succeeded", { driver: exited(0) });
    }
  }, 20);
  using _ = { [Symbol.dispose]: () => clearInterval(kubelet) };
  using dir = folder();
  const library = JSON.stringify(join(Deno.cwd(), "mod.ts"));
  const imports = examples().map((code, index) => {
    const file = dir.write(`${index}.ts`, code.replace('"@spark-on-k8s/spark-on-k8s"', library));
    return `await import(${JSON.stringify(file)});`;
  });
  assert.ok(imports.length >= 8);
  const { success, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--check", "--config=deno.json", dir.write("all.ts", imports.join("\n"))],
    env: {
      KUBECONFIG: api.kubeconfig,
      SPARK_ON_K8S_CONFIG_FILE: api.kubeconfig,
      SPARK_ON_K8S_CONTEXT: "",
      SPARK_ON_K8S_IN_CLUSTER: "",
    },
  }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  assert.ok(api.pods().length >= 4);
});
