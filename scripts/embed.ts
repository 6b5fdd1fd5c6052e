// Writes the programs, styles and browser scripts into modules, one line for each. Reading them at
// run time would need a permission, and JSR refuses text imports, although a dry run accepts them.
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const inLib = (path: string): URL => new URL(`../lib/${path}`, import.meta.url);
const read = (path: string): string => Deno.readTextFileSync(inLib(path));

/** Comments are left out, because some scripts become a container's arguments. */
function shell(path: string): string {
  return read(path).replace(/^ *# .*\n/gm, "").trim();
}

async function bundle(path: string): Promise<string> {
  const { output: [{ code }] } = await build({
    input: fileURLToPath(inLib(path)),
    resolve: { alias: { idiomorph: fileURLToPath(import.meta.resolve("idiomorph")) } },
    write: false,
    output: { format: "iife", minify: { compress: { dropConsole: true } } },
  });
  return code;
}

function moduleOf(texts: Record<string, string>): string {
  const lines = Object.entries(texts)
    .map(([name, text]) => `export const ${name}: string = ${JSON.stringify(text)};\n`);
  return "// Written by `deno task generate` from the files that scripts/embed.ts lists. Do not edit.\n" +
    `// deno-fmt-ignore-file\n${lines.join("")}`;
}

/** The text of each generated module. */
export async function embeddedModules(): Promise<Map<URL, string>> {
  const pods = moduleOf({
    COMPILE_RECORDER_SH: shell("programs/compile-recorder.sh"),
    COPY_RECORDING_SH: shell("programs/copy-recording.sh"),
    EXTEND_PYTHON_PATH_SH: shell("programs/extend-python-path.sh"),
    FILL_PARAMS_SH: shell("programs/fill-params.sh"),
    RECORDER_JAVA: read("programs/Recorder.java"),
    RESULT_PY: read("programs/spark_on_k8s_result.py"),
    SQL_PY: read("programs/spark_on_k8s_sql.py"),
    START_ATTEMPT_SH: shell("programs/start-attempt.sh"),
    UNPACK_FILES_SH: shell("programs/unpack-files.sh"),
    USE_IMAGE_FILES_SH: shell("programs/use-image-files.sh"),
  });
  const buildPod = moduleOf({
    BUILD_LAYERS_SH: shell("programs/build/build-layers.sh"),
    INSTALL_REQUIREMENTS_PY: read("programs/build/install_requirements.py"),
    JAR_JAVA: read("programs/build/Jar.java"),
    JOB_FILES_JAVA: read("programs/build/JobFiles.java"),
    PACKAGES_JAVA: read("programs/build/Packages.java"),
    PIP_ERRORS_PY: read("programs/build/pip_errors.py"),
    PIP_INSTALLER_PY: read("programs/build/pip_installer.py"),
    PRECOMPILE_PYSPARK_PY: read("programs/build/precompile_pyspark.py"),
    START_JAVA_SH: read("programs/build/start-java.sh"),
    TRAINING_JAVA: read("programs/build/Training.java"),
    TRAINING_PY: read("programs/build/training.py"),
    TRANSFER_JAVA: read("programs/build/Transfer.java"),
    UV_LOCK_PY: read("programs/build/uv_lock.py"),
  });
  const browser = moduleOf({
    BASE_CSS: read("console/styles/base.css"),
    ICON_SVG: read("console/styles/icon.svg"),
    PAGES_CSS: read("console/styles/pages.css"),
    PAGE_JS: await bundle("console/browser/page.ts"),
    REPORT_CSS: read("console/styles/report.css"),
    REPORT_JS: await bundle("console/browser/copy.ts"),
  });
  const completions = moduleOf({
    bash: shell("cli/completions/script.bash"),
    zsh: shell("cli/completions/script.zsh"),
    fish: shell("cli/completions/script.fish"),
  });
  return new Map([
    [inLib("programs/embedded.ts"), pods],
    [inLib("programs/build/embedded.ts"), buildPod],
    [
      inLib("monitor/install/embedded.ts"),
      moduleOf({ START_JS: read("monitor/install/start.js") }),
    ],
    [inLib("console/embedded.ts"), browser],
    [inLib("cli/completions/embedded.ts"), completions],
  ]);
}

if (import.meta.main) {
  for (const [file, text] of await embeddedModules()) Deno.writeTextFileSync(file, text);
}
