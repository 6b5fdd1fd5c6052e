import type { Job } from "../job/job.ts";
import { isEmpty, isMapping, type Path } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import type { Place } from "../support/errors.ts";
import type { RunPlan } from "./build.ts";
import { redactSettings } from "./redact.ts";

/** A value of a job, and the file and line, or the override, that set it. */
export interface SettingOrigin extends Place {
  /** Its path in the merged job, such as `spec.executor_resources.memory`. */
  setting: string;
  /** Redacted as in a plan. */
  value: unknown;
}

/** Every value that a job sets, except those that a later layer overruled under another name. */
export function explainJob(job: Job, run: RunPlan): SettingOrigin[] {
  const origins: SettingOrigin[] = [];
  const overruled = new Set(run.overruled.map((path) => formatPath(["spec", ...path])));
  function visit(value: unknown, section: "spec" | "kubernetes", path: Path): void {
    const setting = formatPath([section, ...path]);
    if (overruled.has(setting)) return;
    if (Array.isArray(value) && value.some(isMapping)) {
      value.forEach((item, index) => visit(item, section, [...path, index]));
    } else if (isMapping(value) && (path.length === 0 || !isEmpty(value))) {
      for (const [key, item] of Object.entries(value)) visit(item, section, [...path, key]);
    } else if (value !== undefined) origins.push({ setting, value, ...job.place(path, section) });
  }
  // A job file's markers are bound from its params, and no line sets them.
  const derived = isEmpty(job.params) ? {} : { sql_params: undefined };
  visit({ ...redactSettings(run, job.settings), ...derived }, "spec", []);
  visit(redactSettings(run, job.cluster), "kubernetes", []);
  return origins;
}
