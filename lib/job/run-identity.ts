import { DEFAULT_NAME } from "./settings.ts";

export interface RunId {
  /** Names the run's objects. */
  readonly appId: string;
  /** `spark.app.id`, which names event logs, and so is never used twice. */
  readonly sparkAppId: string;
  /** Whether it stands for the job as it is declared, schedule and all, and not for a run of it. */
  readonly deploys?: boolean;
}

/** Leaves room for `-YYYYMMDDhhmmss-abcde` and `-driver` within 63 characters. */
const MAX_NAME_IN_ID = 35;
const ALPHABET = "abcdefghijklmnopqrstuvwxyz234567";

/** Any text as a DNS label that starts with a letter. */
export function cleanName(name: string, maxLength = 63): string {
  if (name.length <= maxLength && /^[a-z][a-z\d]*(?:-[a-z\d]+)*$/.test(name)) return name;
  const unaccented = name.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  const words = unaccented.toLowerCase().match(/[a-z0-9]+/g)?.join("-") ?? DEFAULT_NAME;
  return (/^\d/.test(words) ? `spark-${words}` : words).slice(0, maxLength).replace(/-$/, "");
}

export function driverPodName(appId: string): string {
  return `${appId}-driver`;
}

export function appIdOf(driverPod: string): string {
  return driverPod.replace(/-driver$/, "");
}

/** Names the ConfigMap that remembers a keyed run, and the Secret that it may own. */
export function recordName(appId: string): string {
  return `${appId}-record`;
}

/** 1 for the first run under a key, and one more for each rerun. */
export function rerunNumberOf(appId: string): number {
  return Number(appId.split("-").at(-1));
}

/** `version` tells apart the objects of a job's versions. A plan has none yet. */
export function declaredId(name: string, version = "preview"): RunId {
  const appId = `${cleanName(name, MAX_NAME_IN_ID)}-${version}`;
  return { appId, sparkAppId: appId, deploys: true };
}

export function newRunId(name: string, now: Date = new Date()): RunId {
  const time = now.toISOString().replace(/\D/g, "").slice(0, 14);
  const appId = `${cleanName(name, MAX_NAME_IN_ID)}-${time}-${randomPart()}`;
  return { appId, sparkAppId: appId };
}

/** The IDs of a key's first run and of its reruns start with this. It is a valid label value. */
export async function runKeyId(name: string, key: string): Promise<string> {
  return `${cleanName(name, MAX_NAME_IN_ID)}-${await shortHash(JSON.stringify([name, key]))}`;
}

export async function shortHash(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return spell(new Uint8Array(hash, 0, 12));
}

export function keyedRunId(keyId: string, number: number): RunId {
  const appId = `${keyId}-${number}`;
  return { appId, sparkAppId: `${appId}-${randomPart()}` };
}

export function randomPart(): string {
  return spell(crypto.getRandomValues(new Uint8Array(5)));
}

function spell(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => ALPHABET[byte % ALPHABET.length]).join("");
}
/** The labels by which a run's objects are found. Live runs carry them, so they never change. */
export const LABELS = {
  appId: "spark-app-id",
  appName: "spark-app-name",
  /** Holds `spark.app.id`. When Spark stops, it deletes every Service with this label. */
  appSelector: "spark-app-selector",
  role: "spark-role",
  uiProxy: "spark-ui-proxy",
  managedBy: "app.kubernetes.io/managed-by",
} as const;

export const MANAGER = "spark-on-k8s";

/** Names the container that runs Spark, for kubectl and for us. */
export const DEFAULT_CONTAINER_ANNOTATION = "kubectl.kubernetes.io/default-container";

/**
 * Holds a driver back until every other object of its run exists. A Job or CronJob is suspended
 * instead, and has this as an annotation.
 */
export const SUBMITTING_GATE = "spark-on-k8s.io/submitting";

/** Random for each submission, so that a submitter knows its own pod after a lost reply. */
export const SUBMISSION_ANNOTATION = "spark-on-k8s.io/submission";

/** Tells a retry of a keyed job from another job. */
export const FINGERPRINT_ANNOTATION = "spark-on-k8s.io/fingerprint";

/** Shared by all runs with one name and run key. */
export const RUN_KEY_LABEL = "spark-on-k8s.io/run-key";

/** Tells a kill from the deadline that carries it out. */
export const KILLED_ANNOTATION = "spark-on-k8s.io/killed";

/** The finding, as JSON, that explains a run's end. A kill erases evidence, and a list reads no log. */
export const CAUSE_ANNOTATION = "spark-on-k8s.io/cause";

/** The finding, as JSON, about an executor that was seen to fail. Spark deletes its pod. */
export const EXECUTOR_FAILURE_ANNOTATION = "spark-on-k8s.io/executor-failure";

/** The warning, as JSON, about output on an executor's own disk. Only that executor's log shows it. */
export const LOST_OUTPUT_ANNOTATION = "spark-on-k8s.io/lost-output";

/** On all of a run that a Job carries out. It tells ours from a Job that others wrote for Spark. */
export const CONTROLLED_LABEL = "spark-on-k8s.io/controlled";

/** On all that a deployed job consists of: `scheduled` or `always`. */
export const DEPLOYED_LABEL = "spark-on-k8s.io/deployed";

/** The driver's variable with its Spark application ID, which under a Job is the pod's name. */
export const APP_ID_VARIABLE = "SPARK_APPLICATION_ID";

/** Stands for the driver pod of a run with retries or a schedule. kubectl takes it too. */
export function jobReference(appId: string): string {
  return `job/${appId}`;
}

/** The params of a run as JSON, by which people tell it from the others in a list. */
export const PARAMS_ANNOTATION = "spark-on-k8s.io/params";
