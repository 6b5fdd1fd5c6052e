import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { APP, exited, fakeApi, idOf, running, soon } from "../support/fake-api.ts";
import type { Call } from "../support/fake-store.ts";
import { type Response, send } from "../support/loopback.ts";
import { cliProcess, MAIN, spawnCli } from "../support/process.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const LINES_A_SECOND = 100;

const textOf = (second: number) =>
  Array.from({ length: LINES_A_SECOND }, (_, n) => `${second} ${n} `.padEnd(999, "x") + "\n");

/** Serves 100 kB for each second of a log, and cuts a reply in mid-line at each of `cuts`. */
function longLog(seconds: number, cuts: number[] = []) {
  return async ({ query }: Call, response: Response) => {
    if (query.has("limitBytes")) return void response.end(textOf(0)[0]);
    const first = (Date.parse(query.get("sinceTime") ?? "") - START) / 1000 || 0;
    for (
      let second = Math.max(0, Math.floor(first));
      second < seconds && !response.destroyed;
      second++
    ) {
      const stamp = new Date(START + second * 1000).toISOString().replace("Z", "000000Z ");
      const text = textOf(second).map((line) => query.has("timestamps") ? stamp + line : line).join(
        "",
      );
      const cut = cuts[0] === second && cuts.shift();
      await send(response, cut ? text.slice(0, 54_321) : text);
      if (cut) response.destroy();
    }
    response.end();
  };
}

const peakMib = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(Deno.readTextFileSync(`/proc/${pid}/status`))![1]) / 1024;

Deno.test({
  name: "a 200 MB log arrives byte for byte through ten cuts, in flat memory (Linux only)",
  ignore: Deno.build.os !== "linux",
  async fn() {
    await using api = await fakeApi();
    const pod = await api.submit();
    api.report(pod, "Succeeded", { driver: exited(0) });
    const cuts = Array.from({ length: 10 }, (_, n) => 100 + 190 * n);
    api.streams["GET pods/log"] = longLog(2000, cuts);
    const child = cliProcess(["app", "wait", idOf(pod), "--logs", "--kubeconfig", api.kubeconfig]);
    const [received, expected] = [createHash("md5"), createHash("md5")];
    let [bytes, early, late] = [0, 0, 0];
    for await (const chunk of child.stdout) {
      received.update(chunk);
      bytes += chunk.length;
      if (bytes > 40e6) early ||= peakMib(child.pid);
      if (bytes > 195e6) late ||= peakMib(child.pid);
    }
    for (let second = 0; second < 2000; second++) expected.update(textOf(second).join(""));
    await child.stderr.cancel();
    assert.deepEqual([(await child.status).code, bytes, cuts], [0, 200e6, []]);
    assert.equal(received.digest("hex"), expected.digest("hex"));
    assert(late - early < 75, `memory grew from ${early} to ${late} MiB over 155 MB of log`);
  },
});

Deno.test("`app logs | head` ends quietly; a submit still waits for its exit code", async () => {
  await using api = await fakeApi();
  api.streams["GET pods/log"] = longLog(Infinity);
  async function head(child: Deno.ChildProcess) {
    for await (const _ of child.stdout) break;
  }
  const submit = cliProcess(["app", "submit", ...APP, "--logs", "--kubeconfig", api.kubeconfig]);
  const pod = await api.watched();
  api.report(pod, "Running", { driver: running() });
  await head(submit);

  const logs = cliProcess(["app", "logs", idOf(pod), "--kubeconfig", api.kubeconfig]);
  await head(logs);
  assert.deepEqual([await new Response(logs.stderr).text(), (await logs.status).code], ["", 0]);

  api.report(pod, "Failed", { driver: exited(1) });
  assert.doesNotMatch(await new Response(submit.stderr).text(), /pipe|warning/i);
  assert.equal((await submit.status).code, 3);
});

Deno.test("a real SIGTERM ends a wait with its document and 143", async () => {
  await using api = await fakeApi();
  const command = spawnCli([
    "app",
    "submit",
    ...APP,
    "--wait",
    "--output",
    "json",
    "--kubeconfig",
    api.kubeconfig,
  ]);
  const pod = await api.watched();
  command.signal("SIGTERM");
  const { code, json } = await command.done;
  assert.deepEqual([code, json().run.app_id, json().error.code], [143, idOf(pod), "interrupted"]);
});

Deno.test("a program that leaves a wait exits, and does not sit out the wait's timeout", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  const script = api.files.at("leave.js");
  Deno.writeTextFileSync(
    script,
    `import { SparkOnK8S } from "${import.meta.resolve("../../mod.ts")}";
    using spark = new SparkOnK8S({ config_file: Deno.args[0], use_defaults: false });
    for await (const _ of spark.watch(Deno.args[1], { timeout: 3600 })) break;`,
  );
  const { code } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "-c", "deno.json", script, api.kubeconfig, idOf(pod)],
    signal: AbortSignal.timeout(30_000),
  }).spawn().status;
  assert.equal(code, 0);
});

/** The command in a shell, where `"$@"` stands for it. */
function inShell(script: string, args: string[]) {
  const options = {
    env: { NO_COLOR: "1" },
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  } as const;
  const child = new Deno.Command("sh", {
    args: ["-c", script, "sh", Deno.execPath(), "run", "-A", MAIN, ...args],
    ...options,
  }).spawn();
  const done = child.output().then(({ code, stderr }) => ({
    code,
    stderr: new TextDecoder().decode(stderr),
  }));
  return { child, done };
}

Deno.test({
  name: "output that cannot be written is an error, and --on-abort applies (Linux only)",
  ignore: Deno.build.os !== "linux",
  async fn() {
    const FULL = 'exec "$@" >/dev/full';
    const planned = await inShell(FULL, ["job", "plan", "examples/pi.yaml", "--output", "json"])
      .done;
    assert.deepEqual(planned, {
      code: 1,
      stderr: "error: cannot write to stdout: no space left on device\n",
    });
    for (const [phase, driver] of [["Running", running()], ["Succeeded", exited(0)]]) {
      await using api = await fakeApi();
      const { done } = inShell(FULL, [
        "app",
        "submit",
        ...APP,
        "--logs",
        "--on-abort",
        "kill",
        "--kubeconfig",
        api.kubeconfig,
      ]);
      const pod = await api.watched();
      api.logs[pod.metadata.name] = "the result\n";
      api.report(pod, phase, { driver });
      const { code, stderr } = await done;
      assert.deepEqual([code, pod.spec.activeDeadlineSeconds], [
        1,
        phase === "Running" ? 1 : undefined,
      ], stderr);
      assert.equal(stderr.match(/cannot write to stdout/g).length, 1, stderr);
    }
  },
});

Deno.test("SIGHUP applies --on-abort, except under nohup", async () => {
  for (const [script, expected] of [['exec "$@"', [129, 1]], ['exec nohup "$@"', [0, undefined]]]) {
    await using api = await fakeApi();
    const { child, done } = inShell(script, [
      "app",
      "submit",
      ...APP,
      "--wait",
      "--on-abort",
      "kill",
      "--kubeconfig",
      api.kubeconfig,
    ]);
    const pod = await api.watched();
    api.report(pod, "Running", { driver: running() });
    await soon(
      "executors are watched",
      () => api.calls.filter(({ query }) => query.has("watch"))[1],
    );
    child.kill("SIGHUP");
    if (script.includes("nohup")) {
      // A command that watches again after the signal has not stopped waiting.
      api.calls.length = 0;
      api.cutConnections();
      await soon("the watch is resumed", () => api.calls.some(({ query }) => query.has("watch")));
    } else await done;
    api.report(pod, "Succeeded", { driver: exited(0) });
    assert.deepEqual([(await done).code, pod.spec.activeDeadlineSeconds], expected);
  }
});
