import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import {
  APP,
  exited,
  type FakeApi,
  fakeApi,
  idOf,
  running,
  soon,
  waiting,
  WITH_SIDECAR,
} from "../support/fake-api.ts";
import { at, refusal } from "../support/fake-store.ts";
import { nameOf } from "../support/fault-server.ts";

async function submitAndWait(api: FakeApi, ...flags: string[]) {
  const command = api.start(["app", "submit", ...APP, "--wait", "--output", "json", ...flags]);
  const pod = await api.watched();
  const says = (text: RegExp) => soon(`it says ${text}`, () => text.test(command.stderr.text));
  const ending = async () => {
    const { code, json } = await command.done;
    return [code, json().status, json().error?.code];
  };
  return { ...command, pod, says, ending };
}

const isKilled = (pod: Json) => pod.spec.activeDeadlineSeconds === 1;

function addEvent(api: FakeApi, pod: Json, reason: string, message: string, ago = 0) {
  const type = reason.startsWith("Failed") ? "Warning" : "Normal";
  const event = { kind: "Event", metadata: {}, involvedObject: { uid: pod.metadata.uid } };
  api.store.add({ ...event, type, reason, message, lastTimestamp: at(-ago) });
}

Deno.test("progress goes to stderr and the log to stdout", async () => {
  await using api = await fakeApi();
  const command = api.start(["app", "submit", ...APP, "--logs"]);
  const pod = await api.watched();
  api.logs[pod.metadata.name] = "one\ntwo\n";
  api.report(pod, "Pending", { driver: waiting("ContainerCreating") });
  api.report(pod, "Running", { driver: running() });
  api.report(pod, "Succeeded", { driver: exited(0) });
  const { code, stdout, stderr } = await command.done;
  assert.deepEqual([code, stdout], [0, "one\ntwo\n"]);
  assert.match(
    stderr,
    /Submitted.*\n.*waiting for a node\n.*starting on node node-1\n.*is running\n.*succeeded\n$/,
  );
});

Deno.test("an exit 0 is not believed until the pod has had its last word", async () => {
  await using api = await fakeApi();
  const { pod, ending } = await submitAndWait(api);
  api.report(pod, "Running", { driver: exited(0) });
  api.report(pod, "Failed", { driver: exited(0) }, {
    reason: "Evicted",
    message: "low on resource: memory",
  });
  assert.deepEqual(await ending(), [3, "Failed", "operation_error"]);
});

Deno.test("a driver that vanishes while the watch is cut exits 4, even if its name is back", async () => {
  await using api = await fakeApi();
  const { pod, ending } = await submitAndWait(api);
  api.cutConnections();
  api.store.remove(pod);
  const twin = api.store.add({
    ...structuredClone(pod),
    metadata: { ...pod.metadata, uid: "another" },
  });
  api.report(twin, "Succeeded", { driver: exited(0) });
  assert.deepEqual(await ending(), [4, null, "not_found"]);
});

Deno.test("a wait outlasts 410, 429 and 500, and its outcome does not depend on the log", async () => {
  await using api = await fakeApi();
  for (const status of [410, 429, 500]) api.on("WATCH pods", () => refusal(status), 1);
  api.on("GET pods/log", () => refusal(403));
  const { pod, ending, stderr } = await submitAndWait(api, "--logs");
  api.report(pod, "Succeeded", { driver: exited(0) });
  assert.deepEqual(await ending(), [0, "Succeeded", undefined]);
  assert.match(stderr.text, /warning: The log is incomplete/);
});

Deno.test("an API that stays out of reach exits 6, and names the run that it left alone", async () => {
  await using api = await fakeApi();
  const { pod, ending, stderr } = await submitAndWait(
    api,
    "--api-timeout",
    "0.5",
    "--on-abort",
    "kill",
  );
  await api.stop();
  assert.deepEqual(await ending(), [6, "Unknown", "api_error"]);
  assert.match(stderr.text, new RegExp(`left alone.*app kill ${idOf(pod)} -n default`));
  assert.equal((await api.cli(["app", "wait", idOf(pod)])).code, 6);
});

Deno.test("a timeout or a signal leaves the run alone, unless --on-abort says otherwise", async (t) => {
  const stops = {
    timeout: [5, "timeout"],
    SIGINT: [130, "interrupted"],
    SIGTERM: [143, "interrupted"],
  };
  for (const [stop, [exit, code]] of Object.entries(stops)) {
    for (const action of ["detach", "kill", "delete"]) {
      await t.step(`${stop}, ${action}`, async () => {
        await using api = await fakeApi();
        api.on(
          "PATCH pods",
          (_, proceed) => (api.report(api.pods()[0], "Running", { driver: running() }), proceed()),
          1,
        );
        const flags = [
          ...action === "detach" ? [] : ["--on-abort", action],
          "--timeout",
          stop === "timeout" ? "0.05" : "60",
        ];
        const command = api.start([
          "app",
          "submit",
          ...APP,
          "--logs",
          "--output",
          "json",
          ...flags,
        ]);
        if (stop !== "timeout") await api.watched().then(() => command.signal(stop as "SIGINT"));
        const { json, ...result } = await command.done;
        assert.deepEqual([result.code, json().error.code, json().status], [exit, code, null]);
        assert.deepEqual(
          api.pods().map((pod) => [isKilled(pod), "deletionTimestamp" in pod.metadata]),
          [[action === "kill", action === "delete"]],
        );
        assert.equal(result.stderr.includes(`app kill ${json().run.app_id}`), action === "detach");
      });
    }
  }
});

Deno.test("a lasting pull error fails a submit and ends its run; app wait changes nothing", async () => {
  await using api = await fakeApi();
  const { pod, ending } = await submitAndWait(api, "--stall-timeout", "0.1");
  api.report(pod, "Pending", { driver: waiting("ImagePullBackOff") });
  await soon("the kubelet is asked to stop it", () => isKilled(pod));
  api.report(pod, "Failed", {}, { reason: "DeadlineExceeded" });
  assert.deepEqual([...await ending(), api.pods()], [3, "Failed", "operation_error", [pod]]);
  const { findings } = (await api.cli(["app", "diagnose", idOf(pod), "--output=json"])).json();
  assert.deepEqual(findings.map(({ code }: Json) => code), ["image_pull_failed"]);

  const other = await api.submit();
  api.report(other, "Pending", { driver: waiting("ImagePullBackOff") });
  for (const [limit, exit] of [["--stall-timeout=0.1", 3], ["--startup-timeout=1", 5]] as const) {
    assert.equal((await api.cli(["app", "wait", idOf(other), limit])).code, exit);
  }
  assert(!isKilled(other));
});

Deno.test("a slow pull, a mended mount and a full cluster are no reason to give up", async (t) => {
  const full = {
    type: "PodScheduled",
    status: "False",
    reason: "Unschedulable",
    message: "1 Insufficient cpu",
  };
  const cases: Record<string, (api: FakeApi, pod: Json) => void> = {
    "Pulling image": (api, pod) => {
      addEvent(api, pod, "Failed", "Failed to pull image", 20);
      addEvent(api, pod, "Pulling", "Pulling image again");
      api.report(pod, "Pending", { driver: waiting("ErrImagePull") });
    },
    "Pulling image at last": (api, pod) => {
      addEvent(api, pod, "FailedMount", 'configmap "late" not found');
      addEvent(api, pod, "Pulling", "Pulling image at last");
      api.report(pod, "Pending", { driver: waiting("ContainerCreating") });
    },
    "Insufficient cpu": (api, pod) =>
      api.store.change(pod, ({ status }) => status.conditions = [full]),
  };
  for (const [words, arrange] of Object.entries(cases)) {
    await t.step(words, async () => {
      await using api = await fakeApi();
      const { pod, says, ending } = await submitAndWait(
        api,
        "--stall-timeout",
        "0.02",
        "--report-interval",
        "0.05",
      );
      arrange(api, pod);
      await says(new RegExp(`(${words}[^]*){3}`));
      api.report(pod, "Succeeded", { driver: exited(0) });
      assert.equal((await ending())[0], 0);
    });
  }
});

Deno.test("the startup timeout ends with the driver's start, and a long one is not cut short", async () => {
  await using api = await fakeApi();
  const [started, pending] = [await api.submit(), await api.submit()];
  api.report(started, "Running", { driver: running() });
  const waits = [[started, "1"], [pending, "2147483647"]].map(([pod, limit]) =>
    api.cli(["app", "wait", idOf(pod), "--startup-timeout", limit])
  );
  await soon("both are watched", () => {
    const watched = api.calls.filter((call) => nameOf(call) === "WATCH pods");
    return [started, pending].every((pod) =>
      watched.some(({ query }) => `${query}`.includes(idOf(pod)))
    );
  });
  // A wait that began later has timed out, so their second has passed too.
  assert.equal((await api.cli(["app", "wait", idOf(pending), "--startup-timeout", "1"])).code, 5);
  for (const pod of [started, pending]) api.report(pod, "Succeeded", { driver: exited(0) });
  assert.deepEqual((await Promise.all(waits)).map(({ code }) => code), [0, 0]);
});

Deno.test("a driver that started during an outage is not given up on", async () => {
  await using api = await fakeApi();
  api.on("GET pods", () => refusal(503));
  const { pod, ending } = await submitAndWait(api, "--startup-timeout", "1");
  api.fault = () => refusal(503);
  api.cutConnections();
  api.report(pod, "Succeeded", { driver: exited(0) });
  await soon("the timeout has passed", () => api.calls.some((it) => nameOf(it) === "GET pods"));
  api.heal();
  assert.deepEqual(await ending(), [0, "Succeeded", undefined]);
});

Deno.test("--timeout also bounds a server that never answers", async () => {
  await using api = await fakeApi();
  api.fault = () => "hold";
  assert.equal((await api.cli(["app", "wait", "etl", "--timeout", "0.05"])).code, 5);
});

Deno.test("waiting for a run that was left gated ends, and says how to complete it", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  api.store.change(
    pod,
    ({ spec }) => spec.schedulingGates = [{ name: "spark-on-k8s.io/submitting" }],
  );
  const { code, stderr } = await api.cli(["app", "wait", idOf(pod), "--stall-timeout", "0.05"]);
  assert.equal(code, 3);
  assert.match(stderr, /submission has not finished. Submit again with the same run key/);
});

Deno.test("a sidecar gets its time, and what befalls the pod meanwhile changes nothing", async () => {
  await using api = await fakeApi();
  const { pod, says, ending } = await submitAndWait(api, ...WITH_SIDECAR);
  api.report(pod, "Running", { proxy: running(), driver: exited(0) });
  await says(/giving its sidecar proxy up to 300 s/);
  Object.assign(pod.metadata, { deletionTimestamp: at(), deletionGracePeriodSeconds: 0 });
  api.store.remove(pod);
  assert.deepEqual(await ending(), [0, "Succeeded", undefined]);
});

Deno.test("a driver with no executors is reported with the cause, unless it wants none", async () => {
  await using api = await fakeApi();
  const { pod, says, ending } = await submitAndWait(api, "--report-interval", "0.02");
  api.report(pod, "Running", { driver: running() });
  await says(/no executors. It has asked for none/);
  const executor = api.addExecutor(pod);
  api.report(executor, "Running", { executor: running() });
  await says(/Executors: 1 running/);
  api.report(executor, "Failed", { executor: exited(137, { reason: "OOMKilled" }) });
  api.store.remove(executor);
  await says(/no executors. The executor was killed .* Raise executor_resources.memory_overhead/);
  api.report(pod, "Succeeded", { driver: exited(0) });
  assert.equal((await ending())[0], 0);

  const idle = await api.submit("--executor-max-instances", "4");
  api.report(idle, "Running", { driver: running() });
  api.calls.length = 0;
  const quiet = api.start(["app", "wait", idOf(idle), "--report-interval", "0.02"]);
  await soon(
    "it has looked twice",
    () => api.calls.filter((it) => nameOf(it) === "GET pods/log")[1],
  );
  api.report(idle, "Succeeded", { driver: exited(0) });
  assert.doesNotMatch((await quiet.done).stderr, /no executors/);
});
