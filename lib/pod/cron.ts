// A CronJob's schedule, read as Kubernetes reads it. Other crons differ: here Sunday is never 7,
// and a day field with a step counts as restricted.
import { parseWithUnit } from "../support/units.ts";

interface Field {
  title: string;
  min: number;
  max: number;
  names?: string[];
}

const FIELDS: readonly Field[] = [
  { title: "minute", min: 0, max: 59 },
  { title: "hour", min: 0, max: 23 },
  { title: "day of the month", min: 1, max: 31 },
  {
    title: "month",
    min: 1,
    max: 12,
    names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" "),
  },
  { title: "day of the week", min: 0, max: 6, names: "sun mon tue wed thu fri sat".split(" ") },
];

const WORDS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** The text and the values of each field, in order. */
export interface Calendar {
  parts: string[];
  fields: number[][];
  eitherDay: boolean;
}

/** `every` is in seconds. */
type Cron = Calendar | { every: number };

export function parseCron(text: string): Cron | { problem: string } {
  if (text.includes("TZ=")) return { problem: "must not name a zone; set time_zone" };
  if (text.startsWith("@every ")) {
    const every = text.includes("d") || text.includes("min")
      ? undefined
      : parseWithUnit(text.slice("@every ".length), "seconds");
    return every !== undefined && every >= 60
      ? { every: Math.floor(every) }
      : { problem: "@every takes a minute or more, in h, m and s, such as 1h30m" };
  }
  if (text.startsWith("@") && !WORDS.has(text)) {
    return { problem: `must be one of ${[...WORDS.keys()].join(", ")} or @every` };
  }
  const parts = (WORDS.get(text) ?? text).match(/\S+/g) ?? [];
  if (parts.length !== FIELDS.length) {
    const titles = FIELDS.map(({ title }) => title).join(", ");
    return { problem: `needs 5 fields and has ${parts.length}; they are ${titles}` };
  }
  const fields = parts.map((part, index) => parseField(part, FIELDS[index]));
  const wrong = FIELDS.find((_, index) => fields[index].length === 0);
  if (wrong) {
    const { title, min, max, names } = wrong;
    const values = `${min} to ${max}${names ? ` or ${names[0]} to ${names.at(-1)}` : ""}`;
    return { problem: `its ${title} takes *, ${values}, lists, rising ranges and /STEP` };
  }
  const eitherDay = ![parts[2], parts[4]].some((part) => /(?:^|,)[*?](?:\/0*1)?(?:,|$)/.test(part));
  const comes = fields[3].some((month) => fields[2][0] <= DAYS_IN_MONTH[month - 1]);
  return eitherDay || comes
    ? { parts, fields, eitherDay }
    : { problem: "names a day that never comes" };
}

/** The values that a field allows, or none if the field is invalid. */
function parseField(text: string, { min, max, names = [] }: Field): number[] {
  const valueOf = (word: string): number => {
    const index = names.indexOf(word.toLowerCase());
    return index >= 0 ? index + min : /^\d+$/.test(word) ? Number(word) : NaN;
  };
  const values = new Set<number>();
  for (const range of text.split(",").filter(Boolean)) {
    const [match, from, to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range) ?? [];
    const first = from ? valueOf(from) : min;
    const last = to ? valueOf(to) : from && !step ? first : max;
    const stride = Number(step ?? 1);
    if (!(match && min <= first && first <= last && last <= max && stride > 0)) return [];
    for (let value = first; value <= last; value += stride) values.add(value);
  }
  return [...values].sort((left, right) => left - right);
}

/** Kubernetes takes only a name of the time zone database, in its exact case. */
export function timeZoneProblem(name: string): string | undefined {
  let known: string | undefined;
  try {
    known = /^[a-z][\w/+-]*$/i.test(name) ? Temporal.Now.zonedDateTimeISO(name).timeZoneId : "";
  } catch { /* The name is not a time zone. */ }
  if (known === name) return undefined;
  return known ? `must be written ${known}` : "must be a time zone such as Europe/Paris or Etc/UTC";
}

/**
 * The times after a moment, each with the zone's offset. When the clocks change, a time that is
 * skipped does not fire, and one that repeats fires twice.
 */
export function nextTimes(cron: Cron, zone: string, afterMs: number, count: number): string[] {
  const after = zoned(afterMs, zone);
  const times: number[] = [];
  if ("every" in cron) {
    while (times.length < count) times.push((times.at(-1) ?? afterMs) + cron.every * 1000);
  } else {
    let date = after.toPlainDate();
    // A time that every year's clock change skips would otherwise be sought forever.
    for (; times.length < count && date.year < after.year + 20; date = date.add({ days: 1 })) {
      times.push(...timesOn(cron, zone, date).filter((time) => time > afterMs));
    }
  }
  return times.slice(0, count).map((time) => writeTime(zoned(time, zone)));
}

/** The latest `limit` times after one moment and up to another, in milliseconds, oldest first. */
export function timesBetween(
  cron: Calendar,
  zone: string,
  afterMs: number,
  untilMs: number,
  limit: number,
): number[] {
  const first = zoned(afterMs, zone).toPlainDate();
  const times: number[] = [];
  let date = zoned(untilMs, zone).toPlainDate();
  while (times.length < limit && Temporal.PlainDate.compare(date, first) >= 0) {
    times.unshift(...timesOn(cron, zone, date).filter((time) => afterMs < time && time <= untilMs));
    date = date.subtract({ days: 1 });
  }
  return times.slice(-limit);
}

/** The times of one day, in milliseconds, in order. */
export function timesOn(cron: Calendar, zone: string, date: Temporal.PlainDate): number[] {
  const [start, before, after] = [0, -1, 1].map((days) => date.add({ days }).toZonedDateTime(zone));
  if (start.hoursInDay !== 24 || before.hoursInDay !== 24) {
    const from = before.subtract({ days: 1 }).startOfDay();
    return stepThrough(cron, from, after).filter((ms) => ms >= start.epochMilliseconds);
  }
  const [minutes, hours] = cron.fields;
  return (isDueOn(cron, date) ? hours : []).flatMap((hour) =>
    minutes.map((minute) => start.epochMilliseconds + (hour * 60 + minute) * 60_000)
  );
}

/**
 * Seeks times as Kubernetes does: by days, then by hours, then by minutes. Where the clocks skip
 * midnight or change by half an hour, that steps over some times and adds others.
 */
function stepThrough(
  cron: Calendar,
  from: Temporal.ZonedDateTime,
  until: Temporal.ZonedDateTime,
): number[] {
  const [minutes, hours] = cron.fields;
  const times: number[] = [];
  let seeks: "day" | "hour" | "minute" = "day";
  for (let time = from; time.epochMilliseconds < until.epochMilliseconds;) {
    if (seeks === "day" && !isDueOn(cron, time.toPlainDate())) time = nextDay(time);
    else if (seeks !== "minute" && !hours.includes(time.hour)) {
      time = time.add({ hours: 1 });
      seeks = time.hour === 0 ? "day" : "hour";
    } else {
      const isDue = minutes.includes(time.minute);
      if (isDue) times.push(time.epochMilliseconds);
      time = time.add({ minutes: 1 });
      seeks = isDue || time.minute === 0 ? "day" : "minute";
    }
  }
  return times;
}

/** Go reads a skipped midnight with either offset, and the search then goes to the nearest hour 0. */
function nextDay(time: Temporal.ZonedDateTime): Temporal.ZonedDateTime {
  const offsetAt = (ms: number): number => zoned(ms, time.timeZoneId).offsetNanoseconds / 1e6;
  const clock = time.epochMilliseconds + offsetAt(time.epochMilliseconds) + 86_400_000;
  const next = zoned(clock - offsetAt(clock - offsetAt(clock)), time.timeZoneId);
  return next.add({ hours: next.hour > 12 ? 24 - next.hour : -next.hour });
}

export function zoned(ms: number, zone: string): Temporal.ZonedDateTime {
  return Temporal.Instant.fromEpochMilliseconds(ms).toZonedDateTimeISO(zone);
}

/** Such as `2027-01-31T04:30:00+01:00`. */
export function writeTime(time: Temporal.ZonedDateTime): string {
  return time.toString({ timeZoneName: "never", smallestUnit: "second" });
}

export function isDueOn({ fields, eitherDay }: Calendar, date: Temporal.PlainDate): boolean {
  const [, , days, months, weekdays] = fields;
  const [day, weekday] = [days.includes(date.day), weekdays.includes(date.dayOfWeek % 7)];
  return months.includes(date.month) && (eitherDay ? day || weekday : day && weekday);
}

/** When the clocks show this time: never if they skip it, and twice if they repeat it. */
export function momentsOf(local: Temporal.PlainDateTime, zone: string): Temporal.ZonedDateTime[] {
  const [earlier, later] = (["earlier", "later"] as const)
    .map((disambiguation) => local.toZonedDateTime(zone, { disambiguation }));
  if (earlier.equals(later)) return [earlier];
  return earlier.toPlainDateTime().equals(local) ? [earlier, later] : [];
}
