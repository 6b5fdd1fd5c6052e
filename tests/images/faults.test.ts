// Every fault at every request of a build.
import assert from "node:assert/strict";
import { Repository } from "../../lib/images/registry/repository.ts";
import { SparkOnK8SError } from "../../lib/support/errors.ts";
import { BASIC, denial, digestOf, FakeRegistry, type Fault } from "../support/fake-registry.ts";
import { build, INSTALLED, loginTo, pullWhole } from "../support/images.ts";
import { envOf, QUICK, serve } from "../support/loopback.ts";

interface Case {
  fault(stop: () => void): Fault;
  /** It meets that request, and every later one of its kind. */
  forGood?: boolean;
  /** What a failure must say. Without it, the build must succeed. */
  fails?: RegExp;
  stalls?: boolean;
}

/** The first copies a base from another registry. The second mounts it, and recalls a layer. */
type Scene = "first build" | "edit";

const broken = denial(500, "UNKNOWN", "storage is down");
const halfAnswered = (ends: "cut" | "stalled"): Fault => (_, proceed) => ({ ...proceed(), ends });

const CASES: Record<string, Case> = {
  "a 500 before acting": { fault: () => () => broken },
  "a 500 after acting": { fault: () => (_, proceed) => (proceed(), broken) },
  "a 429": { fault: () => () => ({ status: 429, headers: { "retry-after": "0" } }) },
  "a dropped reply": { fault: () => (_, proceed) => (proceed(), "drop") },
  "a cut reply": { fault: () => halfAnswered("cut") },
  "silence": { fault: () => () => "hold", stalls: true },
  "silence within the reply": { fault: () => halfAnswered("stalled"), stalls: true },
  "a damaged download": {
    fault: () => (call, proceed) => {
      const answer = proceed();
      const isContent = answer.body instanceof Uint8Array && call.name !== "GET token";
      return isContent ? { ...answer, body: new Uint8Array(answer.body!.length) } : answer;
    },
  },
  "500 for good": { fault: () => () => broken, forGood: true, fails: /^Cannot .* 500.*gave up/ },
  "refused": {
    fault: () => () => denial(403, "DENIED", "not today"),
    forGood: true,
    fails: /^Cannot .* 403: DENIED: not today/,
  },
  "interrupted": { fault: (stop) => (_, proceed) => (proceed(), stop(), "hold"), fails: /stopped/ },
};

/** Builds with a fault at the nth request of a kind, and returns the requests that were made. */
async function tryFault(scene: Scene, kind: string, nth: number, each: Case) {
  const { fault, forGood, fails, stalls } = each;
  await using open = await FakeRegistry.start({ auth: "anonymous", storageElsewhere: true });
  await using own = await FakeRegistry.start({ auth: "token", immutableTags: true });
  using login = loginTo(own.host);
  const base = scene === "first build"
    ? open.addBase({ architecture: ["amd64", "arm64"] })
    : own.addBase();
  const request = { base, repository: `${own.host}/etl`, installed: INSTALLED.slice(1) };
  if (scene === "edit") {
    await build({ ...request, files: [] }, login);
    // Its layer must be mounted again, and no tag may be left without it.
    const { blobs, tags } = own.shelf("etl");
    blobs.delete(own.pull(base).manifest.layers[0].digest);
    for (const tag of tags.keys()) if (!tag.startsWith("python")) tags.delete(tag);
  }
  const stop = new AbortController();
  const requests: string[] = [];
  for (const [side, registry] of Object.entries({ base: open, own })) {
    registry.fault = (call, proceed) => {
      requests.push(`${side} ${call.url.searchParams.has("mount") ? "POST mount" : call.name}`);
      const count = requests.filter((name) => name === kind).length;
      const meets = requests.at(-1) === kind && (forGood ? count >= nth : count === nth);
      const interrupt = () => stop.abort(new SparkOnK8SError("interrupted", "stopped"));
      return meets ? fault(interrupt)(call, proceed) : proceed();
    };
  }
  const timings = { ...QUICK, ...forGood && { giveUpMs: 10 }, ...stalls && { stallMs: 60 } };
  const outcome = await build(request, { ...login, timings, signal: stop.signal })
    .catch((error) => error);
  assert.ok(requests.filter((name) => name === kind).length >= nth, "the fault was never met");

  const tags = [...own.shelf("etl").tags.keys()];
  for (const tag of tags) pullWhole(own, `${request.repository}:${tag}`);
  if (outcome instanceof Error) {
    assert.ok(fails && outcome instanceof SparkOnK8SError, outcome);
    assert.match(outcome.message, fails);
    assert.ok(!outcome.message.includes(BASIC) && !outcome.message.includes("token-"));
  } else {
    // A build can do without a request whose only use is to save work or to tidy up.
    assert.ok(!fails || /HEAD|DELETE|mount/.test(kind), "it succeeded");
    assert.ok(tags.includes(outcome.reference.replace(/.*sha256:/, "image-")));
  }
  const met = [...requests];
  open.fault = own.fault = (_, proceed) => proceed();
  const again = await build(request, login);
  pullWhole(own, again.reference);
  if (!(outcome instanceof Error)) assert.deepEqual(again, { ...outcome, built: false });
  return met;
}

for (const [title, each] of Object.entries(CASES)) {
  Deno.test(`a build succeeds, or fails cleanly and can be repeated: ${title}`, async () => {
    const tried = new Set<string>();
    for (const scene of ["first build", "edit"] as const) {
      const requests = await tryFault(scene, "", 0, { fault: each.fault });
      for (const [index, kind] of requests.entries()) {
        if (scene === "edit" && tried.has(kind)) continue;
        tried.add(kind);
        const nth = requests.slice(0, index + 1).filter((name) => name === kind).length;
        await tryFault(scene, kind, nth, each).catch((cause) => {
          throw new Error(`${scene}: ${kind}, number ${nth}`, { cause });
        });
      }
    }
    assert.equal(tried.size, 15);
  });
}

Deno.test("a refusal that comes while a large layer is still being sent is heard", async () => {
  await using registry = await FakeRegistry.start();
  await using proxy = await serve((_, response) => {
    response.writeHead(413).end("<html><title>413 Request Entity Too Large</title></html>");
  });
  registry.fault = ({ name }, proceed) =>
    name === "POST upload" ? { status: 202, headers: { location: proxy.url } } : proceed();
  using to = new Repository(`${registry.host}/etl`, { env: envOf({}), timings: QUICK });
  let sent = 0;
  function* open() {
    for (sent = 0; sent < 1000; sent++) yield new Uint8Array(1e6);
  }
  await assert.rejects(
    to.upload({ digest: digestOf(new Uint8Array()), size: 1e9 }, { size: 1e9, open }),
    /413 Request Entity Too Large$/,
  );
  assert.ok(sent < 1000);
});

Deno.test("nothing waits for a registry that is not there, or for a quota of hours", async () => {
  const registry = await FakeRegistry.start();
  const request = { base: registry.addBase(), repository: `${registry.host}/etl` };
  const quota = denial(429, "TOOMANYREQUESTS", "You have reached your pull rate limit");
  registry.fault = () => ({ ...quota, headers: { "retry-after": "21600" } });
  await assert.rejects(build(request), /pull rate limit$/);
  await registry[Symbol.asyncDispose]();
  await assert.rejects(build(request), /^.*Cannot read \S+: cannot reach \S+ connection refused$/);
});
