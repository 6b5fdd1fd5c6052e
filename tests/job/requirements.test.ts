import assert from "node:assert/strict";
import * as fc from "fast-check";
import { JobFile } from "../../lib/job/job-file.ts";
import { fingerprintOf } from "../../lib/model/fingerprint.ts";
import { buildRun } from "../../lib/plan/build.ts";
import { JobSpec, SparkOnK8SError } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { assertRefused } from "../support/plans.ts";
import { wheel } from "../support/wheels.ts";

type Files = Parameters<typeof folder>[0];

const build = { repository: "registry.invalid/etl" };
const NATIVE = wheel("fast==1.0", { tag: "cp311-cp311-manylinux_2_28_x86_64" });
const [PYPROJECT, LOCK] = ["pyproject.toml", "uv.lock"].map((name) =>
  Deno.readTextFileSync(new URL(`uv-project/${name}`, import.meta.url))
);

function project(requirements: string | string[], files: Files = {}) {
  return folder({ ...files, "job.yaml": jobData({ build, requirements }) });
}

function read(requirements: string | string[], files?: Files) {
  using dir = project(requirements, files);
  try {
    const job = JobFile.read(dir.at("job.yaml")).job();
    return { job, ...buildRun(job).recipe!.requirements! };
  } catch (error) {
    if (error instanceof SparkOnK8SError) {
      error.message = error.message.replaceAll(`${dir.path}/`, "");
    }
    throw error;
  }
}

const readText = (text: string | Uint8Array, files?: Files) =>
  read("r.txt", { "r.txt": text, ...files });
const readLocked = (pyproject = PYPROJECT, lock = LOCK) =>
  read("pyproject.toml", { "pyproject.toml": pyproject, "uv.lock": lock });

Deno.test("a requirements file is read with its includes, options and wheels", () => {
  const { lines, inputs } = read("deps/prod.txt", {
    "deps/prod.txt": `-i https://\${USER}:\${TOKEN}@index.invalid/simple
-r base.txt
--constraint=../limits.txt
Requests[socks, use_chardet] >= 2, <3 ; python_version >= "3.9" \\
    --hash=sha256:aa \\
    --hash sha256:bb
    # via nothing
lib @ https://files.invalid/lib.zip#sha256=cc
git+ssh://git@host.invalid/tool.git@v1#egg=tool
./dist/${NATIVE.name}[x]
-f links`,
    "deps/base.txt": "numpy (==2.2.6)\n-r prod.txt\nazure-keyvault-secrets==4.7.0",
    "limits.txt": "idna<4",
    [`dist/${NATIVE.name}`]: NATIVE.bytes,
    "deps/links/other-1.0.tar.gz": "x",
    "deps/links/README": "x",
  });
  assert.deepEqual(inputs.map(({ name }) => name), [
    "requirements.txt",
    "constraints.txt",
    `wheels/${NATIVE.name}`,
    "wheels/other-1.0.tar.gz",
  ]);
  assert.equal(
    new TextDecoder().decode([...inputs[0].chunks()][0]),
    `--index-url=https://\${USER}:\${TOKEN}@index.invalid/simple
numpy==2.2.6
azure-keyvault-secrets==4.7.0
Requests[socks,use_chardet]>=2,<3 ; python_version >= "3.9" --hash=sha256:aa --hash=sha256:bb
lib @ https://files.invalid/lib.zip#sha256=cc
git+ssh://git@host.invalid/tool.git@v1#egg=tool
./wheels/${NATIVE.name}[x]
--find-links=wheels
`,
  );
  assert.ok(lines.includes("idna<4 (constraint)"));
});

Deno.test("how requirements are saved changes nothing, and what they say changes the job", async () => {
  const wanted = ["numpy==2.2.6", "pandas>=2 --hash=sha256:aa"];
  const { hash, job } = read(wanted);
  const utf16 = (text: string, swap: boolean) =>
    Uint8Array.from([...`\uFEFF${text}`].flatMap((it) => {
      const bytes = [it.charCodeAt(0) & 255, it.charCodeAt(0) >> 8];
      return swap ? bytes.reverse() : bytes;
    }));
  const savers = fc.constantFrom<(text: string) => string | Uint8Array>(
    (text) => text,
    (text) => `\uFEFF${text}`,
    (text) => utf16(text, false),
    (text) => utf16(text, true),
    (text) => Uint8Array.from(text, (it) => it.charCodeAt(0)),
  );
  const gaps = fc.constantFrom("\n", "\n\n", " # café\n", "\n# a \\\n", "\t \n  ");
  const spaces = fc.constantFrom(" ", "\t", " \\\n  ");
  const ends = fc.constantFrom("\n", "\r\n");
  fc.assert(
    fc.property(savers, gaps, spaces, ends, (save, gap, space, end) => {
      const text = ["", ...wanted.map((line) => line.replace(" ", space))].join(gap);
      assert.equal(readText(save(text.replaceAll("\n", end))).hash, hash);
    }),
    { seed: 1, numRuns: 60 },
  );
  const fingerprint = async (it = job) => (await fingerprintOf(it, [])).fingerprint.hash;
  assert.equal(await fingerprint(readText(wanted.join("\n")).job), await fingerprint());
  assert.notEqual(await fingerprint(readText("numpy==2.2.5").job), await fingerprint());
  const [one, other] = ["a", "b"].map((it) => read([NATIVE.name], { [NATIVE.name]: it }).hash);
  assert.notEqual(one, other);
  assert.equal(readText("# nothing yet\n").hash, undefined);
});

Deno.test("what cannot work in a pod is refused, with its line and the fix", () => {
  const cases: [string, RegExp][] = [
    ["-e .", /cannot install a folder of this machine; ship that code with files/],
    [".[dev]", /cannot install a folder/],
    ["lib @ file:///home/me/lib", /cannot install a folder/],
    [
      "--index-url https://me:hunter22@index.invalid/simple",
      /holds a credential; write \$\{NAME\}/,
    ],
    ["--extra-index-url=https://hunter22@index.invalid", /holds a credential/],
    ["-f https://${USER}:hunter22/x@index.invalid/", /holds a credential/],
    ["lib @ https://files.invalid/lib.zip?token=hunter22", /holds a credential/],
    ["-i file:///srv/index", /cannot use an index on this machine/],
    ["-c https://files.invalid/limits.txt", /a URL is not fetched/],
    ["-r absent.txt", /absent.txt cannot be read: no such file/],
    ["absent-1.0-py3-none-any.whl", /any.whl cannot be read: no such file/],
    ["base.txt", /names a file where a package is expected; write -r base.txt/],
    ["pandas=2.2", /expected a requirement/],
    ["pip install pandas", /expected a requirement/],
    ["--hash=sha256:aa", /a hash has no package/],
    ["--index_url x", /is no option of a requirements file; did you mean "--index-url"/],
    ["-r", /-r needs a value/],
  ];
  for (const [line, expected] of cases) {
    assert.throws(() => readText(`# first\nnumpy\n${line}`), ({ message }: Error) => {
      assert.match(message, /^r.txt:3: [^\n]*$/);
      assert.match(message, expected);
      return !message.includes("hunter22");
    }, line);
  }
  assert.throws(
    () => read(["numpy", "-e ."]),
    /job.yaml:1:\d+: spec.requirements\[1\]: a pod cannot/,
  );
  assert.throws(() => read("numpy==2"), /to name packages here, write a list/);
  assert.throws(() => readText("numpy\n".repeat(10_001)), /limit of 10000 requirements/);
  assert.throws(() => read("uv.lock"), /name the pyproject.toml/);
});

Deno.test("requirements need build, and a native wheel in files needs requirements", async () => {
  await assertRefused(
    { requirements: ["numpy"] },
    /spec.requirements: .*add `build: \{ repository/,
  );
  const pure = wheel("pure==1.0");
  using dir = folder({ [NATIVE.name]: NATIVE.bytes, [pure.name]: pure.bytes });
  const spec = { app_path: "local:///a.py", files: [dir.at("*.whl")] };
  await assertRefused(spec, /spec.files: .*move fast-\S+ to requirements, and add `build/);
  await assertRefused({ ...spec, build }, /move fast-\S+ to requirements$/);
  const unpacked = { ...spec, spark_conf: { "spark.archives": `${NATIVE.name}#fast` } };
  const { code, stderr } = await cli(["job", "validate", "-"], {
    stdin: JSON.stringify(jobData(unpacked)),
  });
  assert.equal(code, 0, stderr);
});

Deno.test("a pyproject.toml gives its dependencies, unless pip would misread them", () => {
  const readToml = (text: string, files?: Files) =>
    read("pyproject.toml", { "pyproject.toml": text, ...files });
  const plain = PYPROJECT.replace(/\[tool.uv\].*/s, "");
  assert.deepEqual(readToml(`\uFEFF${plain.replaceAll("\n", "\r\n")}`).lines, [
    "Python_Dateutil==2.09.0.post0",
    "tabulate[widechars]>=0.9.0,<0.10",
    "zipp==3.20.0 ; python_version<'3.11'",
    "zipp==3.21.0 ; python_version>='3.11'",
  ]);
  assert.match(
    readToml(plain, { "poetry.lock": "" }).job.problems.warnings[0].message,
    /poetry.lock is not/,
  );
  assert.throws(
    () => readToml(PYPROJECT),
    /only uv follows tool.uv.constraint-dependencies.*`uv lock`/,
  );
  assert.throws(() => readToml(plain.replace("tabulate[", "./src[")), /pyproject.toml:7: /);
  assert.throws(() => readToml("[tool.poetry.dependencies]\nnumpy = '*'"), /`poetry export`/);
  assert.throws(
    () => readToml('[project]\nname = "a"\ndynamic = ["dependencies"]'),
    /a requirements file/,
  );
  assert.throws(() => readToml("[project]\nname = a"), /pyproject.toml:2:8: is not valid TOML/);
});

Deno.test("a uv.lock gives the locked versions, without groups and extras", () => {
  const { lines, hash } = readLocked();
  assert.deepEqual(lines.map((line) => line.replace(" (locked)", "")).sort(), [
    "python-dateutil==2.9.0.post0",
    "six==1.17.0",
    "tabulate==0.9.0",
    "wcwidth==0.2.13",
    "zipp==3.20.0",
    "zipp==3.21.0",
  ]);
  const newerTools = LOCK.replace(/(name = "iniconfig"\nversion = )".*"/, '$1"99"');
  assert.equal(readLocked(PYPROJECT, newerTools.replaceAll("\n", "\r\n")).hash, hash);
  const inWorkspace = read("etl/pyproject.toml", {
    "etl/pyproject.toml": PYPROJECT,
    "uv.lock": LOCK.replace('virtual = "."', 'editable = "etl"'),
  });
  assert.equal(inWorkspace.hash, hash);
  const withFolder = LOCK.replace(
    /(name = "six"\nversion.*\nsource = ).*/,
    '$1{ editable = "../six" }',
  );
  assert.throws(
    () => readLocked(PYPROJECT, withFolder),
    /uv.lock:\d+: the project needs six, but a pod/,
  );
});

Deno.test("a lock that is behind its project is refused", () => {
  for (
    const [from, to, name] of [
      ['    "tabulate', '    "numpy",\n    "tabulate', "numpy"],
      [/ +"tabulate.*/, "", "tabulate"],
      ["<0.10", "<0.9.1", "tabulate"],
      ["[widechars]", "", "tabulate"],
      ["six==1.17.0", "six==1.16.0", "six"],
      [
        "[tool.uv]",
        '[tool.uv]\nsources.zipp = { git = "https://host.invalid/z", tag = "v9" }',
        "zipp",
      ],
    ] as const
  ) {
    const expected = new RegExp(`uv.lock is out of date: .* about ${name}; run \`uv lock\``);
    assert.throws(() => readLocked(PYPROJECT.replace(from, to)), expected);
  }
  assert.equal(readLocked(PYPROJECT.replace(">=0.9.0,<0.10", "<0.10.0, >=0.9")).lines.length, 6);
});

Deno.test("exported settings name the same requirements from any folder", () => {
  const files = { "my deps/r.txt": "numpy", [`my #1/${NATIVE.name}`]: NATIVE.bytes };
  for (
    const written of ["my deps/r.txt", ['-r "my deps/r.txt"', `file:my%20%231/${NATIVE.name}[x]`]]
  ) {
    using dir = project(written, files);
    const exported = JobSpec.fromFile(dir.at("job.yaml")).toOperatorKwargs().requirements!;
    assert.equal(read(exported).hash, read(written, files).hash);
  }
});
