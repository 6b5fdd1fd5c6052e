import { LABEL_VALUE, QUALIFIED_NAME } from "./names.ts";

type Labels = Readonly<Record<string, string>>;

const TERM = /^(?:(!?)\s*([^\s!=]+)|([^\s!=]+)\s*(==?|!=)\s*(\S*)|(\S+)\s+(in|notin)\s*\((.*)\))$/;

/** Parses a label selector as kubectl does. Returns undefined if the text is invalid. */
export function parseSelector(text: string): ((labels: Labels) => boolean) | undefined {
  const tests = text.split(/,(?![^(]*\))/).map((term) => {
    const [, not, bare, left, sign, value, member, word, list] = TERM.exec(term.trim()) ?? [];
    const key = bare ?? left ?? member ?? "";
    const values = bare ? undefined : (value ?? list ?? "").split(",").map((it) => it.trim());
    if (!QUALIFIED_NAME.pattern.test(key) || values?.some((it) => !LABEL_VALUE.pattern.test(it))) {
      return undefined;
    }
    const negated = not === "!" || sign === "!=" || word === "notin";
    return (labels: Labels): boolean =>
      (Object.hasOwn(labels, key) && (values?.includes(labels[key]) ?? true)) !== negated;
  });
  if (!tests.every((test) => test !== undefined)) return undefined;
  return (labels) => tests.every((test) => test(labels));
}
