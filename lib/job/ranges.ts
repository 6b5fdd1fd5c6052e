import { getOwn } from "../support/data.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import { COMMA_IN_PASSWORD } from "../secrets/shapes.ts";

const MAX_VALUES = 10_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;

interface Scale {
  pattern: RegExp;
  /** NaN for text that only looks right. */
  read(text: string): number;
  write(step: number): string;
  example: string;
}

const SCALES: Record<string, Scale> = {
  integer: { pattern: /^-?\d{1,15}$/, read: Number, write: String, example: "1..12" },
  date: {
    pattern: /^\d{4}-\d\d-\d\d$/,
    read: (text) => Date.parse(text) / DAY_MS,
    write: (day) => new Date(day * DAY_MS).toISOString().slice(0, 10),
    example: "2027-01-01..2027-01-31",
  },
  // Only UTC, because no offset says where the clocks change between the two ends.
  timestamp: {
    pattern: /^\d{4}-\d\d-\d\dT\d\d:00:00Z$/,
    read: (text) => Date.parse(text) / HOUR_MS,
    write: (hour) => new Date(hour * HOUR_MS).toISOString().replace(".000", ""),
    example: "2027-01-01T00:00:00Z..2027-01-01T23:00:00Z",
  },
};

/**
 * The values that a list such as `eu,us` or `2027-01-01..2027-01-31` stands for, each once. A range
 * includes both ends, and only integers, dates and whole hours have ranges.
 */
export function expandValues(
  given: string | readonly (string | number)[],
  type: string,
  refuse: (message: string) => never,
): string[] {
  if (typeof given === "string" && COMMA_IN_PASSWORD.test(given)) {
    refuse("has a comma in a URL's password, where it would end the value; write it as %2C");
  }
  const items = typeof given === "string"
    ? given.split(",").map((item) => item.trim())
    : given.map(String);
  const scale = getOwn(SCALES, type) as Scale | undefined;
  const values = new Set<string>();
  for (const item of items) {
    const ends = item.split("..").map((end) => end.trim());
    if (item === "") refuse("has an empty value");
    if (ends.length === 1 || typeof given !== "string") values.add(item);
    else if (!scale) {
      refuse("has a range, which only a param of type date, timestamp or integer can have");
    } else {
      const [first, last] = ends.map((end) => scale.pattern.test(end) ? scale.read(end) : NaN);
      if (
        ends.length > 2 ||
        [first, last].some((step, index) => Number.isNaN(step) || scale.write(step) !== ends[index])
      ) {
        refuse(
          `${
            JSON.stringify(hideEmbeddedSecrets(item))
          } is not a range of ${type}s, such as ${scale.example}`,
        );
      }
      if (last < first) refuse(`the range ${item} is reversed; write ${ends[1]}..${ends[0]}`);
      for (let step = first; step <= last && values.size <= MAX_VALUES; step++) {
        values.add(scale.write(step));
      }
    }
    if (values.size > MAX_VALUES) refuse("has more than the limit of 10,000 values");
  }
  return values.size > 0 ? [...values] : refuse("has no value");
}
