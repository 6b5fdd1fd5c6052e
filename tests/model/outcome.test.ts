import assert from "node:assert/strict";
import type { Json } from "../support/cluster.ts";
import { exited, fakeApi, idOf, running, waiting, WITH_SIDECAR } from "../support/fake-api.ts";
import { at } from "../support/fake-store.ts";

interface Case {
  flags?: string[];
  phase: string;
  states: Record<string, object>;
  status?: object;
  metadata?: object;
  expected: [status: string, reason: string | null];
}

// The pod started 100 s ago.
const LIMIT_60 = ["--max-runtime", "60"];
const DELETED_5_S_AGO = () => ({ deletionTimestamp: at(25), deletionGracePeriodSeconds: 30 });
const disrupted = () => [{ type: "DisruptionTarget", status: "True", lastTransitionTime: at() }];

const cases = (): Record<string, Case> => ({
  "exit 0": { phase: "Succeeded", states: { driver: exited(0) }, expected: ["Succeeded", null] },
  "exit 1": { phase: "Failed", states: { driver: exited(1) }, expected: ["Failed", "Error"] },
  "exit 0 before the pod's last word": {
    phase: "Running",
    states: { driver: exited(0) },
    expected: ["Running", null],
  },
  "a pull error": {
    phase: "Pending",
    states: { driver: waiting("ErrImagePull") },
    expected: ["Pending", "ErrImagePull"],
  },
  "a node that does not answer": {
    phase: "Unknown",
    states: { driver: running() },
    expected: ["Unknown", null],
  },
  "a pod that the node refused": {
    phase: "Failed",
    states: {},
    status: { reason: "OutOfcpu" },
    expected: ["Failed", "OutOfcpu"],
  },
  "a sidecar that lives on": {
    flags: WITH_SIDECAR,
    phase: "Running",
    states: { proxy: running(), driver: exited(0) },
    expected: ["Succeeded", null],
  },
  "a sidecar that hides a failure": {
    flags: WITH_SIDECAR,
    phase: "Running",
    states: { proxy: running(), driver: exited(1) },
    expected: ["Failed", "Error"],
  },
  "a sidecar that failed": {
    flags: WITH_SIDECAR,
    phase: "Failed",
    states: { proxy: exited(137, { reason: "OOMKilled" }), driver: exited(0) },
    expected: ["Succeeded", null],
  },
  "a sidecar that ended first": {
    flags: WITH_SIDECAR,
    phase: "Running",
    states: { proxy: exited(0), driver: running() },
    expected: ["Running", null],
  },
  "exit 0 at the deadline": {
    flags: LIMIT_60,
    phase: "Failed",
    states: { driver: exited(0) },
    status: { reason: "DeadlineExceeded" },
    expected: ["Failed", "DeadlineExceeded"],
  },
  "exit 0 at a deadline that the pod does not admit yet": {
    flags: [...LIMIT_60, ...WITH_SIDECAR],
    phase: "Running",
    states: { proxy: running(), driver: exited(0) },
    expected: ["Failed", "DeadlineExceeded"],
  },
  "a deadline that only a sidecar met": {
    flags: [...LIMIT_60, ...WITH_SIDECAR],
    phase: "Failed",
    states: { proxy: exited(143), driver: exited(0, { ago: 70 }) },
    status: { reason: "DeadlineExceeded" },
    expected: ["Succeeded", null],
  },
  "exit 0 on deletion": {
    phase: "Succeeded",
    states: { driver: exited(0) },
    metadata: DELETED_5_S_AGO(),
    expected: ["Failed", "Deleted"],
  },
  "exit 0 on deletion, after the kubelet's closing delete": {
    phase: "Succeeded",
    states: { driver: exited(0, { ago: 2 }) },
    metadata: { deletionTimestamp: at(), deletionGracePeriodSeconds: 0 },
    expected: ["Failed", "Deleted"],
  },
  "a deletion of the ended pod, which a finalizer holds": {
    phase: "Succeeded",
    states: { driver: exited(0, { ago: 10 }) },
    metadata: { deletionTimestamp: at(), deletionGracePeriodSeconds: 0 },
    expected: ["Succeeded", null],
  },
  "the same at once, which the kubelet has not seen": {
    phase: "Succeeded",
    states: { driver: exited(0, { ago: 2 }) },
    status: { observedGeneration: 2 },
    metadata: { deletionTimestamp: at(), deletionGracePeriodSeconds: 0, generation: 3 },
    expected: ["Succeeded", null],
  },
  "a deletion after the end": {
    flags: WITH_SIDECAR,
    phase: "Running",
    states: { proxy: running(), driver: exited(0, { ago: 20 }) },
    metadata: DELETED_5_S_AGO(),
    expected: ["Succeeded", null],
  },
  "exit 0 on a drain": {
    phase: "Succeeded",
    states: { driver: exited(0) },
    status: { conditions: disrupted() },
    metadata: DELETED_5_S_AGO(),
    expected: ["Failed", "Evicted"],
  },
  "a preemption by Kueue": {
    phase: "Failed",
    states: { driver: exited(143) },
    status: { conditions: [{ type: "TerminationTarget", status: "True" }] },
    metadata: DELETED_5_S_AGO(),
    expected: ["Failed", "Evicted"],
  },
  "exit 0 on the node's eviction": {
    phase: "Failed",
    states: { driver: exited(0, { ago: 2 }) },
    status: { reason: "Evicted", conditions: disrupted() },
    expected: ["Failed", "Evicted"],
  },
  "an eviction that only a sidecar met": {
    flags: WITH_SIDECAR,
    phase: "Failed",
    states: { proxy: exited(143), driver: exited(0, { ago: 80 }) },
    status: { reason: "Evicted", conditions: disrupted() },
    expected: ["Succeeded", null],
  },
});

Deno.test("the status is the driver's outcome, whatever the phase of its pod", async (t) => {
  await using api = await fakeApi();
  for (
    const [title, { flags = [], phase, states, status, metadata, expected }] of Object.entries(
      cases(),
    )
  ) {
    await t.step(title, async () => {
      const pod = await api.submit(...flags);
      Object.assign(pod.metadata, metadata);
      api.report(pod, phase, states, status);
      const { code, json } = await api.cli(["app", "status", idOf(pod), "--output", "json"]);
      assert.deepEqual([code, json().pod_phase, json().status, json().reason], [
        0,
        phase,
        ...expected,
      ]);
    });
  }
});

Deno.test("a sidecar that a webhook put first, and made the default, is not taken for the driver", async () => {
  await using api = await fakeApi();
  const pod = await api.submit();
  pod.spec.containers.unshift({ name: "istio-proxy", args: ["proxy"] });
  pod.metadata.annotations["kubectl.kubernetes.io/default-container"] = "istio-proxy";
  api.report(pod, "Failed", { "istio-proxy": exited(0), driver: exited(1) });
  assert.equal((await api.cli(["app", "wait", idOf(pod), "--logs"])).code, 3);
  const logCalls = api.calls.filter(({ path }) => path.endsWith("/log"));
  assert.deepEqual([...new Set(logCalls.map(({ query }: Json) => query.get("container")))], [
    "driver",
  ]);
});
