// What a run was started for: its params, and the time that it was due at.
import { DEPLOYED_LABEL, PARAMS_ANNOTATION } from "../job/run-identity.ts";
import {
  readScheduledParams,
  SCHEDULED_PARAMS_ANNOTATION,
  valuesAt,
} from "../job/scheduled-params.ts";
import { podOf } from "../pod/template.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { isEmpty, isMapping, mapValues, parseJson } from "../support/data.ts";
import { annotation, isJob, jobOwning } from "./driver.ts";
import type { RunSummary } from "./types.ts";

export function valuesOf(root: LivePod | LiveJob): Pick<RunSummary, "params" | "scheduled_time"> {
  const pod = podOf(root);
  const dueMs = dueTimeOf(root);
  const text = annotation(root, PARAMS_ANNOTATION) ?? annotation(pod, PARAMS_ANNOTATION);
  const fixed = text && parseJson(text);
  const scheduled = readScheduledParams(annotation(pod, SCHEDULED_PARAMS_ANNOTATION));
  const params = {
    ...dueMs && scheduled && valuesAt(scheduled, dueMs),
    ...isMapping(fixed) && mapValues(fixed, String),
  };
  return {
    params: isEmpty(params) ? null : params,
    scheduled_time: dueMs ? new Date(dueMs).toISOString().replace(".000Z", "Z") : null,
  };
}

/** A Job's name ends in its time, in minutes since 1970. The driver reads it in the same way. */
function dueTimeOf(root: LivePod | LiveJob): number | undefined {
  if (root.metadata.labels?.[DEPLOYED_LABEL] !== "scheduled") return undefined;
  const name = isJob(root) ? root.metadata.name : jobOwning(root)?.name;
  const minutes = name?.match(/-([1-9]\d{7})$/)?.[1];
  return minutes ? Number(minutes) * 60_000 : undefined;
}
