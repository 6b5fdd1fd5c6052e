import assert from "node:assert/strict";
import { receiver, URL_TOKEN } from "../support/alerts.ts";
import { soon } from "../support/fake-api.ts";
import { filesBelow } from "../support/files.ts";
import { type Response, serve } from "../support/loopback.ts";
import { alerting } from "./alerting.ts";

const HEAD = "apiVersion: monitor.spark-on-k8s/v1\nkind: SparkMonitor\n";

Deno.test("a destination that fails or hangs is retried, and holds up no other", async () => {
  await using world = await alerting();
  await using busy = await receiver();
  await using hung = await receiver();
  const { hook } = world;
  const hanging: Response[] = [];
  hung.fault = (response) => hanging.push(response);
  busy.fault = (response) => response.writeHead(429, { "retry-after": "3" }).end(busy.url);
  world.configure({
    team: ["webhook", hook.url],
    busy: ["webhook", busy.url],
    hung: ["webhook", hung.url],
  });
  await using monitor = await world.watch();
  for (const to of ["hung", "busy"]) world.end(1, { job: to, alerts: { to } });
  await soon("both are called", () => busy.calls.length > 0 && hanging.length > 0);
  busy.fault = hung.fault = undefined;
  world.end(1);
  await hook.told(1);
  assert.deepEqual(hung.messages, []);
  hanging[0].destroy();
  await Promise.all([hung.told(1), busy.told(1)]);
  assert.ok(busy.calls[1] - busy.calls[0] >= 3000);
  assert.match(monitor.stderr.text, /destination busy: it answered with status 429/);
  assert.match(monitor.stderr.text, /destination hung: the connection failed/);
  const kept = [...filesBelow(world.history)].map((file) => Deno.readTextFileSync(file));
  assert.ok(![monitor.stderr.text, ...kept].some((text) => text.includes(URL_TOKEN)));
});

Deno.test("an alert outlasts a redirect, a restart and the removal of its destination", async () => {
  await using world = await alerting();
  await using moved = await receiver();
  moved.fault = (response) => response.writeHead(302, { location: world.hook.url }).end();
  world.configure({ old: ["webhook", moved.url] });
  world.end(1);
  const { code, stderr } = await world.api.cli([
    ...world.command,
    "--config",
    world.config,
    "--once",
  ]);
  assert.match(stderr, /status 302[^]*The next start has 1 alert to send to old/);
  assert.deepEqual([code, world.hook.calls], [1, []]);
  world.configure({ team: ["webhook", world.hook.url] });
  await world.once();
  assert.deepEqual(world.hook.alerts().map(({ app_id }) => app_id), ["etl-1"]);
});

Deno.test("an alert that is refused holds up no other, and is kept", async () => {
  await using world = await alerting();
  const { hook } = world;
  hook.refuses = (body) => body.includes("poison");
  world.end(1, { job: "poison", ago: 9 });
  world.end(1, { job: "fine" });
  const once = () => world.api.cli([...world.command, "--config", world.config, "--once"]);
  assert.match((await once()).stderr, /status 400/);
  world.end(1, { job: "later" });
  assert.match((await once()).stderr, /The next start has 1 alert to send/);
  assert.deepEqual(hook.alerts().map(({ job }) => job).sort(), ["fine", "later"]);
});

Deno.test("a history that takes no writes stops no alert, and repeats none afterwards", async () => {
  await using world = await alerting();
  {
    await using monitor = await world.watch();
    // SQLite itself refuses each write, as it does on a full disk.
    const tables = ["runs", "notes"];
    for (const table of tables) {
      world.sql(
        `CREATE TRIGGER no_${table} BEFORE INSERT ON ${table} BEGIN SELECT RAISE(ABORT, 'full'); END`,
      );
    }
    world.end(1);
    await world.hook.told(1);
    assert.match(monitor.stderr.text, /cannot write its history/);
    for (const table of tables) world.sql(`DROP TRIGGER no_${table}`);
    await world.stored(world.end(0, { job: "other" }));
  }
  await world.once();
  assert.equal(world.hook.alerts().length, 1);
});

Deno.test("monitor test reads each source of a URL, and says what failed without the URL", async () => {
  await using world = await alerting();
  const { api, hook } = world;
  const closed = await serve(() => {});
  await closed.stop();
  let authorization;
  await using guarded = await serve(({ request }, response) => {
    ({ authorization } = request.headers);
    response.end();
  });
  api.store.add({ kind: "Secret", metadata: { name: "urls" }, data: { a: btoa(hook.url) } });
  const config = api.files.write(
    "test.yaml",
    `${HEAD}default_destination: secret
destinations:
  secret: {type: slack, url_from_secret: {name: urls, key: a}}
  variable: {type: teams, url_from_env: HOOK}
  file: {type: webhook, url_from_file: urls/team}
  password: {type: webhook, url_from_env: GUARDED}
  closed: {type: webhook, url_from_env: CLOSED}
  garbled: {type: webhook, url_from_env: GARBLED}
  no-key: {type: webhook, url_from_secret: {name: urls, key: b}}
`,
  );
  const env = {
    HOOK: hook.url,
    GUARDED: guarded.url.replace("//", "//ada:pw@"),
    CLOSED: `${closed.url}/${URL_TOKEN}`,
    GARBLED: URL_TOKEN,
  };
  const test = (...flags: string[]) =>
    api.cli(["monitor", "test", "--config", config, ...flags], { env });
  const { code, json, stdout, stderr } = await test("--output=json");
  assert.deepEqual([code, json().items.map(({ failure }: { failure: string }) => failure)], [1, [
    ...[null, null, null, null],
    "it refused the connection",
    "the variable GARBLED is not an http or https URL",
    "the key b of the Secret urls is missing or empty",
  ]]);
  assert.deepEqual([hook.messages.length, authorization], [3, `Basic ${btoa("ada:pw")}`]);
  assert.ok(!(stdout + stderr).includes(URL_TOKEN));
  assert.deepEqual([(await test("--to=file")).code, hook.messages.length], [0, 4]);
  assert.match((await test("--to=fiel")).stderr, /no destination of that name.*file/);
  assert.doesNotMatch(JSON.stringify(hook.messages), /monitor status|look further/);
});

Deno.test("a command for an installed monitor says when there is none", async () => {
  await using world = await alerting();
  const test = await world.api.cli(["monitor", "test"]);
  assert.match(test.stderr, /No monitor is installed in namespace default\. .* pass --config/);
  const backup = await world.api.cli(["monitor", "backup", world.dir.at("copy")]);
  assert.match(backup.stderr, /No monitor is installed in namespace default\. .* pass --history/);
  assert.deepEqual([test.code, backup.code], [4, 4]);
});

Deno.test("each command in a message names the folder of a monitor that is not installed", async () => {
  await using world = await alerting();
  const config = world.configure({ team: ["slack", world.hook.url] });
  const history = world.dir.at("Ada's history");
  for (const _ of [1, 2]) world.end(1);
  await world.api.cli(["monitor", "run", "--history", history, "--config", config, "--once"]);
  const { blocks }: { blocks: { text: { text: string } }[] } = world.hook.messages[0];
  const flags = blocks.flatMap(({ text }) => /spark-on-k8s .*? (-n .*)/.exec(text.text)?.[1] ?? []);
  const quoted = `-n default --history '${world.dir.path}/Ada'\\''s history'`;
  assert.deepEqual(flags, [quoted, quoted]);
});

Deno.test("a bad config is refused with its place, and a URL in it is not repeated", async () => {
  await using world = await alerting();
  const url = `https://hooks.example.com/${URL_TOKEN}`;
  const good = "{type: slack, url_from_env: A}";
  const cases = {
    [`a: {type: slack, url: "${url}"}`]: /:4:\d+: error: destinations\.a\.url: unknown setting/,
    [`a: {type: slack, url_from_env: "${url}"}`]: /url_from_env: must be the name of a variable/,
    [`a: {type: slack, url_from_file: "${url}"}`]: /url_from_file: must be the path of a file/,
    [`a: "${url}"`]: /destinations\.a: expected a mapping/,
    "a: {type: slak, url_from_env: A}": /type: unknown value.*slack/,
    "a: {type: slack}": /destinations\.a: needs exactly one of/,
    [`a: ${good}\n  b: ${good}`]: /default_destination: is required/,
    [`a: ${good}\ndefault_destination: "${url}"`]: /default_destination: names no destination/,
  };
  for (const [text, expected] of Object.entries(cases)) {
    const config = world.api.files.write("bad.yaml", `${HEAD}destinations:\n  ${text}\n`);
    const args = ["monitor", "run", "--once", "--history", world.history, "--config", config];
    const { code, stderr } = await world.api.cli(args);
    assert.match(stderr, expected);
    assert.deepEqual([code, stderr.includes(URL_TOKEN)], [1, false]);
  }
  assert.throws(() => Deno.statSync(world.history));
});
