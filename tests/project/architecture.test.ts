import assert from "node:assert/strict";
import { dirname, join } from "pathe";
import { pathToFileURL } from "node:url";
import { commandsIn } from "../../lib/cli/parsing/command.ts";
import { flagName } from "../../lib/cli/parsing/flags.ts";
import { PROGRAM } from "../../lib/cli/program.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import { filesBelow, folder, jobData } from "../support/files.ts";

/** Each folder may import only those after it. */
const LAYERS = [
  "cli",
  "console",
  "display",
  "api",
  "monitor",
  "deploy",
  "connect",
  "namespace",
  "runs",
  "diagnose",
  "history",
  "model",
  "images",
  "analysis",
  "migrate",
  "kube",
  "plan",
  "programs",
  "job",
  "yaml",
  "secrets",
  "spark",
  "pod",
  "support",
];

const layerOf = (file: string) => /^lib\/(\w+)\//.exec(file)?.[1];
const isFrontEnd = (file: string) => /^lib\/(cli|console|display)\//.test(file);
/** These know nothing of Spark, Kubernetes or jobs, so any folder may use them. */
const GENERAL = ["yaml", "support"];

function importsOf(file: string) {
  const statements = Deno.readTextFileSync(file).matchAll(
    /^(?:import|export)[^;"]*from "([^"]+)"|\bimport\(\s*"([^"]+)"/gm,
  );
  return [...statements].map(([, from, lazyFrom]) => {
    const target = from ?? lazyFrom;
    return { target: target.startsWith(".") ? join(dirname(file), target) : target };
  });
}

const FILES = [...filesBelow("lib")];
const IMPORTS = FILES.flatMap((file) => importsOf(file).map((each) => ({ file, ...each })))
  .filter(({ target }) => target.startsWith("lib/"));

Deno.test("imports point one way, and the front ends call only the API", () => {
  assert.ok(IMPORTS.length > 500);
  for (const { file, target } of IMPORTS) {
    const [from, to] = [layerOf(file)!, layerOf(target)!];
    const down = LAYERS.includes(from) && LAYERS.indexOf(to) >= LAYERS.indexOf(from);
    const forFrontEnd = !isFrontEnd(file) || isFrontEnd(target) || GENERAL.includes(to) ||
      /^lib\/api\/(mod|setting-table)\.ts$/.test(target);
    const generic = from !== "kube" || ["kube", "yaml", "pod", "support"].includes(to);
    const pure = from !== "analysis" ||
      ["analysis", "secrets", "spark", "pod", "support"].includes(to);
    assert.ok(down && forFrontEnd && generic && pure, `${file} imports ${target}`);
  }
});

Deno.test("besides the public API, the front ends get only the table of settings", () => {
  const names = Deno.readTextFileSync("lib/api/setting-table.ts").replace(/\/\/.*|"[^"]*"/g, "")
    .match(/\*|\b(?!(?:export|type|from)\b)\w+/g);
  assert.deepEqual(names, [
    "describeSettings",
    "explainSetting",
    "settingAt",
    "SettingInfo",
    "formatPath",
  ]);
  assert.match(Deno.readTextFileSync("mod.ts"), /^export \* from "\.\/lib\/api\/mod\.ts";$/m);
});

/** The files or folders that import themselves through others. Imports of types count. */
function inCycles(unitOf: (file: string) => string): string[] {
  const edges = Map.groupBy(
    IMPORTS.filter(({ file, target }) => unitOf(file) !== unitOf(target)),
    ({ file }) => unitOf(file),
  );
  return [...edges].filter(([unit, direct]) => {
    const reached = new Set(direct.map(({ target }) => unitOf(target)));
    for (const next of reached) {
      for (const { target } of edges.get(next) ?? []) reached.add(unitOf(target));
    }
    return reached.has(unit);
  }).map(([unit]) => unit);
}

Deno.test("no folders import each other, at any depth or through others", () => {
  assert.deepEqual(inCycles(dirname), []);
});

Deno.test("no files import each other, directly or through others", () => {
  assert.deepEqual(inCycles((file) => file), []);
});

Deno.test("the library names no flag and no command", () => {
  const commands =
    /spark-on-k8s (job(?! file)|apps?|sql|namespace|doctor)\b|`(job|apps?|namespace) [a-z-]+[` ]/;
  const flags = commandsIn(PROGRAM).flatMap(([, command]) =>
    Object.keys(command.flags).map(flagName)
  );
  // These are also options of spark-submit, which the library writes and reads.
  const ours = new RegExp(
    `--(${
      flags.filter((flag) => !/^(conf|class|name|packages|(driver|executor)-memory)$/.test(flag))
        .join("|")
    })(?![\\w-])`,
  );
  // One file writes git's options, and one words alerts, which no front end sees.
  for (
    const file of FILES.filter((file) =>
      !isFrontEnd(file) && !/git-files|alerts\/wording/.test(file)
    )
  ) {
    const code = Deno.readTextFileSync(file).replace(/^\s*(\/\/|\/?\*).*/gm, "");
    assert.equal(commands.exec(code)?.[0] ?? ours.exec(code)?.[0], undefined, file);
  }
});

Deno.test("no offline command loads code that talks to a cluster", async () => {
  using dir = folder({ "job.yaml": jobData({}, { profiles: { other: {} } }) });
  // Loading any of it fails, whether by an import at the top of a file or by a lazy one.
  const poison = dir.write("poison.ts", 'throw new Error("cluster code was loaded");');
  const { imports } = JSON.parse(Deno.readTextFileSync("deno.json"));
  const forCluster = FILES.filter((file) => layerOf(file) === "kube").map((
    file,
  ) => [pathToFileURL(file).href, poison]);
  const map = dir.write("imports.json", {
    imports: { ...imports, ...Object.fromEntries(forCluster) },
  });
  const log = dir.write("log", logOf({ stages: [tasks(2, { ms: 10 })] }));
  const run = async (line: string) => {
    const words = line.replace("LOG", log).replaceAll(" JOB", ` ${dir.at("job.yaml")}`).split(" ");
    const args = ["run", "-A", "--no-config", "--import-map", map, "main.ts", ...words];
    return await new Deno.Command(Deno.execPath(), { args, env: { KUBECONFIG: dir.at("none") } })
      .output();
  };
  const offline = [
    ...[
      "job init -",
      "job validate JOB",
      "job plan JOB",
      "job diff JOB --to other",
      "job export JOB",
      "job schema",
      "app report --event-log LOG",
      "app report --event-log LOG --output html",
      "job tune JOB --event-log LOG",
    ],
    ...[
      "job assess-operator examples",
      "job import -- spark-submit local:///a.py",
      "completions bash",
      "namespace setup --dry-run",
    ],
  ];
  for (const line of offline) {
    const { code, stderr } = await run(line);
    assert.equal(code, 0, `${line}: ${new TextDecoder().decode(stderr)}`);
  }
  assert.match(new TextDecoder().decode((await run("apps list")).stderr), /kube\/|cluster code/);
});

Deno.test("analysis does no input or output, and only its own commands load it", () => {
  for (const file of filesBelow("lib/analysis")) {
    assert.doesNotMatch(Deno.readTextFileSync(file), /\bDeno\.|\bfetch\(|Date\.now|node:fs/, file);
  }
  const loaded = new Set(["main.ts", "lib/api/cluster.ts"]);
  for (const file of loaded) {
    const imports = Deno.readTextFileSync(file).matchAll(
      /^(?:import|export) (?!type )[^;"]*from "(\.[^"]+)"/gm,
    );
    for (const [, path] of imports) loaded.add(join(dirname(file), path));
  }
  assert.ok(loaded.size > 200);
  assert.deepEqual([...loaded].filter((file) => /analysis\/|console\/|job\/edit/.test(file)), []);
});

Deno.test("only the command line prints, and only main.ts exits", () => {
  for (const file of filesBelow("lib")) {
    const code = Deno.readTextFileSync(file).replace(/\/\*\*.*?\*\//gs, "");
    assert.doesNotMatch(code, /\bconsole\.\w|Deno\.(exit|stdout|stderr|args)\b/, file);
  }
});

Deno.test("validating and planning need read permission alone", async () => {
  const library =
    'import { JobSpec } from "./mod.ts"; console.log(JobSpec.fromFile("examples/pi.yaml").plan());';
  for (
    const [args, stdin, expected] of [
      [["main.ts", "job", "validate", "examples/pi.yaml"], "", /^Valid/],
      [["main.ts", "job", "plan", "examples/pi.yaml"], "", /pi-preview-driver/],
      [["-"], library, /pi-preview-driver/],
    ] as const
  ) {
    const child = new Deno.Command(Deno.execPath(), {
      args: ["run", "--no-prompt", "--allow-read=examples", "--deny-net", ...args],
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    await new Blob([stdin]).stream().pipeTo(child.stdin);
    const { stdout, stderr } = await child.output();
    assert.match(new TextDecoder().decode(stdout), expected, new TextDecoder().decode(stderr));
  }
});
