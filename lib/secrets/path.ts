import type { Path } from "../support/data.ts";
import { isSensitiveName } from "./names.ts";
import { MASK } from "./text.ts";

/** A slip such as `password=abc` or `password:abc` makes the value a part of the key. */
export function hideValueInKey(key: string): string {
  const end = key.search(/[=:\s]/);
  return end >= 0 && isSensitiveName(key.slice(0, end)) ? key.slice(0, end + 1) + MASK : key;
}

/** Writes a path as `spec.containers[0].name`, with unusual keys in brackets. */
export function formatPath(path: Path): string {
  return path.map((step, index) => {
    if (typeof step === "number") return `[${step}]`;
    if (!/^[\w-]+$/.test(step)) return `[${JSON.stringify(hideValueInKey(step))}]`;
    return index === 0 ? step : `.${step}`;
  }).join("");
}
