import { type Event, EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import type { Path } from "../support/data.ts";

export interface Position {
  line: number;
  column: number;
}

interface Node {
  /** Where its key starts, or where it does if it has no key; negative if unknown. */
  offset: number;
  event?: Event;
  children?: Map<string | number, Node>;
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
    return this.at(this.#nearest(path).offset);
  }

  findInText(path: Path, inner: Partial<Position>): Position {
    const { event, offset } = this.#nearest(path);
    // Only a literal block keeps its lines as they were typed.
    const literal = event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.LITERAL_BLOCK;
    if (!literal || !inner.line || !inner.column) return this.at(offset);
    const { line } = this.at(event.valueStart);
    return { line: line + inner.line - 1, column: event.indent + inner.column };
  }

  #nearest(path: Path): Node {
    let node = this.#root ??= buildTree(this.#text);
    for (const step of path) {
      const child = node.children?.get(step);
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

export function startOf(event: Event): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type !== EVENT_ID.SCALAR) return "start" in event ? event.start : -1;
  const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED ||
    event.style === SCALAR_STYLE.DOUBLE_QUOTED;
  return quoted ? event.valueStart - 1 : event.valueStart;
}

function buildTree(text: string): Node {
  const events = parseEvents(text, {});
  let next = 0;

  function readNode(): Node {
    const event = events[next++];
    if (event.type === EVENT_ID.DOCUMENT) return readItems().get(0) ?? { offset: -1 };
    const node: Node = { offset: startOf(event), event };
    if (event.type === EVENT_ID.SEQUENCE) node.children = readItems();
    if (event.type === EVENT_ID.MAPPING) node.children = readPairs();
    return node;
  }

  function atEnd(): boolean {
    const ended = next >= events.length || events[next].type === EVENT_ID.POP;
    if (ended) next++;
    return ended;
  }

  function readItems(): Map<number, Node> {
    const items = new Map<number, Node>();
    while (!atEnd()) items.set(items.size, readNode());
    return items;
  }

  function readPairs(): Map<string, Node> {
    const pairs = new Map<string, Node>();
    while (!atEnd()) {
      const [{ event, offset }, value] = [readNode(), readNode()];
      if (event?.type === EVENT_ID.SCALAR) {
        pairs.set(getScalarValue(text, event), { ...value, offset });
      }
    }
    return pairs;
  }

  return { offset: 0, children: readItems() };
}
