const encoder = new TextEncoder();

export function byteLength(text: string): number {
  return encoder.encode(text).length;
}

/** Whether its UTF-8 has more bytes than the limit. Short texts are not encoded to find out. */
export function isLargerThan(text: string, limit: number): boolean {
  return text.length * 3 > limit && byteLength(text) > limit;
}

// deno-lint-ignore no-control-regex
const CONTROL = /[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** One line that a terminal or a CI log shows and never acts on. */
export function printable(text: string): string {
  return text.replace(
    CONTROL,
    (control) =>
      control === "\n" ? "\\n" : `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The items of a comma-separated list. */
export function splitList(text: string): string[] {
  return text.split(",").map((item) => item.trim()).filter(Boolean);
}

/** Keeps a function's recent answers, since every profile of a job asks the same questions. */
export function remember<Answer>(compute: (text: string) => Answer): (text: string) => Answer {
  const answers = new Map<string, Answer>();
  return (text) => {
    // A long text, such as a piece of a log, seldom comes twice, and would fill the memory.
    if (text.length > 10_000) return compute(text);
    let answer = answers.get(text);
    if (answer !== undefined || answers.has(text)) return answer as Answer;
    if (answers.size === 1000) answers.clear();
    answers.set(text, answer = compute(text));
    return answer;
  };
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 3)}...` : text;
}

/** The text as one word of a command line that someone will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
