import { dump } from "js-yaml";

/** Quotes whatever any YAML version would read as other than text, such as `no` and `0644`. */
export function toYaml(value: unknown): string {
  return dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true, quoteStyle: "double" });
}
