import assert from "node:assert/strict";
import { load } from "js-yaml";
import { dirname, join } from "pathe";
import { commandsIn } from "../../lib/cli/parsing/command.ts";
import { PROGRAM } from "../../lib/cli/program.ts";
import { DRIVER_PERMISSIONS, SUBMITTER_PERMISSIONS } from "../../lib/namespace/roles.ts";
import { referencePages } from "../../scripts/reference.ts";
import { cli } from "../support/cli.ts";
import { logOf, tasks } from "../support/event-logs.ts";
import { filesBelow, folder, JOB_HEAD, jobData } from "../support/files.ts";
import { initRepository } from "../support/git.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...[...filesBelow("docs")].filter((file) => file.endsWith(".md")),
];
const read = (page: string) => Deno.readTextFileSync(page);

function blocks(page: string, language: string): string[] {
  const fenced = read(page).matchAll(new RegExp(`^( *)\`\`\`${language}\\n(.*?)^\\1\`\`\``, "gms"));
  return [...fenced].map(([, indent, code]) => code.replace(new RegExp(`^${indent}`, "gm"), ""));
}

const [JOB] = blocks("docs/guides/configure.md", "yaml");
const MANIFEST = read("examples/spark-application.yaml");
const run = { namespace: "spark", app_id: "etl", driver_pod: "etl-driver", driver_uid: "1" };

/** What the docs' commands and snippets take for granted. */
const FILES = {
  "job.yaml": JOB,
  "jobs/a.yaml": jobData({}, {
    params: { date: { type: "date", default: "2026-01-01" } },
    profiles: { production: {} },
  }),
  "spark-application.yaml": MANIFEST,
  "run.json": { schema_version: 1, run },
  "daily.yaml": jobData({}, { params: { date: { type: "date" } } }, "daily"),
  "nightly.yaml": read("examples/nightly.yaml"),
  "jobs/nightly.yaml": read("examples/nightly.yaml").replace("name: nightly", "name: other"),
  "events.zstd": logOf({ name: "orders", stages: [tasks(4, { ms: 1000 })] }),
  "events": logOf({ name: "orders", stages: [tasks(4, { ms: 1000 })] }),
  "monitor.yaml": read("examples/monitor/monitor.yaml"),
  "pod.yaml": { spec: {} },
  "report.sql": "SELECT 1",
  "requirements.txt": "numpy",
  "data/rates.csv": "",
  ...Object.fromEntries(
    ["main.py", "try.py", "lib/cleaning.py", "src/acme/__init__.py"].map((name) => [name, ""]),
  ),
};

/** The arguments of each of our commands in a shell script. */
function commandLines(script: string): string[][] {
  const lines = script.replaceAll("\\\n", " ").matchAll(
    /(?:^|\| |<\()spark-on-k8s ((?:"[^"]*"|'[^']*'|[^\n#|>)])*)/gm,
  );
  return [...lines].map(([, line]) =>
    line.match(/(?:"[^"]*"|'[^']*'|\S)+/g)!.map((word) =>
      word.replace(/["']/g, "").replace(/\$\w+|^ID$/, "value")
    )
  );
}

/** An offline command must succeed. Any other must get as far as looking for a cluster. */
async function check(words: string[]) {
  using dir = folder(FILES);
  const creates = words[1] === "init";
  const args = words.map((word, index) => {
    if (creates && index === 2 || words[index - 1] === "--receipt-file") {
      return dir.at(`new-${word}`);
    }
    const name = word.replace("*", "a");
    return name in FILES || name === "." || name === "jobs" ? dir.at(name) : word;
  });
  if (words.includes("--base") || words.includes("--prune")) initRepository(dir.path);
  if (words.includes("--base") && !words.includes("jobs")) args.push(dir.path);
  const stdin = words[1] === "assess-operator" ? MANIFEST : JOB;
  const { code, stderr } = await cli(args, { stdin });
  const isOffline = words[0] === "completions" ||
    (words[0] === "job" &&
      !/^(fit|submit|deploy|undeploy|list|tune|history|run|pause|resume)$/.test(words[1])) ||
    words.includes("--event-log") ||
    words.includes("--dry-run") || words.includes("--help");
  const fails = words.some((word) => word.startsWith("--max-")) && /over the budget/.test(stderr);
  // None of these jobs has `build`, so no registry is asked.
  if (words[1] === "build") assert.match(stderr, /has nothing to build/, words.join(" "));
  else if (isOffline) assert.ok(code === 0 || fails, `${words.join(" ")}\n${stderr}`);
  else assert.match(stderr, /no kubeconfig/i, words.join(" "));
}

Deno.test("every command line in the docs works", async () => {
  // The tutorial's mistake is checked with its output.
  const lines = PAGES.flatMap((page) => blocks(page, "sh")).flatMap(commandLines)
    .filter((words) => !words.includes("spark.executor.memory=2Gi"));
  assert.ok(lines.length > 20);
  for (const words of lines) await check(words);
});

Deno.test("every command has help, with examples that work", async () => {
  for (const [name, { examples }] of commandsIn(PROGRAM)) {
    const { code, stdout } = await cli([...name.split(" "), "--help"]);
    assert.ok(code === 0 && stdout.includes(examples[0]), name);
    const lines = commandLines(examples.join("\n"));
    assert.ok(lines.some((words) => words.join(" ").startsWith(name)), name);
    for (const words of lines) await check(words);
  }
});

Deno.test("every job file in the docs is valid", async () => {
  using dir = folder(FILES);
  const examples = [...filesBelow("examples")].map(read);
  const texts = PAGES.flatMap((page) => blocks(page, "yaml"));
  const snippets = texts.filter((text) => !examples.includes(text)).map((text) => load(text))
    .filter((
      data,
    ) => data.spec);
  assert.ok(snippets.length >= 5);
  for (const data of snippets) {
    const file = dir.write("snippet.yaml", data.kind ? data : jobData(data.spec));
    const { code, stderr } = await cli(["job", "validate", file, "--all-profiles"]);
    assert.deepEqual([code, stderr], [0, ""]);
  }
});

Deno.test("the README shows real output", async () => {
  const [plan, errors] = blocks("README.md", "text");
  const words = /task start (.*?) +#/.exec(read("README.md"))![1].split(" ");
  assert.equal((await cli(words)).stdout, plan);
  const stdin = `${JOB_HEAD}  namespce: spark\n  spark_conf:\n    spark.driver.memory: 2Gi\n`;
  assert.equal(
    (await cli(["job", "validate", "-"], { stdin })).stderr.replaceAll("<stdin>", "job.yaml"),
    errors,
  );
});

Deno.test("the tutorial shows the real output of its offline commands", async () => {
  const page = "docs/tutorial.md";
  using dir = folder({ "job.yaml": blocks(page, "yaml")[0], "main.py": blocks(page, "python")[0] });
  const shown = read(page).matchAll(
    /```sh\n(.* job (?:validate|plan) .*)\n```\n\n```text\n([^`]*)/g,
  );
  const pairs = [...shown];
  assert.ok(pairs.length >= 4);
  for (const [, line, output] of pairs) {
    const words = commandLines(line)[0].map((word) => word === "job.yaml" ? dir.at(word) : word);
    const { stdout, stderr } = await cli(words);
    assert.equal((stderr + stdout).replaceAll(`${dir.path}/`, ""), output);
  }
});

Deno.test("the generated pages are current; else run `deno task generate`", () => {
  for (const [page, text] of Object.entries(referencePages())) assert.equal(read(page), text, page);
});

Deno.test("the reference lists the rights that setup grants", () => {
  const granted = Object.entries({ Driver: DRIVER_PERMISSIONS, Submitter: SUBMITTER_PERMISSIONS })
    .flatMap(([role, rights]) =>
      Object.entries(rights).map(([resource, verbs]) => `${role} ${resource} ${verbs.join(", ")}`)
    );
  const rows = read("docs/reference/credentials.md")
    .matchAll(/^\| (Driver|Submitter) +\| `(.*)` +\| (.*?) +\|$/gm);
  assert.deepEqual([...rows].map((row) => row.slice(1).join(" ")), granted);
});

Deno.test("the README leads to every page, and no written line is too wide to read", () => {
  for (const page of PAGES) {
    assert.ok(page === "README.md" || read("README.md").includes(`](${page})`), page);
    if (page in referencePages()) continue;
    // The benchmark prints its own table.
    const lines = read(page).split("\n").filter((line) =>
      page !== "docs/performance.md" || !line.startsWith("|")
    );
    assert.deepEqual(lines.filter(({ length }) => length > 110), [], page);
  }
});

Deno.test("every source file that the docs name exists", () => {
  const named = PAGES.flatMap((page) => [
    ...read(page).matchAll(/`((?:lib|scripts|tests|python|examples)\/[\w./-]*)`/g),
  ]);
  assert.ok(named.length > 20);
  for (const [, path] of named) Deno.statSync(path);
});

Deno.test("every task that the docs name exists", () => {
  const { tasks } = JSON.parse(read("deno.json"));
  const named = PAGES.flatMap((page) => [...read(page).matchAll(/\bdeno(?:@\S+)? task ([\w:]+)/g)]);
  assert.ok(named.length > 10);
  for (const [line, task] of named) assert.ok(task in tasks, line);
});

Deno.test("every link between the pages leads somewhere", () => {
  const anchors = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-")
    );
  for (const page of PAGES) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(
        Deno.statSync(target) && (!anchor || anchors(target).includes(anchor)),
        `${page}: ${link}`,
      );
    }
  }
});
