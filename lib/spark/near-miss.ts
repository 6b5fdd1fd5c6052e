// Spark skips a key that it does not know, and add-ons and applications have keys of their own. So
// only a key that is very like one of Spark's counts as a slip.
import leven from "leven";
import { remember } from "../support/text.ts";
import { DECLARED_KEYS } from "./declared-keys.ts";
import { DRIVER_ENV, EXECUTOR_ENV, K8S, KEYS } from "./keys.ts";

const SPARK = "spark.";
const FIRST_WORDS = [...new Set(DECLARED_KEYS.match(/^[^.\n]+/gm))];

/** Any name may follow these prefixes. */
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
/** Misspellings of these prefixes are other tools' keys, or are refused when the driver is built. */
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

/** The first words of Spark's keys that a word may stand for. `sql` is often left out. */
const wordsLike = remember((word) => {
  const typed = fold(word);
  const like = FIRST_WORDS.filter((first) => {
    const known = first.toLowerCase();
    return known.startsWith(typed) || (known.length > 1 && typed.startsWith(known)) ||
      (Math.abs(known.length - typed.length) <= 2 && leven(typed, known, { maxDistance: 3 }) <= 2);
  });
  return like.length === 0 && DECLARED_KEYS.includes(`\nsql.${word}`) ? ["sql"] : like;
});

/** The Spark key that was probably meant by an unknown key that starts with `spark.`. */
export function likelyMeant(key: string): string | undefined {
  return wordsLike(key.split(".", 2)[1]).length > 0 ? closestKey(key) : undefined;
}

const closestKey = remember((key) => {
  if (isSparkKey(key) || OTHER_FAMILIES.some((prefix) => key.startsWith(prefix))) return undefined;
  const misplaced = MISPLACED.exec(key);
  if (misplaced) {
    const family = misplaced[1].toLowerCase() === "driver" ? DRIVER_ENV : EXECUTOR_ENV;
    return family + key.slice(misplaced[0].length);
  }
  const name = key.slice(SPARK.length);
  const meant = misspelled(name) ?? withOtherWords(name);
  return meant ? SPARK + meant : inMisspelledFamily(key);
});

function misspelled(name: string): string | undefined {
  const typed = fold(name);
  let [best, fewest] = ["", Infinity];
  const pattern = new RegExp(`^(?:${wordsLike(name.split(".")[0]).join("|")})(?:\\..*)?$`, "gm");
  for (const known of DECLARED_KEYS.match(pattern) ?? []) {
    const count = slips(typed, fold(known));
    if (count < fewest) [best, fewest] = [known, count];
  }
  // In a short key, another short first word is someone's own: `ai.enabled` is not `ui.enabled`.
  const [ours, theirs] = [name, best].map((it) => /^\w{1,3}\./.exec(it)?.[0] ?? "");
  const isOwn = typed.length < SHORT && ours.length === theirs.length &&
    fold(ours) !== fold(theirs);
  return isOwn || !best ? undefined : best;
}

/** Fewer letters than this leave room for only one slip. */
const SHORT = 13;

/** How many slips of the hand make one text of the other; infinite if they differ by intent. */
function slips(typed: string, known: string): number {
  if (typed === known) return 0;
  if (Math.abs(typed.length - known.length) > 2) return Infinity;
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
  const rest = DECLARED_KEYS.split(`\n${name}`, 2)[1]?.split("\n", 1)[0] ?? "";
  return /^\w+$/.test(rest) ? name + rest : undefined;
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
