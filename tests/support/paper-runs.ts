// Runs on a real API server that no node carries out: the test reports their ends, as a kubelet would.
import { type Json, type Namespace, until } from "./cluster.ts";
import { at } from "./fake-store.ts";
import { jobData } from "./files.ts";
import { planOf } from "./plans.ts";

export async function paperRuns(namespace: Namespace, spec: object = {}) {
  const { pod } = await planOf(jobData({ ...spec, namespace: namespace.name }));
  const persist = (what: string, request: () => Promise<Json>) =>
    until(what, () => request().catch((error) => / 409 /.test(error.message)), { everyMs: 1000 });
  return {
    async create(id: string, job = "etl") {
      const labels = { ...pod.metadata.labels, "spark-app-id": id, "spark-app-name": job };
      const metadata = { ...pod.metadata, labels, name: `${id}-driver` };
      const body = { ...pod, metadata, spec: { ...pod.spec, schedulerName: "nobody" } };
      await persist(`${id} is created`, () => namespace.create("pods", body));
    },
    async end(id: string, exitCode: number) {
      const reason = exitCode ? "Error" : "Completed";
      const state = { terminated: { exitCode, reason, startedAt: at(-40), finishedAt: at() } };
      const [{ name, image }] = pod.spec.containers;
      const containerStatuses = [{
        name,
        image,
        imageID: "",
        ready: false,
        restartCount: 0,
        state,
      }];
      const status = { phase: exitCode ? "Failed" : "Succeeded", containerStatuses };
      await persist(`${id} ends`, () => namespace.patch(`pods/${id}-driver/status`, { status }));
    },
  };
}
