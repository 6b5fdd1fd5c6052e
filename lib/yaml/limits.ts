import { type AliasEvent, type Event, EVENT_ID, YAMLException } from "js-yaml";
import { MAX_DEPTH } from "../support/data.ts";

/** What aliases may add to one file: a value counts as its characters and 8 more. */
const MAX_EXPANSION = 1024 * 1024;
const COST_OF_A_VALUE = 8;

interface Extent {
  size: number;
  depth: number;
}

/** Refuses aliases, or bounds what they expand to, before any value is built. */
export function checkAliases(text: string, events: readonly Event[], allowed: boolean): void {
  const anchors = new Map<string, Extent>();
  const open: Extent[] = [];
  let expansion = 0;

  function add({ size, depth }: Extent): void {
    const parent = open.at(-1);
    if (!parent) return;
    parent.size += size;
    parent.depth = Math.max(parent.depth, depth + 1);
  }

  function expand(alias: AliasEvent): void {
    const refuse = (reason: string): never =>
      YAMLException.throwAt(text, alias.anchorStart - 1, reason, "limit");
    if (!allowed) {
      refuse("aliases are not allowed here; use a profile, or quote a value that starts with *");
    }
    const extent = anchors.get(text.slice(alias.anchorStart, alias.anchorEnd));
    if (!extent) return;
    if (open.includes(extent)) refuse("this alias refers to a value that contains it");
    expansion += extent.size;
    if (expansion > MAX_EXPANSION) refuse("aliases expand past the limit of 1 MiB");
    if (open.length + extent.depth > MAX_DEPTH) {
      refuse(`aliases nest deeper than the limit of ${MAX_DEPTH} levels`);
    }
    add(extent);
  }

  for (const event of events) {
    if (event.type === EVENT_ID.ALIAS) expand(event);
    else if (event.type === EVENT_ID.POP) add(open.pop()!);
    else {
      const extent = { size: COST_OF_A_VALUE, depth: 0 };
      if (event.type !== EVENT_ID.DOCUMENT && event.anchorStart >= 0) {
        anchors.set(text.slice(event.anchorStart, event.anchorEnd), extent);
      }
      if (event.type === EVENT_ID.SCALAR) {
        extent.size += event.valueEnd - event.valueStart;
        add(extent);
      } else open.push(extent);
    }
  }
}
