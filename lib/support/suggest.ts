import leven from "leven";

const fold = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

/** The known name that was probably meant. */
export function closest(name: string, known: Iterable<string>, maxEdits = 4): string | undefined {
  const typed = fold(name);
  let best: string | undefined;
  let fewest = Math.min(maxEdits, Math.max(2, Math.floor(typed.length / 3))) + 1;
  for (const candidate of known) {
    const folded = fold(candidate);
    const shortened = typed.length >= 3 && folded.startsWith(typed);
    const edits = Math.min(leven(typed, folded, { maxDistance: fewest }), shortened ? 2 : Infinity);
    if (edits < fewest && edits < folded.length) [best, fewest] = [candidate, edits];
  }
  return best;
}

/** The end of a message about an unknown name: the likely one, or else a short list of all. */
export function suggest(name: string, known: readonly string[]): string {
  const likely = closest(name, known);
  if (likely) return `; did you mean ${JSON.stringify(likely)}?`;
  return known.length > 0 && known.length <= 8 ? `; expected one of: ${known.join(", ")}` : "";
}
