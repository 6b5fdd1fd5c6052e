// A deploy notes the origin on the CronJob's pod template, from which each run inherits it. The note
// is added after the version is named, so it changes no version.
import * as v from "valibot";
import { LABELS } from "../job/run-identity.ts";
import { podOf } from "../pod/template.ts";
import type { V1CronJob, V1Job, V1Pod } from "../pod/types.ts";
import { parseJson } from "../support/data.ts";
import type { Origin } from "./types.ts";

export const ORIGIN_ANNOTATION = "spark-on-k8s.io/origin";

/** What a deploy knows of an origin before it has named the version. */
export type Source = Omit<Origin, "version">;

const text = v.nullable(v.string());
const stored = v.object({
  repository: text,
  path: text,
  commit: text,
  dirty: v.nullable(v.boolean()),
  profile: text,
  namespace_given: v.boolean(),
  deployed_at: v.string(),
});

/** Null for what was submitted, applied as manifests, or deployed before origins were noted. */
export function originOf(object: V1Pod | V1Job | V1CronJob): Origin | null {
  const { annotations = {}, labels = {} } = podOf(object).metadata ?? {};
  const note = annotations[ORIGIN_ANNOTATION];
  if (note === undefined) return null;
  const read = v.safeParse(stored, parseJson(note));
  return read.success ? { ...read.output, version: labels[LABELS.appId] } : null;
}

export function withOrigin<Root extends V1Pod | V1Job | V1CronJob>(
  root: Root,
  source: Source,
): Root {
  const copy = structuredClone(root);
  const pod = podOf(copy);
  const annotations = { ...pod.metadata?.annotations, [ORIGIN_ANNOTATION]: JSON.stringify(source) };
  pod.metadata = { ...pod.metadata, annotations };
  return copy;
}

/** Whether a job that has not changed needs a new note. A new commit alone is no reason. */
export function outdates(source: Source, noted: Origin | null): boolean {
  if (source.repository === null) return false;
  const parts = ["repository", "path", "profile", "namespace_given"] as const;
  return !noted || parts.some((part) => noted[part] !== source[part]) ||
    (noted.dirty === true && !source.dirty);
}
