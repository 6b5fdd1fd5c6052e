// Which commands build an image, and what they then run. The layer that needs a pod is there already.
import assert from "node:assert/strict";
import { layerInputs } from "../../lib/images/pod/inputs.ts";
import { JobSpec, SparkOnK8S } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { fakeApi } from "../support/fake-api.ts";
import { refusal } from "../support/fake-store.ts";
import { denial, FakeRegistry } from "../support/fake-registry.ts";
import { folder, jobData } from "../support/files.ts";
import { build, pullWhole, requestIn } from "../support/images.ts";

const ARCH = "kubernetes.io/arch";

async function project(spec: object = {}, rest: object = {}) {
  const stack = new AsyncDisposableStack();
  const [registry, api] = [stack.use(await FakeRegistry.start()), stack.use(await fakeApi())];
  const dir = stack.use(folder({ "main.py": "print(1)" }));
  const { base, repository } = requestIn(registry);
  const installed = [{ kind: "java", inputs: layerInputs({}, "java") }];
  await build({ base, repository, files: [], installed });
  registry.calls.length = 0;
  const write = (name: string, changes: object = {}) => {
    const own = {
      image: base,
      build: { repository },
      files: [dir.at("main.py")],
      app_path: "main.py",
    };
    return dir.write(`jobs/${name}.yaml`, jobData({ ...own, ...spec, ...changes }, rest, name));
  };
  return {
    ...{ registry, api, dir, repository, write, file: write("etl") },
    writes: () => registry.calls.filter(({ name }) => !/^(?:GET|HEAD) /.test(name)).length,
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

Deno.test("job build prints the image that a submit then runs, on nodes of its architecture", async () => {
  await using it = await project();
  const built = await cli(["job", "build", it.file]);
  const image = built.stdout.trim();
  assert.match(image, /\/data\/etl@sha256:[\da-f]{64}$/, built.stderr);
  assert.ok(pullWhole(it.registry, image).tars.some((tar) => tar.includes("print(1)")));
  const writes = it.writes();
  assert.equal((await it.api.cli(["job", "submit", it.file])).code, 0);
  const [{ spec: { containers: [driver], nodeSelector } }] = it.api.pods();
  assert.deepEqual([driver.image, nodeSelector, it.writes()], [image, { [ARCH]: "amd64" }, writes]);
  assert.ok(driver.args.includes(`spark.kubernetes.container.image=${image}`));
  assert.ok(driver.args.includes(`spark.kubernetes.node.selector.${ARCH}=amd64`));
});

Deno.test("job build passes over a folder's other jobs, and refuses one that is named", async () => {
  await using it = await project();
  const [, plain] = [it.write("second"), it.write("plain", { build: undefined })];
  const { images } = (await cli(["job", "build", it.dir.at("jobs"), "--output=json"])).json();
  assert.deepEqual(images.map(({ name }) => name), ["etl", "second"]);
  assert.equal(images[0].reference, images[1].reference);
  const { code, stderr } = await cli(["job", "build", it.file, plain]);
  assert.deepEqual([code, /plain\.yaml: error: has nothing to build; add `build:/.test(stderr)], [
    1,
    true,
  ]);
});

Deno.test("another index makes its own layer again, and another proxy makes none", async () => {
  await using it = await project({ requirements: ["acme"], packages: ["a:b:1"] });
  it.api.on("POST pods", () => refusal(403, "no builds here"));
  /** The tags of the layers that a build looks for, and the variables of its pod. */
  async function tried(spec: object) {
    it.registry.calls.length = 0;
    const { stderr } = await it.api.cli(["job", "build", it.write("etl", spec)]);
    assert.match(stderr, /no builds here/);
    const asked = it.registry.calls.map(({ url }) => url).join();
    const [{ env }] = it.api.calls.findLast(({ method }) => method === "POST").body.spec.containers;
    const kinds = ["java", "packages", "python"];
    return { env, tags: kinds.map((kind) => [kind, asked.match(`${kind}-\\w{40}`)[0]]) };
  }
  const plain = await tried({});
  const url = "https://other.invalid";
  for (
    const [spec, expected] of [
      [{ env: { PIP_INDEX_URL: url } }, ["python"]],
      [{ env_from_secrets: { PIP_INDEX_URL: { name: "index", key: "url" } } }, ["python"]],
      [{ env: { DEFAULT_ARTIFACT_REPOSITORY: url } }, ["packages"]],
      [{ env: { HTTPS_PROXY: url } }, []],
    ]
  ) {
    const { env, tags } = await tried(spec);
    const changed = tags.filter(([, tag], at) => tag !== plain.tags[at][1]).map(([kind]) => kind);
    assert.deepEqual([changed, env[0].name], [expected, Object.keys(Object.values(spec)[0])[0]]);
  }
});

Deno.test("a submit that attaches asks no registry, and a changed file is another job", async () => {
  await using it = await project();
  const submit = () => it.api.cli(["job", "submit", it.file, "--run-key=monday", "--output=json"]);
  await submit();
  it.registry.calls.length = 0;
  assert.equal((await submit()).json().attached, true);
  it.dir.write("main.py", "print(2)");
  assert.equal((await submit()).json().error.code, "run_conflict");
  assert.deepEqual([it.registry.calls, it.api.pods().length], [[], 1]);
});

Deno.test("a backfill builds once, and a refused push creates nothing", async () => {
  await using it = await project({ app_arguments: ["${params.n}"], app_waiter: "no_wait" }, {
    params: { n: {} },
  });
  const submit = () => it.api.cli(["job", "submit", it.file, "--each=n=a,b,c"]);
  const { fault } = it.registry;
  it.registry.fault = (call, proceed) =>
    call.name === "POST upload" ? denial(403, "DENIED", "read only") : proceed();
  const refused = await submit();
  assert.match(refused.stderr, /read only/);
  assert.deepEqual([refused.code, it.api.pods()], [1, []]);
  it.registry.fault = fault;
  const { stderr } = await submit();
  assert.equal(stderr.match(/Building on/g)?.length, 1, stderr);
  assert.equal(new Set(it.api.pods().map(({ spec }) => spec.containers[0].image)).size, 1);
  assert.equal(it.api.pods().length, 3);
});

Deno.test("a deploy follows the files, and a dry run or a render builds nothing", async () => {
  await using it = await project({ schedule: "@daily" });
  const deploy = async (...flags: string[]) =>
    (await it.api.cli(["job", "deploy", it.file, "--output=json", ...flags])).json().action;
  const unbuilt = await cli(["job", "render", it.file]);
  assert.match(unbuilt.stderr, /has not been built\. Run `spark-on-k8s job build`/);
  assert.equal((await it.api.cli(["job", "submit", it.file, "--dry-run=server"])).code, 0);
  assert.deepEqual([await deploy("--dry-run=server"), unbuilt.stdout, it.writes()], [
    "created",
    "",
    0,
  ]);

  const actions = [await deploy(), await deploy("--dry-run=server"), await deploy()];
  it.dir.write("main.py", "print(2)");
  actions.push(await deploy("--dry-run=server"), await deploy());
  assert.deepEqual(actions, ["created", "unchanged", "unchanged", "updated", "updated"]);
  const imageOf = (objects) =>
    objects.find(({ kind }) => kind === "CronJob").spec.jobTemplate.spec.template.spec.containers[0]
      .image;
  const image = imageOf(it.api.store.objects);
  assert.ok(pullWhole(it.registry, image).tars.some((tar) => tar.includes("print(2)")));
  assert.equal(
    imageOf((await cli(["job", "render", it.file, "--output=json"])).json().resources),
    image,
  );
});

Deno.test("a file that changes after it was hashed gets into no image", async () => {
  await using it = await project();
  const job = JobSpec.fromFile(it.file);
  job.diff(job);
  it.dir.write("main.py", "print(2)");
  using spark = new SparkOnK8S({ env: () => undefined });
  await assert.rejects(spark.build([job]), /main\.py: has changed since the job was loaded/);
  const [{ built }] = await spark.build([it.file]);
  assert.ok(built);
});
