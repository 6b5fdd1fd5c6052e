// Kubernetes follows the wall clock: it skips a time that does not exist, and fires twice at one that
// repeats. No field of a CronJob changes that, so a schedule must stay clear of such times.
import { type Calendar, isDueOn, parseCron } from "./cron.ts";

/** A schedule that would not fire exactly once for each of its times. */
interface ClockHazard {
  /** What would happen, as a sentence without its full stop. */
  problem: string;
  /** The nearest schedule that is safe, if the zone has one for these days. */
  safe?: string;
}

/** The minutes of a day from `start` up to `end` are skipped, or else repeated. */
interface ClockChange {
  date: Temporal.PlainDate;
  start: number;
  end: number;
  skips: boolean;
  isEastOfUtc: boolean;
}

/** After this many years, dates fall on the same days of the week again. */
const CALENDAR_YEARS = 28;
const changesByZone = new Map<string, ClockChange[]>();

/** Hours that are written with `*` or cover the day are an interval, which a change does not harm. */
export function clockHazard(text: string, zone: string): ClockHazard | undefined {
  const cron = parseCron(text);
  if (!("fields" in cron) || /^[*?]/.test(cron.parts[1]) || cron.fields[1].length === 24) {
    return undefined;
  }
  const changes = changesByZone.get(zone) ?? clockChanges(zone);
  changesByZone.set(zone, changes);
  const lost = changes.find((change) => losesTheDay(cron, change));
  if (lost) {
    const problem = `Kubernetes can miss or add a run on these days when the clocks of ${zone} ` +
      `change, as on ${lost.date}`;
    return { problem };
  }
  const [minutes, hours] = cron.fields;
  const times = hours.flatMap((hour) => minutes.map((minute) => hour * 60 + minute));
  const onItsDays = changes.filter(({ date }) => isDueOn(cron, date));
  const changeAt = (time: number): ClockChange | undefined =>
    onItsDays.find(({ start, end }) => start <= time && time < end);
  const time = times.find(changeAt);
  const change = time !== undefined && changeAt(time);
  if (!change) return undefined;
  const clock = new Temporal.PlainTime(Math.floor(time / 60), time % 60).toString().slice(0, 5);
  const problem = change.skips
    ? `Kubernetes would skip the run on ${change.date}, when ${zone} has no ${clock}`
    : `Kubernetes would run the job twice on ${change.date}, when ${zone} has ${clock} twice`;
  const safe = safeTimes(cron, (each) => !changeAt(each));
  return { problem, safe: [...safe, ...cron.parts.slice(2)].join(" ") };
}

function clockChanges(zone: string): ClockChange[] {
  const now = Temporal.Instant.fromEpochMilliseconds(Date.now()).toZonedDateTimeISO(zone);
  const changes: ClockChange[] = [];
  let next = now.getTimeZoneTransition("next");
  while (next && next.year <= now.year + CALENDAR_YEARS) {
    const shift = next.offsetNanoseconds - next.subtract({ seconds: 1 }).offsetNanoseconds;
    const first = next.toPlainDateTime().subtract({ nanoseconds: Math.max(shift, 0) });
    const start = first.hour * 60 + first.minute;
    changes.push({
      date: first.toPlainDate(),
      start,
      end: start + Math.abs(shift) / 60e9,
      skips: shift > 0,
      isEastOfUtc: next.offsetNanoseconds - shift > 0,
    });
    next = next.getTimeZoneTransition("next");
  }
  return changes;
}

/** Kubernetes seeks the next time in whole hours, and notices a new day only by its hour 0. */
function losesTheDay(
  cron: Calendar,
  { date, start, end, skips, isEastOfUtc }: ClockChange,
): boolean {
  if (start % 60 !== 0 || end % 60 !== 0) return isDueOn(cron, date);
  if (!skips || start !== 0) return false;
  // It carries on from a due day into this one. East of UTC, it also steps over this one.
  return isDueOn(cron, date.subtract({ days: 1 }))
    ? !isDueOn(cron, date)
    : isEastOfUtc && isDueOn(cron, date);
}

/** The minute and hour fields. A single time moves by minutes, and one of several by hours. */
function safeTimes(
  { fields: [minutes, hours], parts }: Calendar,
  isSafe: (time: number) => boolean,
): string[] {
  if (minutes.length === 1 && hours.length === 1) {
    const time = nearest(hours[0] * 60 + minutes[0], 24 * 60, isSafe);
    return [String(time % 60), String(Math.floor(time / 60))];
  }
  const isSafeHour = (hour: number): boolean => minutes.every((each) => isSafe(hour * 60 + each));
  return [parts[0], [...new Set(hours.map((hour) => nearest(hour, 24, isSafeHour)))].join(",")];
}

/** The nearest safe number below `limit`. If two are equally near, the later one wins. */
function nearest(wanted: number, limit: number, isSafe: (value: number) => boolean): number {
  return Array.from({ length: limit }, (_, value) => value).filter(isSafe)
    .reduce((best, value) => Math.abs(value - wanted) <= Math.abs(best - wanted) ? value : best);
}
