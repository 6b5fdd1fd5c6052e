import { type Event, EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import type { Path } from "../support/data.ts";

export interface Position {
  line: number;
  column: number;
}

export interface Node {
  /** Where its key starts, or where it does if it has no key; negative if unknown. */
  offset: number;
  /** Where the value starts and ends. An empty value is right after its colon or dash. */
  start: number;
  end: number;
  event?: Event;
  children: Map<string | number, Node>;
}

/** Finds paths in a YAML text. It parses on first use, so valid files never pay for positions. */
export class Positions {
  readonly #text: string;
  #root?: Node;
  #lineStarts?: number[];

  constructor(text: string) {
    this.#text = text;
  }

  /** The first step of the path is the index of the document. */
  find(path: Path): Position {
    return this.at(this.nearest(path).offset);
  }

  findInText(path: Path, inner: Partial<Position>): Position {
    const { event, offset } = this.nearest(path);
    // Only a literal block keeps its lines as they were typed.
    const literal = event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.LITERAL_BLOCK;
    if (!literal || !inner.line || !inner.column) return this.at(offset);
    const { line } = this.at(event.valueStart);
    return { line: line + inner.line - 1, column: event.indent + inner.column };
  }

  /** The node at a path, or else its nearest ancestor. */
  nearest(path: Path): Node {
    let node = this.#root ??= buildTree(this.#text);
    for (const step of path) {
      const child = node.children.get(step);
      if (!child || child.offset < 0) break;
      node = child;
    }
    return node;
  }

  at(offset: number): Position {
    const starts = this.#lineStarts ??= [
      0,
      ...Array.from(this.#text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length),
    ];
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (starts[middle] <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - starts[low] + 1 };
  }
}

export function isMapping({ event }: Node): boolean {
  return event?.type === EVENT_ID.MAPPING;
}

export function startOf(event: Event): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type !== EVENT_ID.SCALAR) return "start" in event ? event.start : -1;
  const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED ||
    event.style === SCALAR_STYLE.DOUBLE_QUOTED;
  return quoted ? event.valueStart - 1 : event.valueStart;
}

function buildTree(text: string): Node {
  const events = parseEvents(text, {});
  let [next, end] = [0, 0];

  /** The parser gives no place to a closing bracket or an empty value, so they are searched for. */
  function skipPast(mark: string): number {
    const pattern = new RegExp(`(?:[\\s,]|#.*$)*${mark}`, "my");
    pattern.lastIndex = end;
    return end += pattern.exec(text)?.[0].length ?? 0;
  }

  function readNode(): Node {
    const event = events[next++];
    const offset = startOf(event);
    const node: Node = { offset, start: offset, end, event, children: new Map() };
    if (event.type === EVENT_ID.DOCUMENT) return readChildren().get(0) ?? node;
    if (offset < 0) node.start = skipPast("[:-]");
    else if (event.type === EVENT_ID.SCALAR) {
      if (event.indent >= 0) node.start = skipPast("[:-]\\s+[|>]") - 1;
      const closingQuote = event.valueStart - offset;
      end = text.slice(0, event.valueEnd + closingQuote).trimEnd().length;
    } else if (event.type !== EVENT_ID.ALIAS) {
      const inBrackets = /[[{]/.test(text[offset]);
      end = inBrackets ? offset + 1 : offset;
      node.children = readChildren(event.type === EVENT_ID.MAPPING);
      if (inBrackets) skipPast("[\\]}]");
    }
    return { ...node, end };
  }

  /** A mapping's values by their keys, or else the items by their indexes. */
  function readChildren(hasKeys = false): Node["children"] {
    const children: Node["children"] = new Map();
    while (next < events.length && events[next].type !== EVENT_ID.POP) {
      const node = readNode();
      if (!hasKeys) children.set(children.size, node);
      else {
        const value = { ...readNode(), offset: node.offset };
        if (node.event?.type === EVENT_ID.SCALAR) {
          children.set(getScalarValue(text, node.event), value);
        }
      }
    }
    next++;
    return children;
  }

  return { offset: 0, start: 0, end: text.length, children: readChildren() };
}
