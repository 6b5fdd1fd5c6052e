import { FINGERPRINT_ANNOTATION, RUN_KEY_LABEL } from "../job/run-identity.ts";
import { OWNER_ANNOTATION, SERVER_LABEL } from "../job/server.ts";
import { podOf } from "../pod/template.ts";
import type { LiveJob, LivePod } from "../pod/types.ts";
import { annotation, killTarget } from "./driver.ts";
import { originOf } from "./origin.ts";
import type { SparkRun } from "./run.ts";

type Marks = Pick<
  SparkRun,
  | "labels"
  | "origin"
  | "keyId"
  | "fingerprint"
  | "serverOf"
  | "killTarget"
  | "isDeleting"
>;

/** What the labels and annotations of a pod or a Job say of its run. */
export function marksOn(root: LivePod | LiveJob): Marks {
  const { labels = {} } = podOf(root).metadata ?? {};
  return {
    labels,
    origin: originOf(root),
    keyId: root.metadata.labels?.[RUN_KEY_LABEL],
    fingerprint: annotation(root, FINGERPRINT_ANNOTATION),
    serverOf: labels[SERVER_LABEL] ? annotation(root, OWNER_ANNOTATION) ?? "" : undefined,
    killTarget: killTarget(root),
    isDeleting: root.metadata.deletionTimestamp !== undefined,
  };
}
