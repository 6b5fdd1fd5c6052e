import {
  constructFromEvents,
  defineMappingTag,
  defineScalarTag,
  type Event,
  EVENT_ID,
  FAILSAFE_SCHEMA,
  getScalarValue,
  mapTag,
  mergeTag,
  NOT_RESOLVED,
  nullCoreTag,
  parseEvents,
  type ScalarTagDefinition,
  YAMLException,
} from "js-yaml";
import { MAX_DEPTH, type Path } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { type Place, SparkOnK8SError } from "../support/errors.ts";
import { looksTyped, Unquoted } from "../support/scalars.ts";
import { checkAliases } from "./limits.ts";
import { type Position, Positions, startOf } from "./positions.ts";

interface YamlOptions {
  file?: string;
  /** Whether `*name` may repeat an anchored value. */
  aliases?: boolean;
}

/** One document: plain data, in which a scalar that is not plainly text is `Unquoted`. */
export interface YamlDocument {
  readonly data: unknown;
  /** Where a path stands or, if it is absent, its nearest parent. */
  place(path: Path): Place;
  /** The place of a position inside the text of the scalar at that path. */
  placeInText(path: Path, inner: Partial<Position>): Place;
}

function unquotedTag(name: string, implicit: boolean): ScalarTagDefinition<Unquoted> {
  return defineScalarTag(`tag:yaml.org,2002:${name}`, {
    implicit,
    implicitFirstChars: [..."0123456789+-.yYnNtTfFoO"],
    resolve: (text) => looksTyped(text) ? new Unquoted(text) : NOT_RESOLVED,
    identify: () => false,
  });
}

const keyText = (key: unknown): unknown => key instanceof Unquoted ? key.text : key;

const SCHEMA = FAILSAFE_SCHEMA.withTags(
  nullCoreTag,
  mergeTag,
  unquotedTag("int", true),
  unquotedTag("float", false),
  unquotedTag("bool", false),
  defineMappingTag(mapTag.tagName, {
    create: mapTag.create,
    identify: mapTag.identify,
    keys: mapTag.keys,
    get: mapTag.get,
    has: (map, key) => mapTag.has(map, keyText(key)),
    addPair: (map, key, value) => mapTag.addPair(map, keyText(key), value),
  }),
);

const COMPLEX_KEY = /complex keys/;

/** Every document of a text, empty ones too. */
export function parseDocuments(text: string, options: YamlOptions = {}): YamlDocument[] {
  const { file, aliases = false } = options;
  let events: Event[] = [];
  let values: unknown[];
  try {
    events = parseEvents(text, { maxDepth: MAX_DEPTH });
    if (text.includes("*")) checkAliases(text, events, aliases);
    values = constructFromEvents(events, { source: text, schema: SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The parser gives no place for a key that is a mapping, as in an unrendered `{{ name }}`.
    const braces = COMPLEX_KEY.test(error.reason) ? text.search(/(?<=[:-] )\{\{/) : -1;
    const offset = braces >= 0 ? braces : error.mark?.position ?? 0;
    const position = new Positions(text).at(offset);
    const message = explain(error, text, events);
    throw new SparkOnK8SError("invalid_job", [{ file, ...position, message }]);
  }
  const positions = new Positions(text);
  return values.map((data, index) => {
    const at = (path: Path, position?: Position): Place => (
      { file, ...position, path: formatPath(path) || undefined }
    );
    return {
      data,
      place: (path) => at(path, positions.find([index, ...path])),
      placeInText: (path, inner) => at(path, positions.findInText([index, ...path], inner)),
    };
  });
}

/** The only document of a text that has content. */
export function parseDocument(text: string, options: YamlOptions = {}): YamlDocument {
  return onlyDocument(parseDocuments(text, options), options.file);
}

export function onlyDocument(documents: readonly YamlDocument[], file?: string): YamlDocument {
  const [first, second] = documents.filter(({ data }) => data !== null);
  if (!first) throw new SparkOnK8SError("invalid_job", [{ file, message: "is empty" }]);
  if (!second) return first;
  const message = "a second YAML document starts here; keep one document in a file";
  throw new SparkOnK8SError("invalid_job", [{ ...second.place([]), message }]);
}

// The parser's snippet and its quoted names are left out: `password: !abc` would show a secret.
function explain({ reason, mark }: YAMLException, text: string, events: Event[]): string {
  if (reason === "duplicated mapping key") {
    const key = events.find((event) =>
      event.type === EVENT_ID.SCALAR && startOf(event) >= (mark?.position ?? 0) - 1
    );
    const name = key?.type === EVENT_ID.SCALAR ? JSON.stringify(getScalarValue(text, key)) : "";
    return `duplicate key ${name}; keep one`;
  }
  if (/\btag\b/.test(reason)) return "unsupported YAML tag; quote a value that starts with !";
  if (/^unidentified alias/.test(reason)) return "unknown alias; quote a value that starts with *";
  if (/maxDepth/.test(reason)) return `is nested deeper than the limit of ${MAX_DEPTH} levels`;
  if (COMPLEX_KEY.test(reason)) {
    return "a key must be text; quote a value that starts with {{, or render the template first";
  }
  if (mark && text.startsWith("${", mark.position - 1)) {
    return "invalid YAML: inside [] or {}, a value with ${...} needs quotes";
  }
  if (mark?.name === "limit") return reason;
  // As in `schedule: */5 * * * *` and `schedule: { cron: @daily }`.
  const line = text.split(/\r\n?|\n/)[mark?.line ?? -1] ?? "";
  const sign = /alias node/.test(reason) ? "*" : /(?:^|[{,])[\w .-]+: +([*@])/.exec(line)?.[1];
  if (sign) return `invalid YAML: quote a value that starts with ${sign}`;
  const pasted = text.includes("\u00a0")
    ? "; the file has a no-break space, which is no space to YAML"
    : "";
  return `invalid YAML: ${reason}${pasted}`;
}
