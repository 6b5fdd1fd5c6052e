const LINE_FEED = 0x0a;
const SPACE = 0x20;

/** `2027-01-02T03:04:05.123456789+08:00` and a space. */
const MAX_PREFIX = 36;
const MIN_STAMP = 20;

/** Standard output and error are stamped apart, so a later line can be a little older. */
const REORDER_MARGIN_MS = 1000;

/**
 * Strips the timestamps from a container's log, and drops what a resumed reply repeats.
 *
 * The place in the log is an anchor and a count of the bytes from there on. The anchor is the latest
 * line that is newer than all before it, so a replay finds it again even where lines share a
 * timestamp or are out of order, and the count can point into the middle of a line of any length.
 */
export class LogCursor {
  /** Set when a replay did not hold the anchor: the log was rotated. */
  lostAnchor = false;
  #anchor = new Uint8Array(MAX_PREFIX);
  #anchorLength = 0;
  /** How many bytes have been passed on, counted from the anchor's line. */
  #delivered = 0;
  /** A tail can start among lines that share a timestamp, so the count may not start at the first. */
  #anchorStartsTail = false;
  #seeking = false;
  #toSkip = 0;
  #inLine = false;
  /** The start of a line, too short to tell its timestamp. */
  #held: Uint8Array = new Uint8Array(0);

  /** The time from which to resume the log. It is undefined before the first line. */
  get sinceTime(): string | undefined {
    if (this.#anchorLength === 0) return undefined;
    const stamp = new TextDecoder().decode(this.#anchor.subarray(0, this.#anchorLength));
    return new Date(Date.parse(stamp) - REORDER_MARGIN_MS).toISOString().replace(/\.\d+/, "");
  }

  get endsMidLine(): boolean {
    return this.#inLine || this.#held.length > 0;
  }

  beginReply({ tail }: { tail: boolean }): void {
    this.#anchorStartsTail ||= tail;
    this.#seeking = this.#anchorLength > 0;
    this.#toSkip = this.#delivered;
    this.#inLine = false;
    this.#held = new Uint8Array(0);
  }

  /** The server has sent all that it had, so no line of the anchor's timestamp is still to come. */
  caughtUp(): void {
    if (this.#anchorLength === 0) this.#anchorStartsTail = false;
    if (this.#anchorStartsTail && !this.endsMidLine) this.#delivered = Infinity;
  }

  /** The new text in the next chunk of the reply. */
  read(chunk: Uint8Array): Uint8Array {
    const bytes = new Uint8Array(this.#held.length + chunk.length);
    bytes.set(this.#held);
    bytes.set(chunk, this.#held.length);
    let [from, size] = [0, 0];
    while (from < bytes.length) {
      if (!this.#inLine) {
        const prefix = prefixLength(bytes, from);
        if (prefix === undefined) break;
        if (prefix > 0) this.#meet(bytes, from, prefix - 1);
        from += prefix;
      }
      const lineFeed = bytes.indexOf(LINE_FEED, from);
      const end = lineFeed < 0 ? bytes.length : lineFeed + 1;
      const start = from + this.#repeated(end - from);
      bytes.copyWithin(size, start, end);
      size += end - start;
      this.#delivered += end - start;
      this.#inLine = lineFeed < 0;
      from = end;
    }
    this.#held = bytes.slice(from);
    return bytes.subarray(0, size);
  }

  /** How many of the next bytes have been given out before. */
  #repeated(length: number): number {
    if (this.#seeking) return length;
    const count = Math.min(length, this.#toSkip);
    this.#toSkip -= count;
    return count;
  }

  #meet(bytes: Uint8Array, start: number, length: number): void {
    const anchor = this.#anchor;
    let same = 0;
    while (same < length && bytes[start + same] === anchor[same]) same++;
    if (same === length) this.#seeking = false;
    if (same === length || bytes[start + same] < anchor[same]) return;
    if (this.#seeking && !this.#anchorStartsTail) this.lostAnchor = true;
    if (this.#anchorLength > 0) this.#anchorStartsTail = false;
    for (; same < length; same++) anchor[same] = bytes[start + same];
    this.#anchorLength = length;
    this.#seeking = false;
    this.#delivered = this.#toSkip = 0;
  }
}

/**
 * The length of a line's timestamp and space; undefined if the bytes end too soon to tell. It is 0
 * for the kubelet's own remarks, and for the rest of a long line that began before `sinceTime`.
 */
function prefixLength(bytes: Uint8Array, start: number): number | undefined {
  const limit = Math.min(bytes.length, start + MAX_PREFIX);
  let end = start;
  // Every character of a timestamp lies between "+" and "Z".
  while (end < limit && bytes[end] >= 0x2b && bytes[end] <= 0x5a) end++;
  if (end === bytes.length) return undefined;
  const stamped = bytes[end] === SPACE && end - start >= MIN_STAMP && bytes[start + 4] === 0x2d &&
    bytes[start + 10] === 0x54 && bytes[start + 13] === 0x3a;
  return stamped ? end - start + 1 : 0;
}
