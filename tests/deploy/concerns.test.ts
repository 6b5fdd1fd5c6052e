import assert from "node:assert/strict";
import { SparkOnK8S } from "../../mod.ts";
import { APP, exited, fakeApi, idOf, running, waiting } from "../support/fake-api.ts";
import { at } from "../support/fake-store.ts";

Deno.test("a deleted run and one that its submit gave up on need a look, and a killed one does not", async () => {
  await using api = await fakeApi();
  const submit = api.start([
    "app",
    "submit",
    ...APP,
    "--name=stalled",
    "--wait",
    "--stall-timeout=0.1",
  ]);
  const stalled = await api.watched();
  api.report(stalled, "Running", { driver: running() });
  api.report(api.addExecutor(stalled), "Pending", { executor: waiting("ErrImageNeverPull") });
  assert.equal((await submit.done).code, 3);
  const [killed, deleted] = [await api.submit("--name=killed"), await api.submit("--name=deleted")];
  api.report(killed, "Running", { driver: running() });
  assert.equal((await api.cli(["app", "kill", idOf(killed)])).code, 0);
  Object.assign(deleted.metadata, { deletionTimestamp: at(0), deletionGracePeriodSeconds: 30 });
  for (const pod of [stalled, killed, deleted]) api.report(pod, "Failed", { driver: exited(143) });

  using spark = new SparkOnK8S({ config_file: api.kubeconfig });
  const runs = await Array.fromAsync(spark.list());
  assert.deepEqual(runs.map(({ reason }) => reason).sort(), ["Deleted", "Killed", "Killed"]);
  const concerns = await spark.concerns(runs);
  assert.deepEqual(concerns.map(({ kind, job }) => `${job} ${kind}`).sort(), [
    "deleted failed",
    "stalled failed",
  ]);
});
