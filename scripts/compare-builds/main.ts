// Runs the same commands on two checkouts, and exits 1 if they behave differently.
import { parseArgs } from "node:util";
import { resolve } from "pathe";
import { cluster } from "../../tests/support/cluster.ts";
import { folder } from "../../tests/support/files.ts";
import { startBuild } from "./build.ts";
import { type Difference, differencesOf, type Kind, type Pair } from "./differences.ts";
import { compareOffline } from "./offline.ts";
import { compareOnCluster, SCENARIOS } from "./on-cluster.ts";

const PARTS = ["offline", "cluster", ...SCENARIOS.map(({ name }) => name)];
const USAGE = `Usage: main.ts BEFORE AFTER [--only PART,...] [--details FILE]
The parts are ${PARTS.join(", ")}.`;
const KINDS: Kind[] = ["behavior", "program", "hash", "wording"];

function shorten(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

function report(part: string, pairs: Pair[]): Difference[] {
  const differences = pairs.flatMap(differencesOf);
  for (const { kind, title, path, before, after } of differences) {
    if (kind !== "behavior") continue;
    console.log(`${title}\n  ${path}\n  - ${shorten(before)}\n  + ${shorten(after)}`);
  }
  const succeeded = pairs.filter(({ before }) => !before.exit_code).length;
  console.log(`${part}: ${pairs.length} comparisons, of which ${succeeded} are not of a failure`);
  for (const kind of KINDS) {
    const found = differences.filter((it) => it.kind === kind);
    const distinct = new Set(found.map(({ before, after }) => JSON.stringify([before, after])));
    console.log(`  ${kind}: ${found.length} differences, ${distinct.size} distinct`);
  }
  return differences;
}

async function main(): Promise<number> {
  const { positionals, values: { only, details } } = parseArgs({
    args: Deno.args,
    options: { only: { type: "string" }, details: { type: "string" } },
    allowPositionals: true,
  });
  const parts = only?.split(",") ?? PARTS;
  if (positionals.length !== 2 || parts.some((part) => !PARTS.includes(part))) {
    console.error(USAGE);
    return 2;
  }
  const scenarios = SCENARIOS.filter(({ name }) =>
    parts.includes("cluster") || parts.includes(name)
  );
  if (scenarios.length > 0 && !(cluster.kubeconfig && cluster.image)) {
    console.error("Set SPARK_ON_K8S_TEST_KUBECONFIG and _IMAGE, or give --only offline.");
    return 2;
  }
  const checkouts = positionals.map((path) => resolve(path));
  using files = folder();
  await using before = startBuild(checkouts[0], files.path);
  await using after = startBuild(checkouts[1], files.path);
  const differences: Difference[] = [];
  if (parts.includes("offline")) {
    const pairs = await compareOffline([before, after], files);
    differences.push(...report("Offline", pairs));
  }
  if (scenarios.length > 0) {
    const pairs = await compareOnCluster([before, after], scenarios);
    differences.push(...report("On the cluster", pairs));
  }
  if (details) Deno.writeTextFileSync(details, JSON.stringify(differences, null, 2));
  return differences.some(({ kind }) => kind === "behavior") ? 1 : 0;
}

Deno.exitCode = await main();
