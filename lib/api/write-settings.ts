import type { TunedSettings } from "../analysis/types.ts";
import { setInText } from "../job/edit.ts";
import { JobFile } from "../job/job-file.ts";
import { orError, SparkOnK8SError, withLine } from "../support/errors.ts";
import { readBytes } from "../support/read-file.ts";
import { writing } from "../support/write-file.ts";
import { JobSpec } from "./job-spec.ts";
import type { JobOptions } from "./sources.ts";
import { PartialFile } from "../support/partial-file.ts";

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
  // Renaming a file into its place would also replace a file that may not be written.
  writing(file, () => Deno.openSync(file, { write: true }).close());
  using edited = new PartialFile(file);
  edited.append(new TextEncoder().encode(original.slice(0, -before.length) + text));
  edited.commit();
}
