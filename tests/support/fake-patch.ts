import type { Json } from "./cluster.ts";
import { Refused } from "./fake-validation.ts";

/** The lists that a strategic merge patch merges by name. It replaces the others. */
const NAMED_LISTS = ["schedulingGates", "containers", "initContainers", "volumes", "env"];

/** A copy of an object with a patch applied. */
export function patched(object: Json, patch: Json, contentType?: string): Json {
  const strategic = contentType === "application/strategic-merge-patch+json";
  if (!strategic && contentType !== "application/merge-patch+json") {
    throw new Refused(415, `the body of the request was in an unknown format: ${contentType}`);
  }

  function merge(base: Json, change: Json): Json {
    if (typeof change !== "object" || Array.isArray(change)) return change;
    const result = { ...base };
    for (const [key, value] of Object.entries<Json>(change)) {
      const merged = value !== null &&
        (strategic && NAMED_LISTS.includes(key) ? mergeByName : merge)(result[key], value);
      if (value === null || (Array.isArray(merged) && merged.length === 0)) delete result[key];
      else result[key] = merged;
    }
    return result;
  }

  function mergeByName(base: Json[] = [], changes: Json[]): Json[] {
    const items = new Map(base.map((item) => [item.name, item]));
    for (const change of changes) {
      if (change.$patch === "delete") items.delete(change.name);
      else items.set(change.name, merge(items.get(change.name), change));
    }
    return [...items.values()];
  }

  return merge(structuredClone(object), patch);
}
