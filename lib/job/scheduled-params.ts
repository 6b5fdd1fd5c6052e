// A param with `from_schedule` takes its value from the time that a run was due at. The program
// `fill-params.sh` repeats this arithmetic in the pod, and a test checks that the two agree.
import * as v from "valibot";
import { writeTime, zoned } from "../pod/cron.ts";
import { mapValues, parseJson } from "../support/data.ts";

/** A distance in time. Months and days are the calendar's, and hours are 3,600 seconds. */
const OFFSET = v.object({ months: v.number(), days: v.number(), hours: v.number() });
export type Offset = v.InferOutput<typeof OFFSET>;

const SCHEDULED_PARAM = v.object({ type: v.picklist(["date", "timestamp"]), ...OFFSET.entries });
export type ScheduledParam = v.InferOutput<typeof SCHEDULED_PARAM>;

const SCHEDULED_PARAMS = v.object({
  time_zone: v.string(),
  params: v.record(v.string(), SCHEDULED_PARAM),
});
/** All that it takes to work out the values for any due time. */
export type ScheduledParams = v.InferOutput<typeof SCHEDULED_PARAMS>;

/** Holds `ScheduledParams` as JSON, on the pod template of a deployed job. */
export const SCHEDULED_PARAMS_ANNOTATION = "spark-on-k8s.io/scheduled-params";

/** Stands for a param's value until the driver's pod starts. */
export function markerOf(name: string): string {
  return `{{schedule.${name}}}`;
}

/** Reads an offset such as `-1d`, `-1mo`, `+6h`, `-1d6h` or `0`. The sign covers every part. */
export function parseOffset(text: string): Offset | undefined {
  const parts = /^([-+]?)(?:0|(?=\d)(?:(\d{1,3})mo)?(?:(\d{1,4})d)?(?:(\d{1,5})h)?)$/.exec(text);
  if (!parts) return undefined;
  const [months, days, hours] = parts.slice(2).map((count) => Number(parts[1] + (count ?? 0)) || 0);
  return { months, days, hours };
}

export function readScheduledParams(json: string | undefined): ScheduledParams | undefined {
  const read = json === undefined ? undefined : v.safeParse(SCHEDULED_PARAMS, parseJson(json));
  return read?.success ? read.output : undefined;
}

/** The values for a run that is due at this time. Kubernetes tells a pod only the minute. */
export function valuesAt(
  { time_zone, params }: ScheduledParams,
  dueMs: number,
): Record<string, string> {
  const due = inZone(dueMs, time_zone);
  return mapValues(params, ({ type, months, days, hours }) => {
    // A clock change that skips the end of a day must not move a date.
    if (type === "date" && hours === 0) return due.toPlainDate().add({ months, days }).toString();
    const time = due.add({ months, days, hours });
    return type === "date" ? time.toPlainDate().toString() : writeTime(time);
  });
}

/** The minute that holds a moment, on the clocks of a zone. */
export function inZone(ms: number, zone: string): Temporal.ZonedDateTime {
  return zoned(ms - ms % 60_000, zone);
}
