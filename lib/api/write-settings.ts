import type { TunedSettings } from "../analysis/types.ts";
import { setInText } from "../job/edit.ts";
import { JobFile } from "../job/job-file.ts";
import { orError, SparkOnK8SError, withLine } from "../support/errors.ts";
import { readBytes, systemReason } from "../support/read-file.ts";
import { temporaryBeside } from "../support/write-file.ts";
import { JobSpec } from "./job-spec.ts";
import type { JobOptions } from "./sources.ts";

const BYTE_ORDER_MARK = /^\ufeff/;

export function editJobFile(file: string, settings: TunedSettings, options: JobOptions): void {
  const original = new TextDecoder("utf-8", { ignoreBOM: true })
    .decode(readBytes(file, { regularOnly: true }));
  const before = original.replace(BYTE_ORDER_MARK, "");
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

  const load = (text: string, profile: JobOptions["profile"]): JobSpec | SparkOnK8SError =>
    orError(() => JobSpec.fromText(text, { ...options, profile, file }));
  // Every profile builds on the base.
  const others = profile === undefined ? JobFile.parse(before, file).profiles : [];
  for (const each of [options.profile, ...others]) {
    const edited = load(text, each);
    if (edited instanceof SparkOnK8SError && load(before, each) instanceof JobSpec) {
      throw withLine(edited, `The new settings cause this error, so ${file} is left as it is`);
    }
  }
  replaceFile(file, original.slice(0, original.length - before.length) + text);
}

/** Replaces a file atomically. It follows a link, and keeps the file's mode. */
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
