// tests/cluster/prometheus.test.ts has a real Prometheus read them.
import assert from "node:assert/strict";
import { OWNER_ANNOTATION, SERVER_LABEL } from "../../lib/job/server.ts";
import { exited, running } from "../support/fake-api.ts";
import { attempt, endJob, fire, ofKind } from "../support/fake-jobs.ts";
import { jobData } from "../support/files.ts";
import { freeAddress } from "../support/prometheus.ts";
import { monitored } from "./set-up.ts";

/** The values of one job's series, by their names and other labels. */
async function scrape(it: Awaited<ReturnType<typeof monitored>>, job: string) {
  await it.once();
  const address = freeAddress();
  await using _ = await it.start("--metrics-address", address);
  const text = await (await fetch(`http://${address}/metrics`)).text();
  const series = new RegExp(`^spark_on_k8s_(\\w+).*spark_job="${job}"(.*)} (.*)`, "gm");
  return Object.fromEntries(text.matchAll(series).map(([, name, rest, n]) => [name + rest, +n]));
}

Deno.test("a Spark Connect server is no run of its job", async () => {
  await using it = await monitored();
  const submit = () => it.api.submit("--name", "etl");
  const [run, ended, live] = [await submit(), await submit(), await submit()];
  for (const { metadata } of [ended, live]) {
    metadata.labels[SERVER_LABEL] = "connect";
    metadata.annotations[OWNER_ANNOTATION] = "ada";
  }
  const end = exited(0, { ago: 60 });
  it.api.report(run, "Succeeded", { driver: end });
  it.api.report(ended, "Succeeded", { driver: exited(0) });
  it.api.report(live, "Running", { driver: running() });
  const values = await scrape(it, "etl");
  assert.equal(values.last_success_timestamp_seconds * 1000, Date.parse(end.terminated.finishedAt));
  assert.equal(values.run_duration_seconds_count, 1);
  assert.equal(values['runs_total,outcome="succeeded"'], 1);
  assert.equal(values['live_runs,status="running"'], 0);
});

Deno.test("a driver that a pause or a deploy stops is no sign that its job works", async () => {
  await using it = await monitored();
  const { api } = it;
  await api.cli(["job", "deploy", it.dir.write("job.yaml", jobData({ restart: "always" }))]);
  const jobs = ["pause", "version"].map((target) => {
    const job = fire(api, ofKind(api, "CronJob")[0]);
    job.metadata.annotations = { ...job.metadata.annotations, "spark-on-k8s.io/killed": target };
    // A driver may handle the signal, and exit with 0.
    attempt(api, job, 0);
    endJob(api, job, "Failed");
    return job;
  });
  const values = await scrape(it, "etl");
  assert.deepEqual(jobs.map((job) => it.rowOf(job).summary.reason), ["Paused", "Redeployed"]);
  assert.equal(values.last_success_timestamp_seconds, undefined);
  assert.equal(values.run_duration_seconds_count, 0);
  assert.equal(values['runs_total,outcome="succeeded"'], 2);
});
