import type { TunedSettings } from "../analysis/types.ts";
import { setInText } from "../job/edit.ts";
import { JobFile } from "../job/job-file.ts";
import { SparkOnK8SError, withLine } from "../support/errors.ts";
import { readBytes, systemReason } from "../support/read-file.ts";
import { temporaryBeside } from "../support/write-file.ts";
import { JobSpec } from "./job-spec.ts";
import type { JobOptions } from "./sources.ts";

const BYTE_ORDER_MARK = /^\ufeff/;

export function editJobFile(file: string, settings: TunedSettings, options: JobOptions): void {
  const whole = new TextDecoder("utf-8", { ignoreBOM: true })
    .decode(readBytes(file, { regularOnly: true }));
  const before = whole.replace(BYTE_ORDER_MARK, "");
  JobSpec.fromFile(file, options);
  const profile = [options.profile ?? []].flat().at(-1);
  const root = profile === undefined ? ["spec"] : ["profiles", profile, "spec"];
  let text = before;
  for (const [group, values] of Object.entries(settings)) {
    for (const [key, value] of Object.entries(values)) {
      text = setInText(text, [...root, group, key], value);
    }
  }
  if (text === before) return;

  const errorIn = (text: string, profile: JobOptions["profile"]): SparkOnK8SError | undefined => {
    try {
      JobSpec.fromText(text, { ...options, profile, file });
    } catch (error) {
      if (error instanceof SparkOnK8SError) return error;
      throw error;
    }
  };
  // Every profile builds on the base.
  const others = profile === undefined ? JobFile.parse(before, file).profiles : [];
  for (const each of [options.profile, ...others]) {
    const error = errorIn(text, each);
    if (error && !errorIn(before, each)) {
      throw withLine(error, `That is with the new settings, so ${file} is left as it is`);
    }
  }
  replaceFile(file, whole.slice(0, whole.length - before.length) + text);
}

/** At once, and through a link, with the mode kept. */
function replaceFile(file: string, text: string): void {
  let temporary: string | undefined;
  try {
    const target = Deno.realPathSync(file);
    // A rename would also replace a file that may not be written.
    Deno.openSync(target, { write: true }).close();
    const mode = Deno.statSync(target).mode ?? undefined;
    const beside = temporaryBeside(target);
    Deno.writeTextFileSync(beside, "", { createNew: true, mode });
    Deno.writeTextFileSync(temporary = beside, text);
    if (mode !== undefined && Deno.build.os !== "windows") Deno.chmodSync(temporary, mode);
    Deno.renameSync(temporary, target);
  } catch (cause) {
    if (temporary) Deno.removeSync(temporary);
    const message = `cannot be written: ${systemReason(cause)}`;
    throw new SparkOnK8SError("operation_error", [{ file, message }], { cause });
  }
}
