import { cpSync, rmSync } from "node:fs";
import { loadAll } from "js-yaml";
import { relative } from "pathe";
import { filesBelow, type folder } from "../../tests/support/files.ts";
import { initRepository } from "../../tests/support/git.ts";
import type { Build, Command, Observation } from "./build.ts";
import type { Pair } from "./differences.ts";
import { INPUTS, offlineCommands } from "./offline-commands.ts";

type Folder = ReturnType<typeof folder>;

/** Both builds get the same files at the same paths, so nothing in their output is masked. */
export async function compareOffline([before, after]: Build[], files: Folder): Promise<Pair[]> {
  cpSync(new URL("../../examples", import.meta.url), files.at("examples"), { recursive: true });
  const eventLogs = new URL("../../tests/analysis/event-logs", import.meta.url);
  cpSync(eventLogs, files.at("event-logs"), { recursive: true });
  // Against this commit, the inputs are added, and the team's jobs have changed.
  initRepository(files.path);
  files.write("examples/team/pod.yaml", { spec: { priorityClassName: "changed" } });
  for (const [name, content] of Object.entries(INPUTS)) files.write(name, content);
  const data = Deno.env.get("SPARK_ON_K8S_TEST_DATA");
  if (!data) console.log("Outside data is skipped: set SPARK_ON_K8S_TEST_DATA.");
  const pairs: Pair[] = [];
  for (const command of offlineCommands(files.path, data)) {
    pairs.push({
      title: [...command.args, ...command.stdin ? ["<", command.stdin] : []].join(" "),
      before: await runAndCollect(before, command, files.at("out")),
      after: await runAndCollect(after, command, files.at("out")),
    });
  }
  return pairs;
}

async function runAndCollect(build: Build, command: Command, out: string): Promise<Observation> {
  Deno.mkdirSync(out);
  const observation = await build.run({
    ...command,
    env: { KUBECONFIG: "absent", PATH: Deno.env.get("PATH") ?? "" },
  });
  const written = [...filesBelow(out)].map((file) => [
    relative(out, file),
    loadAll(Deno.readTextFileSync(file)),
  ]);
  rmSync(out, { recursive: true });
  return { ...observation, files: Object.fromEntries(written) };
}
