// Finds the differences between what two builds did, and sorts them by kind.
import type { Observation } from "./build.ts";

export interface Pair {
  title: string;
  before: Observation;
  after: Observation;
}

/**
 * - `wording`: a sentence for people.
 * - `program`: the text of a program that a manifest embeds.
 * - `hash`: the version in the names of a rendered or deployed job whose programs differ.
 * - `behavior`: anything else.
 */
export type Kind = "behavior" | "program" | "hash" | "wording";

export interface Difference {
  kind: Kind;
  title: string;
  path: string;
  before: unknown;
  after: unknown;
}

/** The fields of JSON documents that hold sentences. */
const SENTENCE = new RegExp(
  "/(message|cause_message|suggestion|reason|note|alternative|draft_error|evidence|remedy|" +
    "description|scope|excluded|(notes|warnings|unknown|violations|incomplete|left_out)/\\d+)$",
);
/** No text in a manifest, a draft or a job's settings is wording. */
const MANIFEST = /^\/(files|output\/\d+)\/|\/(resources\/\d+|driver_pod|draft|settings)\//;
/** The ConfigMap keys that hold programs. */
const PROGRAM_FILE = /\/data\/(Recorder\.java|start\.sh|spark_on_k8s_\w+\.(py|sh))$/;
/** The scripts of the containers that the builder adds. */
const PROGRAM_ARGUMENT = /\/(initC|c)ontainers\/\d+:spark-on-k8s-[\w-]+\/command\/2$/;
/** The hash in the ID of a rendered or deployed job. A keyed run's hash does not match. */
const VERSION = /(?<="spark-app-id":"[\w-]+-)[a-z2-7]{12}(?="|-<random)/g;

export function differencesOf(pair: Pair): Difference[] {
  const found = [...unequalLeaves(pair.before, pair.after, "")].map((leaf): Difference => ({
    ...leaf,
    title: pair.title,
    kind: kindOf(leaf),
  }));
  if (!found.some(({ kind }) => kind === "program")) return found;
  const [older, newer] = [pair.before, pair.after].map((it) =>
    JSON.stringify(it).match(VERSION) ?? []
  );
  const withOlderVersions = (text: string): string =>
    newer.reduce((result, version, index) => result.replaceAll(version, older[index]), text);
  return found.map((difference) =>
    typeof difference.after === "string" &&
      withOlderVersions(difference.after) === difference.before
      ? { ...difference, kind: "hash" }
      : difference
  );
}

type Leaf = Pick<Difference, "path" | "before" | "after">;

function kindOf({ path, before, after }: Leaf): Kind {
  // A text that appears, goes or is emptied has not merely been rewritten.
  if (![before, after].every((it) => typeof it === "string" && it !== "")) return "behavior";
  if (path.startsWith("/text/")) return "wording";
  if (PROGRAM_FILE.test(path) || PROGRAM_ARGUMENT.test(path)) return "program";
  // A `reason` may also be one word for programs, such as `OOMKilled`.
  const areSentences = [before, after].every((it) => String(it).includes(" "));
  return areSentences && SENTENCE.test(path) && !MANIFEST.test(path) ? "wording" : "behavior";
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function* unequalLeaves(before: unknown, after: unknown, path: string): Iterable<Leaf> {
  if (!isObject(before) || !isObject(after) || Array.isArray(before) !== Array.isArray(after)) {
    if (!Object.is(before, after)) yield { path, before, after };
    return;
  }
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const item = before[key];
    const name = /ontainers$/.test(path) && isObject(item) ? `:${item.name}` : "";
    yield* unequalLeaves(item, after[key], `${path}/${key}${name}`);
  }
}
