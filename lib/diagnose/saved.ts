import * as v from "valibot";
import {
  CAUSE_ANNOTATION,
  EXECUTOR_FAILURE_ANNOTATION,
  LOST_OUTPUT_ANNOTATION,
} from "../job/run-identity.ts";
import type { Api } from "../kube/api.ts";
import { patchObject, podPath } from "../kube/requests.ts";
import type { LivePod } from "../pod/types.ts";
import { within } from "../support/abort.ts";
import { parseJson } from "../support/data.ts";
import { annotation } from "../model/driver.ts";
import { asFinding, type Finding } from "../model/finding.ts";

// A waiter keeps findings in annotations of the driver pod, for those who come later.

const ANNOTATIONS = {
  cause: CAUSE_ANNOTATION,
  executor: EXECUTOR_FAILURE_ANNOTATION,
  output: LOST_OUTPUT_ANNOTATION,
};
const SAVE_MS = 3000;

const NAME = v.pipe(v.string(), v.regex(/^[\w.-]+$/));

/** Anyone who may patch the pod can write these annotations. */
const SAVED = v.object({
  ...v.entriesFromList(["code", "reason", "pod", "message", "suggestion"], v.string()),
  cause: v.optional(v.string()),
  log_tail: v.optional(v.array(v.string())),
  advice: v.nullish(v.union([
    v.object({
      action: v.literal("logs"),
      run: v.object({ namespace: NAME, app_id: NAME }),
      ...v.entriesFromList(["container", "executor"], v.optional(NAME)),
    }),
    v.object({ action: v.literal("setup"), namespace: NAME, service_account: NAME }),
    v.object({ action: v.literal("delete"), run: v.object({ namespace: NAME, app_id: NAME }) }),
  ])),
});

export function savedFinding(driver: LivePod, what: keyof typeof ANNOTATIONS): Finding | undefined {
  const text = annotation(driver, ANNOTATIONS[what]);
  const saved = text && parseJson(text);
  return v.is(SAVED, saved) ? asFinding(saved.pod, saved as Finding) : undefined;
}

/** Tries once. A caller who may only read goes on without it. */
export async function saveFinding(
  api: Api,
  driver: LivePod,
  what: keyof typeof ANNOTATIONS,
  finding: Finding,
): Promise<void> {
  const text = JSON.stringify(finding);
  if (annotation(driver, ANNOTATIONS[what]) === text) return;
  const change = { metadata: { annotations: { [ANNOTATIONS[what]]: text } } };
  const once = { signal: within(SAVE_MS), timings: { giveUpMs: 0 } };
  await patchObject(api, podPath(driver), driver, change, once).catch(() => {});
}
