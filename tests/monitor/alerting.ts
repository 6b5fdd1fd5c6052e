// A monitor with destinations, on the fake API server.
import assert from "node:assert/strict";
import { receiver, writeConfig } from "../support/alerts.ts";
import { cli } from "../support/cli.ts";
import type { Json } from "../support/cluster.ts";
import { exited } from "../support/fake-api.ts";
import { at } from "../support/fake-store.ts";
import { jobData } from "../support/files.ts";
import { monitored } from "./set-up.ts";

export interface RunOptions {
  job?: string;
  alerts?: object;
  params?: Record<string, string>;
  log?: string;
  /** In seconds. */
  ago?: number;
}

/** Each command that an alert names must get as far as looking for a cluster. */
export async function assertCommandsExist(text: string) {
  const lines = new Set([...text.matchAll(/spark-on-k8s ([\w -]+ -n \w+)/g)].map(([, it]) => it));
  for (const line of lines) {
    assert.match((await cli(line.split(" "))).stderr, /no kubeconfig/i, line);
  }
}

export async function alerting() {
  const world = await monitored();
  const [{ api }, hook] = [world, await receiver()];
  const config = writeConfig(api.files, { team: ["webhook", hook.url] });
  const planned = await api.cli(["job", "plan", "-", "--output=json"], {
    stdin: JSON.stringify(jobData({ local_mode: true })),
  });
  let count = 0;

  /** A driver as a submit creates it, which is quicker than a submit. */
  function create({ job = "etl", alerts, params, log = "", ago = 0 }: RunOptions = {}): Json {
    const [pod] = planned.json().resources;
    const id = `${job}-${++count}`;
    Object.assign(pod.metadata, { name: `${id}-driver`, creationTimestamp: at(-ago) });
    Object.assign(pod.metadata.labels, { "spark-app-id": id, "spark-app-name": job });
    for (const [name, value] of Object.entries({ alerts, params })) {
      if (value) pod.metadata.annotations[`spark-on-k8s.io/${name}`] = JSON.stringify(value);
    }
    api.logs[pod.metadata.name] = log;
    return api.store.add(pod);
  }

  return {
    ...world,
    hook,
    config,
    create,
    end(exitCode: number, options: RunOptions = {}): Json {
      const pod = create(options);
      api.report(pod, exitCode ? "Failed" : "Succeeded", { driver: exited(exitCode, options) });
      return pod;
    },
    configure: (destinations: Parameters<typeof writeConfig>[1], interval?: string) =>
      writeConfig(api.files, destinations, interval),
    once: () => world.once("--config", config),
    watch: () => world.start("--config", config),
    async [Symbol.asyncDispose]() {
      await hook.stop();
      await world[Symbol.asyncDispose]();
      await assertCommandsExist(JSON.stringify(hook.messages));
    },
  };
}
