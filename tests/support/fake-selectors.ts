// Label and field selectors, as an API server reads them.
import type { Json } from "./cluster.ts";
import { isLabelKey, isLabelValue, Refused } from "./fake-validation.ts";

type Test = (object: Json) => boolean;

/** The fields that each collection can be selected by, besides name and namespace. */
const FIELDS: Record<string, string[]> = {
  pods: ["status.phase", "spec.nodeName"],
  events: ["involvedObject.uid", "involvedObject.name", "involvedObject.kind", "reason", "type"],
};

const LABEL_TERM =
  /^\s*(?:!\s*(?<absent>[^\s=!]+)|(?<key>[^\s=!]+)(?:\s*(?<sign>==?|!=)\s*(?<value>\S*)|\s+(?<set>in|notin)\s*\((?<values>.*)\))?)\s*$/;

function labelTest(term: string): Test {
  const { absent, key = absent, sign, value, set, values } = LABEL_TERM.exec(term)?.groups ?? {};
  const wanted = sign ? [value] : values?.split(",").map((it) => it.trim());
  if (!key || !isLabelKey(key) || wanted?.some((it) => !isLabelValue(it))) {
    throw new Refused(400, `unable to parse requirement: ${term}`);
  }
  const negated = absent !== undefined || sign === "!=" || set === "notin";
  return ({ metadata: { labels = {} } }) =>
    (wanted ? wanted.includes(labels[key]) : key in labels) !== negated;
}

function fieldTest(collection: string, term: string): Test {
  const [, field, sign, value] = /^([\w.]+)(==?|!=)(.*)$/.exec(term) ?? [];
  if (!["metadata.name", "metadata.namespace", ...FIELDS[collection] ?? []].includes(field)) {
    throw new Refused(400, `field label not supported: ${term}`);
  }
  const read = (object: Json) => field.split(".").reduce((part, step) => part?.[step], object);
  return (object) => ((read(object) ?? "") === value.replace(/\\(.)/g, "$1")) !== (sign === "!=");
}

/** Whether an object is among those that a list or a watch asks for. */
export function selectorOf(
  { namespace, kind }: { namespace?: string; kind: string },
  query = new URLSearchParams(),
): Test {
  const terms = (name: string, comma: RegExp) =>
    query.get(name) ? query.get(name)!.split(comma) : [];
  const tests = [
    ...terms("labelSelector", /,(?![^(]*\))/).map(labelTest),
    ...terms("fieldSelector", /(?<!\\),/).map((term) => fieldTest(kind, term)),
  ];
  return (object) =>
    `${object.kind.toLowerCase()}s` === kind &&
    (!namespace || object.metadata.namespace === namespace) &&
    tests.every((test) => test(object));
}
