// Compares a project with what its lock was made from. uv rewrites markers, so the pod compares those.
import * as v from "valibot";
import { getOwn, isMapping, type Mapping } from "../../support/data.ts";
import { checkUrl } from "./inputs.ts";
import { canonicalName, parseRequirement } from "./syntax.ts";

export const LOCKED_REQUIREMENTS = v.optional(
  v.array(v.looseObject({
    name: v.string(),
    extras: v.optional(v.array(v.string()), []),
    specifier: v.optional(v.string(), ""),
    marker: v.optional(v.string(), ""),
  })),
  [],
);
type Locked = v.InferOutput<typeof LOCKED_REQUIREMENTS>;

export interface Project {
  file: string;
  dependencies: string[];
  /** The table `tool.uv`. */
  uv: Mapping;
}

/** The first package about which they differ. */
export function firstStale(
  { dependencies, uv }: Project,
  locked: Locked,
  { constraints, overrides }: { constraints?: Locked; overrides?: Locked },
): string | undefined {
  const required = locked.filter(({ marker }) => !/\bextra ==/.test(marker));
  return firstDifference(dependencies, required) ?? firstMoved(uv.sources, required) ??
    (constraints && firstDifference(uv["constraint-dependencies"], constraints)) ??
    (overrides && firstDifference(uv["override-dependencies"], overrides));
}

const PLACES = ["git", "url", "path", "directory", "editable", "virtual"];

function firstDifference(written: unknown, locked: Locked): string | undefined {
  // The lock has no versions for a package that comes from a place of its own.
  const placed = new Set(
    locked.filter((each) => PLACES.some((key) => key in each)).map(({ name }) => name),
  );
  const keyOf = (name: string, extras: string[], specifier: string): string =>
    [
      name,
      extras.map(canonicalName).filter(Boolean).sort(),
      placed.has(name) ? "" : specifier.split(",").map(canonicalClause).sort(),
    ].join(" ");
  const declared = [written ?? []].flat().map((line) => {
    const { name = "", extras = "", specifier = "", location = "" } =
      parseRequirement(String(line).trim().replace(/\s+/g, " ")) ?? {};
    checkUrl(location);
    return keyOf(canonicalName(name), extras.split(","), specifier);
  });
  const recorded = locked.map(({ name, extras, specifier }) => keyOf(name, extras, specifier));
  const [first] = new Set(declared).symmetricDifference(new Set(recorded));
  return first === undefined ? undefined : first.split(" ")[0] || "a line that is no requirement";
}

/** One spelling for the versions that PEP 440 holds to be equal. */
function canonicalClause(clause: string): string {
  const [, operator = "", release = "", rest = ""] = /^([^\w]*)v?([\d.!]*\d)?(.*)/.exec(
    clause.toLowerCase().replaceAll(" ", ""),
  ) ?? [];
  const numbers = release.replace(/\b0+(?=\d)/g, "");
  const keepsZeros = operator === "~=" || rest === ".*";
  const suffix = rest.replace(/^-(?=\d)/, "post").replace(/[-_.]/g, "").replace("alpha", "a")
    .replace("beta", "b").replace(/^(?:preview|pre|c)/, "rc").replace(/(?<!\d)0+/g, "");
  return operator + (keepsZeros ? numbers : numbers.replace(/(?:\.0)+$/, "")) + suffix;
}

/** A package whose entry in `tool.uv.sources` names a revision or a file that the lock does not. */
function firstMoved(sources: unknown, locked: Locked): string | undefined {
  return Object.entries(isMapping(sources) ? sources : {}).find(([name, places]) => {
    const entries = locked.filter((each) => each.name === canonicalName(name));
    const recorded = JSON.stringify(entries).replaceAll("%2F", "/").replaceAll("%2B", "+");
    const wanted = [places].flat().filter((it) => !getOwn(it, "extra") && !getOwn(it, "group"))
      .flatMap((place) => ["rev", "tag", "branch", "path"].map((key) => getOwn(place, key) ?? ""));
    return entries.length > 0 &&
      wanted.some((text) =>
        !recorded.includes(String(text).replace(/\/$/, "").replace(/.*\//, ""))
      );
  })?.[0];
}
