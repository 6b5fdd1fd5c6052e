// Changes values in a job file's text, and leaves every other character as it is.
import { SparkOnK8SError } from "../support/errors.ts";
import { isMapping, type Node, Positions } from "../yaml/positions.ts";

type Value = string | number;

/** Sets the value at a path of mappings, which it adds as needed. The text must be valid YAML. */
export function setInText(text: string, path: readonly string[], value: Value): string {
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const splice = (from: number, to: number, insert: string): string =>
    text.slice(0, from) + insert + text.slice(to);
  const positions = new Positions(text);
  let map = positions.nearest([0]);
  const inBraces = ({ start }: Node): boolean => text[start] === "{";
  const isJson = inBraces(map);
  const quote = (word: Value): string => isJson ? JSON.stringify(word) : String(word);
  const inline = (keys: readonly string[]): string =>
    keys.reduceRight((inner, key) => `{ ${quote(key)}: ${inner} }`, quote(value));
  const columnOf = ({ offset }: Node): number => positions.at(offset).column - 1;

  for (let depth = 0, step = 2;; depth++) {
    const [key, ...rest] = path.slice(depth);
    const node = map.children.get(key);
    const last = [...map.children.values()].at(-1);
    if (!node && last && !inBraces(map)) {
      const lines = [key, ...rest].map((name, level) =>
        `${newline}${" ".repeat(columnOf(last) + level * step)}${name}:`
      );
      const at = map.end + text.slice(map.end).search(/[\r\n]|$/);
      return splice(at, at, `${lines.join("")} ${value}`);
    }
    if (!node) {
      const at = last?.end ?? map.start + 1;
      const hasLines = last && /[\r\n]/.test(text.slice(map.start, last.offset));
      const gap = hasLines ? newline + " ".repeat(columnOf(last)) : " ";
      return splice(at, at, `${last ? `,${gap}` : ""}${quote(key)}: ${inline(rest)}`);
    }
    if (rest.length > 0 && isMapping(node)) {
      if (!inBraces(node)) step = positions.at(node.start).column - 1 - columnOf(node);
      map = node;
      continue;
    }
    if (text.slice(node.start, node.end).includes("${")) {
      const message = `${path.join(".")} comes from a param; give that param the value ${value}`;
      throw new SparkOnK8SError("operation_error", message);
    }
    return splice(node.start, node.end, `${node.start === node.end ? " " : ""}${inline(rest)}`);
  }
}
