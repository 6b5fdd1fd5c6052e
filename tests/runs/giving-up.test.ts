import assert from "node:assert/strict";
import {
  APP,
  exited,
  type FakeApi,
  fakeApi,
  idOf,
  running,
  soon,
  waiting,
} from "../support/fake-api.ts";

const STOPPED =
  "INFO SparkContext: Running Spark version 4.1.2\nINFO SparkContext: Successfully stopped SparkContext\n";
const EXITS = ["--conf", "spark.submit.callSystemExitOnMainExit=true"];

async function started(api: FakeApi, ...flags: string[]) {
  const command = api.start(["app", "submit", ...APP, "--wait", "--output", "json", ...flags]);
  const pod = await api.watched();
  api.report(pod, "Running", { driver: running() });
  return { ...command, pod };
}

/** Resolves once a run elsewhere, whose executor does stall from now on, has been given up on. */
async function stallTimeoutPasses() {
  await using api = await fakeApi();
  const { pod, done } = await started(api, "--stall-timeout", "0.2");
  api.report(api.addExecutor(pod), "Pending", { executor: waiting("ImagePullBackOff") });
  assert.equal((await done).code, 3);
}

Deno.test("executors that cannot get their image end the wait and the run", async () => {
  await using api = await fakeApi();
  const key = "spark.kubernetes.executor.container.image";
  const { pod, done } = await started(
    api,
    "--stall-timeout",
    "0.1",
    "--conf",
    `${key}=example/absent`,
  );
  api.report(api.addExecutor(pod), "Pending", { executor: waiting("ErrImageNeverPull") });
  const { code, json } = await done;
  assert.deepEqual([code, json().reason, json().stopped], [3, "ErrImageNeverPull", "killed"]);
  assert.match(json().findings[0].suggestion, new RegExp(key));
});

Deno.test("a driver that may not create executors is given up on", async () => {
  await using api = await fakeApi();
  const { pod, done } = await started(api, "--stall-timeout", "0.1");
  api.logs[pod.metadata.name] = 'pods "x" is forbidden: violates PodSecurity "restricted:latest"\n';
  const { code, json } = await done;
  assert.deepEqual([code, json().reason], [3, "PodSecurity"]);
});

Deno.test("executors that wait for room, or beside one that works, are no reason to give up", async () => {
  await using api = await fakeApi();
  const { pod, done } = await started(api, "--stall-timeout", "0.05");
  const [first, second] = [api.addExecutor(pod), api.addExecutor(pod)];
  const full = {
    type: "PodScheduled",
    status: "False",
    reason: "Unschedulable",
    message: "1 Insufficient cpu",
  };
  api.store.change(first, ({ status }) => status.conditions = [full]);
  await stallTimeoutPasses();
  api.report(first, "Running", { executor: running() });
  api.report(second, "Pending", { executor: waiting("ImagePullBackOff") });
  await stallTimeoutPasses();
  api.report(pod, "Succeeded", { driver: exited(0) });
  assert.equal((await done).code, 0);
});

Deno.test("a silent driver that outlives Spark ends the wait with the fix, and is left alone", async (t) => {
  const signs = {
    "its log says so": [[], STOPPED],
    "its Spark is too old for the key": [EXITS, STOPPED.replace("4.1.2", "3.5.5")],
    "its executors have gone": [[], ""],
  };
  for (const [title, [flags, log]] of Object.entries(signs)) {
    await t.step(title, async () => {
      await using api = await fakeApi();
      const { pod, done } = await started(api, "--linger-timeout", "0.1", ...flags);
      const executor = api.addExecutor(pod);
      api.report(executor, "Running", { executor: running() });
      await soon(
        "executors are watched",
        () => api.calls.filter(({ query }) => query.has("watch"))[1],
      );
      api.store.remove(executor);
      api.logs[pod.metadata.name] = log;
      const { code, stderr } = await done;
      assert.deepEqual([code, pod.spec.activeDeadlineSeconds], [6, undefined]);
      assert.match(stderr, /Spark has stopped.*callSystemExitOnMainExit[^]*left alone/);
      if (log) {
        assert.match(
          (await api.cli(["app", "diagnose", idOf(pod)])).stdout,
          /callSystemExitOnMainExit/,
        );
      }
    });
  }
});

Deno.test("a driver that works on after Spark has stopped is waited for", async (t) => {
  const cases = {
    "it still logs": [["--report-interval", "0.01"], () => `${STOPPED}${performance.now()}\n`],
    "it began another session": [
      [],
      () => `${STOPPED}INFO SparkContext: Running Spark version 4.1.2\n`,
    ],
    "its JVM would exit with its main": [EXITS, () => STOPPED],
  };
  for (const [title, [flags, log]] of Object.entries(cases)) {
    await t.step(title, async () => {
      await using api = await fakeApi();
      const { pod, done } = await started(api, "--linger-timeout", "0.1", ...flags);
      Object.defineProperty(api.logs, pod.metadata.name, { get: log });
      await soon(
        "it has looked often",
        () => api.calls.filter(({ path }) => path.endsWith("/log"))[12],
      );
      api.report(pod, "Succeeded", { driver: exited(0) });
      assert.equal((await done).code, 0);
    });
  }
});

Deno.test("a thread that logs for ever does not keep a wait going for ever", async () => {
  await using api = await fakeApi();
  const { pod, done } = await started(api, "--linger-timeout", "0.02");
  Object.defineProperty(api.logs, pod.metadata.name, {
    get: () => `${STOPPED}${performance.now()}\n`,
  });
  assert.equal((await done).code, 6);
});

Deno.test("the log of a run that cannot start ends with the cause", async () => {
  await using api = await fakeApi();
  const [pod, other] = [await api.submit(), await api.submit()];
  api.report(pod, "Pending", { driver: waiting("ImagePullBackOff") });
  const { code, stderr } = await api.cli(["app", "logs", idOf(pod), "--stall-timeout", "0.05"]);
  assert.equal(code, 1);
  assert.match(stderr, /error: There is no log.*cannot get the image/);

  const command = api.start(["app", "logs", idOf(other)]);
  await soon("it waits", () => command.stderr.text.includes("waiting for it to start"));
  api.logs[other.metadata.name] = "hello\n";
  api.report(other, "Succeeded", { driver: exited(0) });
  assert.equal((await command.done).stdout, "hello\n");
});

Deno.test("a wait and a kill each remove the executors that a crashed driver left", async () => {
  await using api = await fakeApi();
  const bystander = await api.submit();
  api.addExecutor(bystander);
  for (const verb of ["wait", "kill"]) {
    const pod = await api.submit("--run-key", verb);
    const [pending, failed] = [api.addExecutor(pod), api.addExecutor(pod)];
    api.report(failed, "Failed", { executor: exited(1) });
    api.report(pod, "Failed", { driver: exited(137) });
    const others = api.pods().filter((each) => each !== pending);
    await api.cli(["app", verb, idOf(pod)]);
    assert.deepEqual(api.pods(), others);
  }
});

Deno.test("a namespace that does not exist is not an empty one", async () => {
  await using api = await fakeApi();
  for (const verb of ["list", "prune"]) {
    const { code, stderr } = await api.cli(["apps", verb, "-n", "missing"]);
    assert.deepEqual([code, /no namespace missing/.test(stderr)], [4, true]);
    assert.equal((await api.cli(["apps", verb, "-n", "empty"])).code, 0);
  }
  await api.submit("-n", "other");
  assert.match((await api.cli(["apps", "list", "-A"])).stdout, /^other /m);
});
