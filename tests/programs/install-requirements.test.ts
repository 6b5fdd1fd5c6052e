// Runs the build pod's program with this machine's pip, against an index on the loopback address.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { inputFiles } from "../../lib/images/pod/inputs.ts";
import { JobFile } from "../../lib/job/job-file.ts";
import { buildRun } from "../../lib/plan/build.ts";
import { sha256Of } from "../../lib/support/sha256.ts";
import { filesBelow, folder, jobData } from "../support/files.ts";
import { type Archive, wheel, zipOf } from "../support/wheels.ts";

const PASSWORD = "s3cr3t/p@ss";
const TOKEN = "tok3n-in-the-path";

const PACKAGES = [
  wheel("leaf==1.0"),
  wheel("leaf==2.0"),
  wheel("extra==1.0"),
  wheel("lake==3.0", { needs: ["pyspark>=4.1,<4.2", "leaf", 'extra; extra == "more"'] }),
  wheel("lake==4.0", { needs: ["pyspark>=4.2"] }),
  wheel("pyspark==4.1.2"),
  wheel("pyspark==4.2.0"),
  wheel("impostor==1.0", { files: { "pyspark/__init__.py": "" } }),
  wheel("tool==1.0", {
    files: {
      "pip/__init__.py": 'VERSION = "shadow"\n',
      "tool.pth": "nested\n",
      "nested/inner.py": "",
      "tool-1.0.dist-info/entry_points.txt": "[console_scripts]\ntool = tool:main\n",
    },
  }),
  zipOf("native-1.0.zip", {
    "native-1.0/pyproject.toml":
      '[build-system]\nrequires = []\nbuild-backend = "build"\nbackend-path = ["."]\n',
    "native-1.0/build.py": 'import subprocess\nsubprocess.run(["gcc", "native.c"])\n',
  }),
];

const archive = (start: string) => PACKAGES.find(({ name }) => name.startsWith(start))!;
const hashOf = ({ bytes }: Archive) => `sha256:${sha256Of(bytes)}`;

function serveIndex() {
  const paths: string[] = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { pathname } = new URL(request.url);
    paths.push(pathname);
    const login = request.headers.get("Authorization");
    if (pathname.startsWith("/private") && login !== `Basic ${btoa(`me:${PASSWORD}`)}`) {
      return new Response("", { status: 401 });
    }
    const [project, file] = pathname.split("/").slice(-2);
    const found = PACKAGES.filter(({ name }) =>
      file ? name === file : name.startsWith(`${project}-`)
    );
    if (found.length === 0) return new Response("", { status: 404 });
    if (file) return new Response(found[0].bytes.slice());
    const links = found.map(({ name }) => `<a href="${name}">${name}</a>`);
    return new Response(`<!DOCTYPE html>${links}`, { headers: { "Content-Type": "text/html" } });
  });
  return {
    host: `127.0.0.1:${server.addr.port}`,
    paths,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}

async function python(args: string[], options: Deno.CommandOptions = {}, program = PYTHON) {
  const { success, stdout, stderr } = await new Deno.Command(program, { args, ...options })
    .output();
  const decoder = new TextDecoder();
  return { success, output: (decoder.decode(stdout) + decoder.decode(stderr)).trim() };
}

const PYTHON: string = await python(["-c", "import pip, sys; print(sys.executable)"], {}, "python3")
  .then(({ success, output }) => success ? output : "", () => "");

interface Case {
  files?: Parameters<typeof folder>[0];
  /** HOST stands for the index, here and in the files and requirements. */
  secret?: Record<string, string>;
  flags?: string[];
}

async function install(
  requirements: string | string[],
  { files = {}, secret, flags = [] }: Case = {},
) {
  await using index = serveIndex();
  const fill = (text: string) => text.replaceAll("HOST", index.host);
  const spec = { requirements, build: { repository: "registry.invalid/etl" } };
  const dir = folder({
    "job.yaml": fill(JSON.stringify(jobData(spec))),
    "spark/jars/spark-core_2.13-4.1.2.jar": "",
    "spark/jars/py4j-0.10.9.9.jar": "",
  });
  for (const [name, it] of Object.entries(files)) {
    dir.write(name, typeof it === "string" ? fill(it) : it);
  }
  const { recipe } = buildRun(JobFile.read(dir.at("job.yaml")).job());
  for (const file of inputFiles(recipe!, "python")) {
    if ("text" in file) dir.write(file.name, file.text.replaceAll("/opt/spark", dir.at("spark")));
    else dir.write(file.name, Buffer.concat([...file.chunks()]));
  }
  const env = { PIP_INDEX_URL: fill("http://HOST/simple") } as Record<string, string>;
  for (const [key, value] of Object.entries(secret ?? {})) {
    dir.write(`spark/build-secret/${key}`, env[key] = fill(value));
  }
  for (const path of ["spark/job-python", "out"]) Deno.mkdirSync(dir.at(path));
  const result = await python([...flags, "install_requirements.py", "requirements", "out"], {
    cwd: dir.path,
    clearEnv: true,
    // With nothing on PATH there is no compiler, as in Spark's image.
    env: { HOME: dir.path, PATH: dir.path, PIP_CONFIG_FILE: "/dev/null", PIP_RETRIES: "0", ...env },
  });
  const versions = () => {
    assert.ok(result.success, result.output);
    return Deno.readTextFileSync(dir.at("out/versions")).trim().split("\n");
  };
  const layer = () => ["spark/job-python", "out"].flatMap((it) => [...filesBelow(dir.at(it))]);
  return { ...dir, ...result, paths: index.paths, versions, layer };
}

function pipTest(name: string, fn: () => Promise<void>) {
  Deno.test({
    name: PYTHON ? name : `${name} (skipped: no python3 with pip)`,
    ignore: !PYTHON,
    fn,
  });
}

async function failureOf(...args: Parameters<typeof install>) {
  using result = await install(...args);
  assert.ok(!result.success);
  assert.ok(result.output.split("\n").length <= 20, result.output);
  assert.doesNotMatch(result.output, /Traceback|s3cr3t|tok3n/);
  assert.deepEqual(result.paths.filter((path) => path.includes("pyspark-")), []);
  return result.output;
}

pipTest(
  "packages are resolved for the image's PySpark, compiled, and come before the image's",
  async () => {
    const local = wheel("local==0.1");
    using result = await install(
      [
        "lake[more]",
        "pyspark",
        "tool",
        `dist/${local.name}`,
        "-c limits.txt",
        "absent; os_name == 'nt'",
      ],
      { files: { [`dist/${local.name}`]: local.bytes, "limits.txt": "leaf<2" } },
    );
    assert.deepEqual(result.versions(), [
      "extra==1.0",
      "lake==3.0",
      "leaf==1.0",
      "local==0.1",
      "tool==1.0",
    ]);
    assert.deepEqual(result.paths.filter((path) => path.includes("pyspark-")), []);
    const find = (ending: RegExp) => result.layer().find((path) => ending.test(path))!;
    assert.ok(find(/__pycache__\/leaf\..*\.pyc$/));
    assert.equal(
      Deno.readTextFileSync(find(/out\/root.*\/bin\/tool$/)).split("\n")[0],
      `#!${PYTHON}`,
    );
    const line = Deno.readTextFileSync(find(/out\/root.*\.pth$/));
    const { output } = await python(["-c", `${line}import pip, inner; print(pip.VERSION)`]);
    assert.equal(output, "shadow");
  },
);

pipTest("hashes are checked, and PySpark needs none", async () => {
  const pins = (leaf: string) => [
    `lake==3.0 --hash=${hashOf(archive("lake-3"))}`,
    `leaf==1.0 --hash=${hashOf(archive(leaf))}`,
  ];
  using result = await install([
    ...pins("leaf-1"),
    `py4j==0.10.9.9 --hash=${hashOf(archive("tool"))}`,
  ]);
  assert.deepEqual(result.versions(), ["lake==3.0", "leaf==1.0"]);
  assert.match(await failureOf(pins("leaf-2")), /^A download does not have the hash.*leaf.*Got/s);
});

pipTest("another PySpark than the image's is refused, whoever asks for it", async () => {
  assert.match(
    await failureOf(["py4j==0.10.9.7", "PySpark[sql]==4.2.0"]),
    /^The requirements ask for pyspark==4.2.0, but the image has 4.1.2.* write pyspark==4.1.2/,
  );
  assert.match(
    await failureOf(["lake==4.0"]),
    /^A package needs another PySpark than the image's 4.1.2.*lake 4.0 depends on pyspark>=4.2/s,
  );
  assert.match(await failureOf(["impostor"]), /^impostor brings a PySpark of its own/);
});

pipTest("a lock gives exactly its versions for this machine", async () => {
  const locked = (name: string, version: string, more = "") =>
    `[[package]]\nname = "${name}"\nversion = "${version}"\nsource = { registry = "http://HOST/simple" }\n` +
    `wheels = [{ hash = "${hashOf(archive(`${name}-${version}`))}" }]\n${more}\n`;
  const files = (spark: string, marker = "os_name == 'nt'") => ({
    "pyproject.toml": `[project]\nname = "etl"\ndependencies = ["lake", "tool; ${marker}"]`,
    "uv.lock": `version = 1
[[package]]
name = "etl"
source = { virtual = "." }
dependencies = [{ name = "lake" }, { name = "tool", marker = "os_name == 'nt'" }]
dev-dependencies = { dev = [{ name = "extra" }] }
metadata = { requires-dist = [{ name = "lake" }, { name = "tool", marker = "os_name == 'nt'" }] }
${locked("lake", "3.0", 'dependencies = [{ name = "leaf" }, { name = "pyspark" }]')}
${locked("leaf", "1.0")}${locked("tool", "1.0")}${locked("extra", "1.0")}${
      locked("pyspark", spark)
    }`,
  });
  using result = await install("pyproject.toml", { files: files("4.1.2") });
  assert.deepEqual(result.versions(), ["lake==3.0", "leaf==1.0"]);
  assert.match(
    await failureOf("pyproject.toml", { files: files("4.2.0") }),
    /pyspark==4.2.0, but the image has 4.1.2.*`uv add pyspark==4.1.2`/,
  );
  assert.match(
    await failureOf("pyproject.toml", { files: files("4.1.2", "os_name != 'nt'") }),
    /^uv.lock is out of date about tool/,
  );
});

pipTest(
  "a private index is used with the Secret's login, which reaches no file and no error",
  async () => {
    const index = (password: string) =>
      `http://me:${encodeURIComponent(password)}@HOST/private/${TOKEN}\n`;
    const secret = { PIP_INDEX_URL: index(PASSWORD), TOKEN };
    const url = `http://HOST/private/extra/${archive("extra").name}?token=\${TOKEN}`;
    using result = await install(["leaf", `extra @ ${url}`], { secret });
    assert.deepEqual(result.versions(), ["extra==1.0", "leaf==2.0"]);
    for (const path of result.layer()) {
      assert.doesNotMatch(
        Deno.readTextFileSync(path),
        /s3cr3t|tok3n/,
      );
    }

    assert.match(
      await failureOf(["leaf"], { secret: { PIP_INDEX_URL: index("s3cr3t-but-wrong") } }),
      /^The index refused the login.*401/s,
    );
    assert.match(
      await failureOf([`extra @ ${url}`]),
      /^The requirements use \$\{TOKEN\}; add that key/,
    );
  },
);

pipTest("each usual failure has its cause, and pip's own lines", async () => {
  assert.match(
    await failureOf(["leaf==9"]),
    /^The index has no such package or version for Python 3.*leaf==9 \(from versions: 1.0, 2.0\)/s,
  );
  assert.match(await failureOf(["native"]), /^A package has no wheel.*no compiler.*'gcc'/s);
  const closed = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  closed.close();
  const secret = { PIP_INDEX_URL: `http://127.0.0.1:${closed.addr.port}/${TOKEN}` };
  assert.match(
    await failureOf(["leaf"], { secret }),
    /^The build pod cannot reach the index.*refused/s,
  );
  assert.match(
    await failureOf(["--index-url http://index.invalid/simple", "leaf"]),
    /^pip passes over an index without HTTPS/,
  );
  // Without the site module, Python finds no installed package.
  assert.match(await failureOf(["leaf"], { flags: ["-S"] }), /^The base image has no pip/);
});
