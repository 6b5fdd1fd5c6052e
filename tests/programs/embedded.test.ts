import assert from "node:assert/strict";
import { basename, dirname } from "pathe";
import { FILES_DIRECTORY } from "../../lib/job/files.ts";
import { PACKAGES_JAR } from "../../lib/job/image-recipe.ts";
import { TRANSFER_PIECE } from "../../lib/kube/connection/transfer.ts";
import { ARCHIVES_DIRECTORY } from "../../lib/plan/steps/application/unpack.ts";
import { PREEMPTED_EXIT_CODE } from "../../lib/pod/eviction.ts";
import { markerOf } from "../../lib/job/scheduled-params.ts";
import * as buildPod from "../../lib/programs/build/embedded.ts";
import * as contract from "../../lib/programs/contract.ts";
import * as programs from "../../lib/programs/embedded.ts";
import { embeddedModules } from "../../scripts/embed.ts";

Deno.test("the embedded programs are current; else run `deno task generate`", async () => {
  for (const [file, text] of await embeddedModules()) {
    assert.ok(Deno.readTextFileSync(file) === text, `${file} is out of date`);
  }
});

Deno.test("each program has the same names and numbers as the library", () => {
  const expected = {
    COMPILE_RECORDER_SH: [
      `cd ${contract.RECORDING_DIRECTORY}\n`,
      ` ${contract.RECORDER_DIRECTORY}/Recorder.java`,
    ],
    COPY_RECORDING_SH: [`cd ${contract.RECORDING_DIRECTORY}\n`],
    EXTEND_PYTHON_PATH_SH: [`=${FILES_DIRECTORY}$`],
    FILL_PARAMS_SH: [markerOf("${spark_entry%% *}")],
    RECORDER_JAVA: [`"${contract.RECORDING_DIRECTORY}/"`, `"${contract.RECORDING_LIMIT}"`],
    RESULT_PY: [`= ${contract.RESULT_WAIT_SECONDS}\n`, `= ${TRANSFER_PIECE}\n`],
    SQL_PY: [
      `"${contract.SQL_STATEMENTS}"`,
      `"${contract.SQL_SECRET_DIRECTORY}"`,
      `"${contract.SQL_PARAM_PREFIX}"`,
      `from ${contract.SQL_RESULT.replace(".py", "")} import`,
    ],
    START_ATTEMPT_SH: [`exit ${PREEMPTED_EXIT_CODE}\n`, `code == ${PREEMPTED_EXIT_CODE})`],
    UNPACK_FILES_SH: [`cd ${ARCHIVES_DIRECTORY}\n`, `=${FILES_DIRECTORY}/`],
    USE_IMAGE_FILES_SH: [`"${FILES_DIRECTORY}/$name"`],
  };
  for (const [name, program] of Object.entries(programs)) {
    for (const text of expected[name]) assert.ok(program.includes(text), `${name} lacks ${text}`);
  }
});

Deno.test("the build pod's programs have the same names and numbers as the library", () => {
  const expected = {
    BUILD_LAYERS_SH: [
      `cd ${contract.BUILD_DIRECTORY}\n`,
      `=${contract.BUILD_SECRET_DIRECTORY}/`,
      `=${contract.REQUIREMENTS_DIRECTORY};`,
      `/root${contract.FAST_START_DIRECTORY} `,
      `"${contract.BUILD_LINE_PREFIX}$*"`,
    ],
    JOB_FILES_JAVA: [`"${FILES_DIRECTORY}/"`],
    PACKAGES_JAVA: [`"${dirname(PACKAGES_JAR)}"`, `"${basename(PACKAGES_JAR)}"`],
    START_JAVA_SH: [`=${contract.FAST_START_DIRECTORY}\n`],
    TRANSFER_JAVA: [`"${contract.BUILD_LINE_PREFIX}"`, `= ${TRANSFER_PIECE};`],
  };
  for (const [name, texts] of Object.entries(expected)) {
    for (const text of texts) assert.ok(buildPod[name].includes(text), `${name} lacks ${text}`);
  }
});
