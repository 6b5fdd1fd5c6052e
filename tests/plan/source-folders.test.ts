import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { JobSpec } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { folder, jobData } from "../support/files.ts";
import { withParts } from "../support/plans.ts";

const PROJECT = {
  "main.py": "import acme",
  "src/acme/__init__.py": "",
  "src/acme/etl/clean.py": "clean",
  "src/acme/etl/rates.csv": "1,2",
  "src/acme/etl/old.pyc": "",
  "src/acme/__pycache__/cached.txt": "",
  "src/acme/.env": "PASSWORD=1",
  "src/acme/.git/config": "",
  "sql/a.sql": "a",
  "sql/daily/b.sql": "b",
  "data[1]/x.txt": "x",
};

const jobIn = (dir, files: string[], spec = {}, rest = {}) =>
  dir.write("job.yaml", jobData({ app_path: "local:///app/main.py", files, ...spec }, rest));
const planIn = (dir, files: string[], spec = {}) =>
  withParts({ resources: JobSpec.fromFile(jobIn(dir, files, spec)).plan().resources });

/** The paths that the driver gets, with archives listed by the system's tar. */
function shipped({ object }): string[] {
  using dir = folder();
  return Object.entries(object("ConfigMap").binaryData).flatMap(([key, base64]) => {
    const [, name] = /^folder\.(.*)\.tgz$/.exec(key) ?? [];
    if (!name) return key.replace(/^file\.(.*)\.gz$/, "$1");
    const args = ["-tzf", dir.write(key, Uint8Array.fromBase64(base64))];
    const listing = new TextDecoder().decode(new Deno.Command("tar", { args }).outputSync().stdout);
    return listing.trim().split("\n").map((path) => `${name}/${path}`);
  });
}

Deno.test("folders and globs keep their tree, without caches and dot files", async (t) => {
  using dir = folder(PROJECT);
  const acme = ["acme/__init__.py", "acme/etl/clean.py", "acme/etl/rates.csv"];
  const cases = [
    [["main.py", "src/acme"], ["main.py", ...acme]],
    [["src/acme/"], acme],
    [["src/*"], acme],
    [["src/."], acme],
    [["src/**/*.py"], acme.slice(0, 2)],
    [["src/acme/**/*.{py,csv}"], acme],
    [["sql"], ["sql/a.sql", "sql/daily/b.sql"]],
    [["sql/**"], ["a.sql", "daily/b.sql"]],
    [["sql/*.sql", "main.py", "*.py"], ["a.sql", "main.py"]],
    [["src/acme/.env", "src/acme/etl/clean.py"], [".env", "clean.py"]],
    [["data[1]/x.txt"], ["x.txt"]],
    [["data[1]/*.txt"], ["x.txt"]],
  ];
  for (const [files, expected] of cases) {
    await t.step(files.join(" "), async () => {
      const plan = planIn(dir, files);
      assert.deepEqual(shipped(plan), expected);
      const { name: _, ...settings } = JobSpec.fromFile(dir.at("job.yaml")).toOperatorKwargs();
      const { stdout } = await cli(["job", "plan", "-", "--output=json", "--show-secrets"], {
        stdin: JSON.stringify(jobData(settings)),
      });
      assert.deepEqual(JSON.parse(stdout).resources, plan.resources);
    });
  }
});

Deno.test("app_path finds a shipped file by its name or its path", () => {
  using dir = folder(PROJECT);
  const main = (app_path: string) =>
    planIn(dir, ["main.py", "src/acme", "sql/a.sql"], { app_path }).args.at(-1);
  for (const path of ["main.py", "./main.py"]) {
    assert.equal(main(path), "local:///opt/spark/job-files/main.py");
  }
  for (const path of ["acme/etl/clean.py", "src/acme/etl/clean.py"]) {
    assert.equal(main(path), "local:///opt/spark/job-files/acme/etl/clean.py");
  }
  for (const path of ["clean.py", dir.at("main.py")]) assert.equal(main(path), path);
});

Deno.test("only a folder or too many bytes bring an init container, which adds no request", () => {
  const big = "a,b,c\n".repeat(500_000);
  using dir = folder({ ...PROJECT, "big.csv": big });
  assert.equal(planIn(dir, ["main.py"]).pod.spec.initContainers, undefined);
  const requests = () => JobSpec.fromFile(dir.at("job.yaml")).plan().capacity.total_requests;
  const before = requests();
  const { object, pod } = planIn(dir, ["big.csv"]);
  const stored = Uint8Array.fromBase64(object("ConfigMap").binaryData["file.big.csv.gz"]);
  assert.equal(gunzipSync(stored).toString(), big);
  assert.equal(pod.spec.initContainers.length, 1);
  assert.deepEqual(requests(), before);
});

Deno.test("the same contents give the same bytes, whatever their times, modes and order", () => {
  using first = folder(PROJECT);
  using second = folder(Object.fromEntries(Object.entries(PROJECT).reverse()));
  Deno.utimeSync(second.at("src/acme/etl/clean.py"), 1000, 1000);
  Deno.chmodSync(second.at("src/acme/etl/clean.py"), 0o600);
  assert.deepEqual(planIn(first, ["src/acme"]).resources, planIn(second, ["src/acme"]).resources);
});

Deno.test("the profiles of a job file read each file once", () => {
  using dir = folder(PROJECT);
  const profiles = { more: { spec: { files: ["src/acme", "main.py"] } } };
  const job = JobSpec.fromFile(jobIn(dir, ["src/acme"], {}, { profiles }));
  Deno.removeSync(dir.at("src"), { recursive: true });
  assert.equal(
    shipped(withParts({ resources: job.withProfile("more").plan().resources })).length,
    4,
  );
});

Deno.test("what cannot be shipped gets one message, at its entry", async (t) => {
  using dir = folder({
    ...PROJECT,
    "loop/in/a.py": "",
    "pipes/a.py": "",
    "dangling/a.py": "",
    "hidden/.only": "",
    "odd/line\nbreak": "",
    "my code/a.py": "",
    "other/acme": "",
    "noise/a.bin": new Uint8Array(randomBytes(1_200_000)),
    "huge/a.bin": new Uint8Array(17 * 2 ** 20),
  });
  Deno.symlinkSync("..", dir.at("loop/in/back"));
  Deno.symlinkSync("nowhere", dir.at("dangling/link"));
  new Deno.Command("mkfifo", { args: [dir.at("pipes/pipe")] }).outputSync();
  // Each level links to the next twice, which makes a million paths.
  for (let level = 0; level < 20; level++) {
    dir.write(`wide/${level}/.keep`, "");
    for (const name of "ab") Deno.symlinkSync(`../${level + 1}`, dir.at(`wide/${level}/${name}`));
  }
  const cases = {
    "src/*.scala": /files\[1\]: .*src\/\*\.scala matches no file/,
    "missing/*": /files\[1\]: .* matches no file/,
    "!*.py": /files\[1\]: .* matches no file/,
    "hidden": /files\[1\]: .*hidden holds no file; caches and dot files are left out/,
    "loop": /files\[1\]: .*loop\/in\/back is a link to a folder that contains it/,
    "pipes": /files\[1\]: .*pipes\/pipe cannot be read: it is a pipe or a device/,
    "dangling": /files\[1\]: .*dangling\/link cannot be read/,
    "odd": /files\[1\]: .*line\\nbreak" must have a name in UTF-8/,
    "my code": /files\[1\]: the name "my code" must be/,
    "other/*": /files\[1\]: a second file is named acme/,
    "wide/0": /files\[1\]: .* covers more than 20000 files and folders/,
    "*a*a*a*a*a*b": /files\[1\]: .* has more than 4 of/,
    "noise": /files: is 1\d\d KiB more than .* noise takes 11\d\d KiB; add `build: /,
    "huge": /files\[1\]: brings the files to more than 16 MiB.* add `build: /,
  };
  for (const [entry, expected] of Object.entries(cases)) {
    await t.step(entry, async () => {
      const { code, stderr } = await cli(["job", "validate", jobIn(dir, ["src/acme", entry])]);
      assert.equal(code, 1);
      assert.equal(stderr.match(/error:/g).length, 1, stderr);
      assert.match(stderr, expected);
    });
  }
});

Deno.test("a jar needs class_name, unless it is shipped and its manifest names a class", async () => {
  const jar = (text: string) => zipSync({ "META-INF/MANIFEST.MF": new TextEncoder().encode(text) });
  using dir = folder({
    "runs.jar": jar("Manifest-Version: 1.0\r\nMain-Class: com.exam\r\n ple.Main\r\n\r\n"),
    "library.jar": jar("Manifest-Version: 1.0\r\n\r\nName: a\r\nMain-Class: a.B\r\n"),
    "bare.jar": zipSync({}),
    "broken.jar": "x",
  });
  const check = async (app_path: string, spec = {}) =>
    (await cli(["job", "validate", jobIn(dir, ["*.jar"], { app_path, ...spec })])).stderr;
  assert.equal(await check("runs.jar"), "");
  for (const path of ["library.jar", "bare.jar", "local:///opt/spark/job-files/broken.jar"]) {
    assert.match(await check(path), /error: spec.app_path: .* names no main class; set class_name/);
    assert.equal(await check(path, { class_name: "a.B" }), "");
  }
  assert.match(await check("s3a://b/etl.jar"), /^\S+ warning: spec.app_path: .* set class_name\n$/);
  assert.equal(await check("s3a://b/etl.jar", { class_name: "a.B" }), "");
});
