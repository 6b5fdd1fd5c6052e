// compile.ts [all | TARGET...]: turns dist/main.js into executables in release/, with their
// checksums. With no argument the target is this machine.
import { createHash } from "node:crypto";

const TARGETS = [
  "x86_64-unknown-linux-gnu",
  "aarch64-unknown-linux-gnu",
  "x86_64-apple-darwin",
  "aarch64-apple-darwin",
  "x86_64-pc-windows-msvc",
];

// Files, servers and credential plugins are the user's to name, so none of these can be narrowed.
// Foreign code and remote imports are never allowed.
const PERMISSIONS = ["read", "write", "env", "net", "run", "sys"].map((name) => `--allow-${name}`);

function fail(message: string): never {
  console.error(`error: ${message}`);
  Deno.exit(1);
}

function chooseTargets(args: string[]): string[] {
  const targets = args[0] === "all" ? TARGETS : args.length > 0 ? args : [Deno.build.target];
  const unknown = targets.find((target) => !TARGETS.includes(target));
  if (unknown) fail(`Unknown target "${unknown}": expected all, or some of ${TARGETS.join(", ")}`);
  if (targets.length > 1 && Deno.env.get("DENORT_BIN")) {
    fail("DENORT_BIN is the runtime of one target: name that target alone");
  }
  return targets;
}

function compile(target: string): string {
  const name = `spark-on-k8s-${target}${target.includes("windows") ? ".exe" : ""}`;
  const flags = ["--no-config", "--no-check", "--no-prompt", ...PERMISSIONS, `--target=${target}`];
  // As files too, since `monitor install` reads them.
  const args = ["compile", ...flags, "--include=dist", `--output=release/${name}`, "dist/main.js"];
  const { success, stderr } = new Deno.Command(Deno.execPath(), { args }).outputSync();
  const log = new TextDecoder().decode(stderr).trim();
  if (success) return name;
  if (!/denort-\S+\.zip/.test(log)) fail(`Cannot compile for ${target}:\n${log}`);
  fail(
    `Cannot download Deno's runtime for ${target}. Take denort-${target}.zip from the release of ` +
      `Deno ${Deno.version.deno}, unpack it, and set DENORT_BIN to the path of denort.\n${log}`,
  );
}

/** Any program passes for a runtime, `deno` itself too, and the result is then just that program. */
function checkItRuns(file: string): void {
  const { stdout } = new Deno.Command(file, { args: ["--help"] }).outputSync();
  if (new TextDecoder().decode(stdout).includes("spark-on-k8s job")) return;
  Deno.removeSync(file);
  fail("The result did not run as spark-on-k8s. If DENORT_BIN is set, it must be denort.");
}

const targets = chooseTargets(Deno.args);
// An older executable would be left without its checksum.
Deno.mkdirSync("release", { recursive: true });
Deno.removeSync("release", { recursive: true });

for (const target of targets) {
  const name = compile(target);
  if (target === Deno.build.target) checkItRuns(`./release/${name}`);
  const digest = createHash("sha256").update(Deno.readFileSync(`release/${name}`)).digest("hex");
  Deno.writeTextFileSync("release/SHA256SUMS", `${digest}  ${name}\n`, { append: true });
  console.log(`release/${name}`);
}
