// Spark skips a key that it does not know, and add-ons and applications have keys of their own. So
// only a key that is very like one of Spark's counts as a slip.
import leven from "leven";
import { DECLARED_KEYS } from "./declared-keys.ts";
import { K8S, KEYS } from "./keys.ts";

const SPARK = "spark.";
const [EXECUTOR_ENV, DRIVER_ENV] = ["spark.executorEnv.", `${K8S}driverEnv.`];

/** Any name may follow these. */
const FAMILIES = [
  EXECUTOR_ENV,
  DRIVER_ENV,
  "spark.hadoop.",
  "spark.sql.catalog.",
  "spark.metrics.conf.",
  "spark.task.resource.",
  KEYS.driver.devices,
  `${K8S}node.selector.`,
  ...Object.values(KEYS.executor).filter((prefix) => prefix.endsWith(".")),
];
/** The same, but a near miss of these is another's key, or is refused where the driver is built. */
const OTHER_FAMILIES = ["spark.hive.", `${K8S}driver.`];
const MISPLACED = /^spark\.(?:kubernetes\.)?(executor|driver)\.?env\./i;

/** Case and separators do not tell two keys apart. */
const fold = (text: string): string => text.toLowerCase().replace(/[-_.]/g, "");

export function isSparkKey(key: string): boolean {
  return FAMILIES.some((prefix) => key.startsWith(prefix)) ||
    (key.startsWith(SPARK) && isDeclared(key.slice(SPARK.length)));
}

function isDeclared(name: string): boolean {
  return DECLARED_KEYS.includes(`\n${name}\n`);
}

/** The jobs of one folder repeat their keys. */
const verdicts = new Map<string, string | undefined>();
const MAX_VERDICTS = 1000;

/** The key of Spark that was probably meant by one that starts with `spark.` and is none. */
export function likelyMeant(key: string): string | undefined {
  if (verdicts.size > MAX_VERDICTS) verdicts.clear();
  if (!verdicts.has(key)) verdicts.set(key, judge(key));
  return verdicts.get(key);
}

function judge(key: string): string | undefined {
  if (isSparkKey(key) || OTHER_FAMILIES.some((prefix) => key.startsWith(prefix))) return undefined;
  const misplaced = MISPLACED.exec(key);
  if (misplaced) {
    const family = misplaced[1].toLowerCase() === "driver" ? DRIVER_ENV : EXECUTOR_ENV;
    return family + key.slice(misplaced[0].length);
  }
  const name = key.slice(SPARK.length);
  const meant = misspelled(name) ?? withOtherWords(name);
  return meant ? SPARK + meant : inMisspelledFamily(key);
}

let table: { names: string[]; folded: string[] } | undefined;

function misspelled(name: string): string | undefined {
  table ??= { names: DECLARED_KEYS.split("\n"), folded: fold(DECLARED_KEYS).split("\n") };
  const typed = fold(name);
  // Two slips leave a third of a key whole, and a search for that is quicker than counting slips.
  const third = Math.ceil(typed.length / 3);
  const thirds = [0, 1, 2].map((index) => typed.slice(index * third, (index + 1) * third));
  let [best, fewest] = [-1, Infinity];
  for (let index = 0; index < table.folded.length; index++) {
    const known = table.folded[index];
    if (Math.abs(known.length - typed.length) > 2) continue;
    if (third > 3 && !thirds.some((part) => known.includes(part))) continue;
    const count = slips(typed, known);
    if (count < fewest) [best, fewest] = [index, count];
  }
  if (best < 0) return undefined;
  // In a short key, another short first word is someone's own: `ai.enabled` is not `ui.enabled`.
  const [ours, theirs] = [name, table.names[best]].map((it) => /^\w{1,3}\./.exec(it)?.[0] ?? "");
  const isOwn = typed.length < SHORT && ours.length === theirs.length &&
    fold(ours) !== fold(theirs);
  return isOwn ? undefined : table.names[best];
}

/** Fewer letters than this leave room for only one slip. */
const SHORT = 13;

/** How many slips of the hand make one text of the other; infinite if they differ by intent. */
function slips(typed: string, known: string): number {
  if (typed === known) return 0;
  let [start, end] = [0, 0];
  while (typed[start] === known[start]) start++;
  const shared = Math.min(typed.length, known.length) - start;
  while (end < shared && typed.at(-1 - end) === known.at(-1 - end)) end++;
  const [ours, theirs] = [typed, known].map((text) => text.slice(start, text.length - end));
  const width = Math.max(ours.length, theirs.length);
  if (known.length < 4 || /^\d+$/.test(ours + theirs)) return Infinity;
  if (width === 1 || (width === 2 && ours === theirs[1] + theirs[0])) return 1;
  // Two other letters side by side are a word such as `max` for `min`.
  if (known.length < SHORT || (width === 2 && ours && theirs)) return Infinity;
  return leven(ours, theirs, { maxDistance: 3 }) <= 2 ? 2 : Infinity;
}

/** Spark's key with a usual word too many or too few, or with its last word cut short. */
function withOtherWords(name: string): string | undefined {
  const variants = [
    `${name}.enabled`,
    name.replace(/\.enabled?$/, ""),
    `sql.${name}`,
    name.replace(/^sql\./, ""),
  ];
  const variant = variants.find((each) => each !== name && isDeclared(each));
  if (variant || !/\.\w{3,}$/.test(name)) return variant;
  const start = DECLARED_KEYS.indexOf(`\n${name}`) + 1;
  const whole = start > 0 ? DECLARED_KEYS.slice(start, DECLARED_KEYS.indexOf("\n", start)) : "";
  return /^\w+$/.test(whole.slice(name.length)) ? whole : undefined;
}

const FOLDED_FAMILIES = FAMILIES.map((prefix) => fold(prefix.slice(SPARK.length)));

function inMisspelledFamily(key: string): string | undefined {
  let end = SPARK.length;
  for (let words = 0; words < 4 && (end = key.indexOf(".", end) + 1) > 0; words++) {
    const typed = fold(key.slice(SPARK.length, end));
    const index = FOLDED_FAMILIES.findIndex((family) =>
      Math.abs(family.length - typed.length) <= 1 && slips(typed, family) <= 1
    );
    if (index >= 0) return FAMILIES[index] + key.slice(end);
  }
}
