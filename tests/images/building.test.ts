import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import * as fc from "fast-check";
import { findLayeredImage, type Install } from "../../lib/images/ensure.ts";
import { divide } from "../../lib/images/file-layers.ts";
import type { ImageProgress } from "../../lib/images/types.ts";
import { tarHeader } from "../../lib/job/archives.ts";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { FakeRegistry } from "../support/fake-registry.ts";
import { folder } from "../support/files.ts";
import {
  build,
  imageFile,
  INSTALLED,
  pullWhole,
  requestIn,
  standInPod,
} from "../support/images.ts";
import { connectTo, envOf, reply, serve } from "../support/loopback.ts";

const MIB = 2 ** 20;
const uploaded = (registry: FakeRegistry) =>
  registry.named("PUT upload").reduce((sum, { body }) => sum + body.length, 0);

function tar(...args: string[]) {
  const env = { TZ: "UTC", LC_ALL: "C.UTF-8" };
  return new TextDecoder().decode(new Deno.Command("tar", { args, env }).outputSync().stdout);
}

for (const format of ["docker", "oci"] as const) {
  Deno.test(`an image in ${format}'s format is its base with layers and variables added`, async () => {
    await using registry = await FakeRegistry.start();
    const request = { ...requestIn(registry), base: registry.addBase({ format }) };
    const long = `pkg/${"é".repeat(80)}/a b.py`;
    const files = [imageFile(long, "x = 1"), imageFile("empty", "")];
    const image = await build({ ...request, files, installed: INSTALLED });
    const baseDigest = registry.shelf("spark").tags.get("4");
    assert.deepEqual({ ...image, reference: image.reference.split("@")[0] }, {
      reference: request.repository,
      base: `${registry.host}/spark@${baseDigest}`,
      architecture: "amd64",
      built: true,
      versions: { python: ["numpy==2.3.1"] },
    });
    const { manifest, config: { config }, tars } = pullWhole(registry, image.reference);
    assert.ok(manifest.mediaType.includes(format));
    assert.deepEqual(config.Env, ["PATH=/bin", "JAVA_HOME=/fast=java"]);
    assert.deepEqual([config.User, config.Entrypoint], ["185", ["/start"]]);
    assert.equal(tars.length, 4);

    using out = folder({ "layer.tar": tars[3] });
    tar("-xf", out.at("layer.tar"), "-C", out.path);
    assert.equal(Deno.readTextFileSync(out.at(`opt/spark/job-files/${long}`)), "x = 1");
    const listed = tar("-tvf", out.at("layer.tar"), "--numeric-owner").trim().split("\n");
    assert.equal(listed.length, 5, "the base's own folders have no entry");
    for (const line of listed) assert.match(line, /^[d-]rwxr-xr-x 0\/0 .* 2000-01-01 00:00 opt/);
  });
}

Deno.test("the same files make the same image in any order and in any registry", async () => {
  await using one = await FakeRegistry.start();
  await using other = await FakeRegistry.start();
  const files = ["b.py", "a/c.py", "a.py"].map((name) => imageFile(name, name));
  const first = await build({ ...requestIn(one), files });
  const repository = `${other.host}/elsewhere`;
  const second = await build({ base: one.addBase(), repository, files: files.toReversed() });
  assert.equal(first.reference.split("@")[1], second.reference.split("@")[1]);
});

Deno.test("an image that exists costs three reads, and findImage writes nothing", async () => {
  await using registry = await FakeRegistry.start();
  const request = { ...requestIn(registry), files: [imageFile("a", "a")], installed: INSTALLED };
  assert.equal(await findLayeredImage(request, { env: envOf({}) }), undefined);
  assert.deepEqual([...registry.repositories.keys()], ["spark"]);
  const image = await build(request);
  registry.habits.readOnly = true;
  registry.calls.length = 0;
  assert.deepEqual(await build(request), { ...image, built: false });
  const calls = registry.calls.map(({ name }) => name);
  assert.deepEqual(calls, ["HEAD manifest", "GET manifest", "GET blob"]);
  assert.deepEqual(await findLayeredImage(request, { env: envOf({}) }), { ...image, built: false });
});

Deno.test("an edit packs no large file again, starts no pod and uploads kilobytes", async () => {
  await using registry = await FakeRegistry.start();
  const [jar, pod, steps] = [
    imageFile("a.jar", randomBytes(2 * MIB)),
    standInPod(),
    [] as string[],
  ];
  const request = { ...requestIn(registry), installed: INSTALLED };
  const onProgress = ({ message }: ImageProgress) => steps.push(message);
  const modules = Array.from({ length: 300 }, (_, i) => imageFile(`m/${i}.py`, randomBytes(4096)));
  const files = [jar, imageFile("rates.csv", randomBytes(MIB / 2)), ...modules];
  const first = await build({ ...request, files: [...files, imageFile("main.py", "1")] }, {
    install: pod.install,
    onProgress,
  });
  assert.deepEqual(steps.slice(1), ["Packing a.jar (2.0 MiB)", "Pushing a.jar (2.0 MiB)"]);
  registry.calls.length = 0;
  const second = await build({ ...request, files: [...files, imageFile("main.py", "2")] }, pod);
  assert.deepEqual([jar.reads, pod.orders.length, second.versions], [1, 1, first.versions]);
  assert.ok(uploaded(registry) < MIB / 4, `${uploaded(registry)} bytes`);
  const [before, after] = [first, second].map((it) => pullWhole(registry, it.reference).config);
  assert.deepEqual(after.config, before.config);
  assert.equal(new Set(after.rootfs.diff_ids).difference(new Set(before.rootfs.diff_ids)).size, 1);
});

Deno.test("a pod makes only the layers whose inputs or base have changed", async () => {
  await using registry = await FakeRegistry.start();
  const [request, pod] = [requestIn(registry), standInPod()];
  await build({ ...request, installed: INSTALLED }, pod);
  await build({ ...request, installed: [INSTALLED[0], { kind: "python", inputs: "c" }] }, pod);
  registry.addBase({ content: "patched" });
  const { base } = await build({ ...request, installed: INSTALLED }, pod);
  const kinds = pod.orders.map(({ kinds }) => kinds.join());
  assert.deepEqual(kinds, ["java,python", "python", "java,python"]);
  assert.equal(pod.orders[2].image, base);
  assert.throws(() => Deno.statSync(pod.orders[2].folder), Deno.errors.NotFound);
});

Deno.test("many jobs that are built at once share one pod and one copy of the base", async () => {
  await using registry = await FakeRegistry.start({ mounts: "started as uploads" });
  const [request, pod] = [{ ...requestIn(registry), installed: INSTALLED }, standInPod()];
  const jar = imageFile("a.jar", randomBytes(MIB));
  const images = await Promise.all(Array.from(
    { length: 12 },
    (_, i) => build({ ...request, files: [jar, imageFile("main.py", `${i}`)] }, pod),
  ));
  assert.equal(new Set(images.map(({ reference }) => reference)).size, 12);
  const mounts = registry.named("POST upload").filter(({ url }) => url.searchParams.has("mount"));
  assert.deepEqual([pod.orders.length, jar.reads, mounts.length], [1, 1, 1]);
});

for (const immutableTags of [false, true]) {
  const tags = immutableTags ? "cannot move" : "move";
  Deno.test(`two builds at once both succeed and keep a tag, where tags ${tags}`, async () => {
    await using registry = await FakeRegistry.start({ immutableTags });
    const request = { ...requestIn(registry), installed: INSTALLED };
    // Under another name for the registry, a build shares nothing with the others of this process.
    const repository = request.repository.replace("127.0.0.1", "localhost");
    let other = "";
    const install: Install = async (order, signal) => {
      other = (await build({ ...request, repository })).reference;
      return await standInPod().install(order, signal);
    };
    const { reference } = await build(request, { install });
    assert.notEqual(reference.split("@")[1], other.split("@")[1]);
    registry.deleteUntagged("data/etl");
    for (const each of [reference, other]) pullWhole(registry, each);
    assert.equal((await build(request)).built, false);
  });
}

Deno.test("no pod starts for someone who may not push", async () => {
  await using registry = await FakeRegistry.start();
  const [request, pod] = [requestIn(registry), standInPod()];
  await build(request);
  registry.habits.readOnly = true;
  await assert.rejects(
    build({ ...request, installed: INSTALLED }, pod),
    /Cannot push to \S+\/data\/etl: \S+ answered with HTTP status 403: DENIED: you may only read/,
  );
  assert.deepEqual(pod.orders, []);
});

Deno.test("a file that cannot be packed stops the pod, and waits until it has gone", async () => {
  await using registry = await FakeRegistry.start();
  const changed = new SparkOnK8SError("read_error", "main.py has changed");
  const request = { ...requestIn(registry), installed: INSTALLED };
  let state = "not started";
  const install: Install = async (_, signal) => {
    state = "running";
    await new Promise((resolve) => signal.addEventListener("abort", () => setTimeout(resolve, 20)));
    state = "gone";
    throw signal.reason;
  };
  function* chunks() {
    while (state !== "running") yield new Uint8Array(1024);
    throw changed;
  }
  const files = [{ ...imageFile("main.py", "1"), chunks }];
  await assert.rejects(build({ ...request, files }, { install }), changed);
  assert.deepEqual([state, registry.shelf("data/etl").tags.size], ["gone", 0]);
  await assert.rejects(
    build({ ...requestIn(registry), files: [imageFile("a/.wh.b", "")] }),
    /a\/\.wh\.b: cannot be in an image/,
  );
});

Deno.test("the job chooses the architecture, or else the nodes, or else the base", async () => {
  await using registry = await FakeRegistry.start();
  let nodes: string[] | undefined;
  await using server = await serve(({ query }, response) => {
    const [, wanted] = /^pool=spark,kubernetes\.io\/arch=(\w+)$/.exec(query.get("labelSelector")!)!;
    const items = nodes?.map((it) => it.split(" ")).filter(([it]) => it === wanted)
      .map(([, key]) => ({
        metadata: { labels: { pool: "spark" } },
        spec: { taints: key ? [{ key, effect: "NoSchedule" }] : [] },
      }));
    reply(response, { items }, nodes ? 200 : 403);
  });
  using api = connectTo({ server: server.url });
  const both = ["arm64", "amd64"];
  const cases: [base: string | string[], job: string | undefined, typeof nodes, RegExp][] = [
    [both, "arm64", ["amd64"], /^arm64 .* for arm64$/],
    [both, undefined, ["arm64"], /^arm64 .* for arm64$/],
    [both, undefined, both, /^amd64 .* for amd64$/],
    [both, undefined, undefined, /^amd64 .* for amd64, since no node for it could be seen/],
    [both, undefined, ["amd64 system", "arm64 batch"], /^arm64 /],
    [["arm64"], undefined, undefined, /^arm64 /],
    ["arm64", undefined, undefined, /^arm64 .* for arm64$/],
    ["arm64", "amd64", undefined, /is for arm64, and not for amd64/],
    [["amd64"], undefined, ["arm64"], /is for amd64, and not for arm64/],
    [["amd64", "s390x"], "arm64", undefined, /is for amd64 and s390x, and not for arm64/],
  ];
  for (const [index, [offered, architecture, present, expected]] of cases.entries()) {
    nodes = present;
    const base = registry.addBase({ architecture: offered, format: "oci" });
    const repository = `${registry.host}/case-${index}`;
    const pod = { nodeSelector: { pool: "spark" }, tolerations: [{ key: "batch" }] };
    const request = { base, repository, architecture, pod, files: [] };
    let said = "";
    const onProgress = ({ message }: ImageProgress) => said = message;
    const cluster = () => Promise.resolve(api);
    const outcome = await build(request, { cluster, onProgress }).then(async (image) => {
      assert.ok(pullWhole(registry, image.reference).tars[0].includes(image.architecture));
      const found = await findLayeredImage(request, { env: envOf({}) });
      assert.equal(found?.reference, image.reference);
      return `${image.architecture} ${said}`;
    }, (error) => error.message);
    assert.match(outcome, expected);
  }
});

Deno.test("any set of files fits in an image, each once, and large ones apart from code", () => {
  const sizes = fc.array(fc.oneof(fc.nat(200_000), fc.integer({ min: MIB })), { size: "large" });
  const property = fc.property(sizes, (all) => {
    const empty = imageFile("", "");
    const layers = divide(all.map((size, i) => ({ ...empty, path: `/${i}`, size })));
    assert.ok(layers.length <= 48);
    assert.deepEqual(layers.flat().map(({ path }) => +path.slice(1)).sort((a, b) => a - b), [
      ...all.keys(),
    ]);
    for (const files of layers) assert.equal(new Set(files.map((it) => it.size >= MIB)).size, 1);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

Deno.test("tar reads the size of a file of more than 8 GiB", () => {
  using out = folder({ "huge.tar": tarHeader("huge", 2 ** 34 + 5, 0o755)[0] });
  assert.match(tar("-tvf", out.at("huge.tar")), / 17179869189 /);
});
