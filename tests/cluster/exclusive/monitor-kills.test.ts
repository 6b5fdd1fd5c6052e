import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { databaseIn } from "../../../lib/history/stored/file.ts";
import { receiver, writeConfig } from "../../support/alerts.ts";
import { clusterTest, createNamespace, restartApi, until } from "../../support/cluster.ts";
import { folder } from "../../support/files.ts";
import { paperRuns } from "../../support/paper-runs.ts";
import { cliProcess } from "../../support/process.ts";

const [KILLS, RUNS_PER_KILL] = [50, 10];

/** `watches` resolves to false if the monitor exits first, as it does without an API server. */
function spawnMonitor(flags: string[]) {
  const child = cliProcess(["monitor", "run", ...flags]);
  const watches = Promise.withResolvers<boolean>();
  const ended = (async () => {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
      if (/Watching|Stored/.test(text)) watches.resolve(true);
    }
    watches.resolve(false);
    await child.stdout.cancel();
    return await child.status;
  })();
  const kill = async () => {
    await Promise.try(() => child.kill("SIGKILL")).catch(() => {});
    return (await ended).signal === "SIGKILL";
  };
  return { watches: watches.promise, kill, [Symbol.asyncDispose]: async () => void await kill() };
}

clusterTest("no kill of a monitor loses a run or an alert", async () => {
  await using namespace = await createNamespace();
  await using steady = await receiver();
  await using failing = await receiver();
  using files = folder();
  const config = writeConfig(files, {
    steady: ["webhook", steady.url],
    failing: ["webhook", failing.url],
  });
  const history = files.at("history");
  const flags = [...namespace.flags, "--config", config, "--history", history];
  const hooks = [steady, failing];
  const teams = await Promise.all(
    ["steady", "failing"].map((to) => paperRuns(namespace, { alerts: { to } })),
  );
  // Many jobs give many messages, so that kills fall among them.
  const runs = Array.from({ length: KILLS * RUNS_PER_KILL }, (_, n) => (
    { id: `run-${n}`, job: `job-${n % 100}`, team: n % 2, exitCode: n % 3 === 0 ? 0 : 1 }
  ));
  const work: Promise<unknown>[] = [];
  /** For each destination, the messages that were the last before a kill. */
  const lastMessages = hooks.map(() => new Set<number>());

  for (let kills = 0; kills < KILLS;) {
    await using monitor = spawnMonitor(flags);
    if (!await monitor.watches) continue;
    const isDown = kills < 20 || Math.random() < 0.3;
    failing.fault = isDown ? (response) => response.writeHead(503).end() : undefined;
    const batch = runs.slice(kills * RUNS_PER_KILL).slice(0, RUNS_PER_KILL);
    work.push(...batch.map(async ({ id, job, team, exitCode }) => {
      await teams[team].create(id, job);
      await sleep(Math.random() * 500);
      await teams[team].end(id, exitCode);
    }));
    // This monitor lives through the restart, which also cuts the creation of its runs short.
    if (kills === KILLS / 2) await restartApi();
    await sleep(Math.random() * 1000);
    assert.ok(await monitor.kill(), "the monitor had ended by itself");
    kills++;
    await sleep(20);
    hooks.forEach(({ messages }, at) => lastMessages[at].add(messages.length - 1));
  }
  await Promise.all(work);

  failing.fault = undefined;
  await using _ = spawnMonitor(flags);
  const stored = () => {
    using db = new DatabaseSync(databaseIn(history), { readOnly: true, timeout: 5000 });
    return db.prepare("SELECT app_id, status FROM runs").all()
      .map(({ app_id, status }) => `${app_id} ${status}`);
  };
  await until("all runs are stored", () => stored().length >= runs.length);
  assert.deepEqual(
    stored().sort(),
    runs.map(({ id, exitCode }) => `${id} ${exitCode ? "Failed" : "Succeeded"}`).sort(),
  );
  for (const [at, hook] of hooks.entries()) {
    const failed = runs.filter(({ team, exitCode }) => team === at && exitCode).map(({ id }) => id);
    const told = () => new Set(hook.alerts().map(({ app_id }) => app_id));
    await until("all failures are told", () => told().size >= failed.length);
    assert.deepEqual(told(), new Set(failed));
    const toldIn = new Map<string, number>();
    for (const [index, { alerts }] of hook.messages.entries()) {
      for (const { id } of alerts) {
        const earlier = toldIn.get(id);
        assert.ok(earlier === undefined || lastMessages[at].has(earlier), `${id} was repeated`);
        toldIn.set(id, index);
      }
    }
    const repeats = hook.alerts().length - failed.length;
    console.log(
      `${failed.length} failures in ${hook.messages.length} messages, ${repeats} repeated`,
    );
  }
}, { needs: ["restartApi"] });
