// A param with `from_schedule` takes its value from the time that a run was due at. The program
// `fill-params.sh` repeats this arithmetic in the pod, and a test checks that the two agree.
import * as v from "valibot";
import { timeZoneProblem, writeTime, zoned } from "../pod/cron.ts";
import { isPlanned } from "../spark/keys.ts";
import { mapValues, parseJson, type Path } from "../support/data.ts";
import { DEFAULT_TIME_ZONE } from "./settings.ts";

/** A distance in time. Months and days are the calendar's, and hours are 3,600 seconds. */
const OFFSET = v.object({ months: v.number(), days: v.number(), hours: v.number() });
type Offset = v.InferOutput<typeof OFFSET>;

const SCHEDULED_PARAM = v.object({ type: v.picklist(["date", "timestamp"]), ...OFFSET.entries });
type ScheduledParam = v.InferOutput<typeof SCHEDULED_PARAM>;

const SCHEDULED_PARAMS = v.object({
  time_zone: v.string(),
  params: v.record(v.string(), SCHEDULED_PARAM),
});
/** All that it takes to work out the values for any due time. */
export type ScheduledParams = v.InferOutput<typeof SCHEDULED_PARAMS>;

/** Holds `ScheduledParams` as JSON, on the pod template of a deployed job. */
export const SCHEDULED_PARAMS_ANNOTATION = "spark-on-k8s.io/scheduled-params";

/** A driver can work out its params for due times from this year on. */
export const FIRST_YEAR = 2000;

/** Stands for a param's value until the driver's pod starts. */
export function markerOf(name: string): string {
  return `{{schedule.${name}}}`;
}

/** Reads an offset such as `-1d`, `-1mo`, `+6h`, `-1d6h` or `0`. The sign covers every part. */
export function parseOffset(text: string): Offset | undefined {
  const parts = /^([-+]?)(?:0|(?=\d)(?:(\d{1,2})mo)?(?:(\d{1,3})d)?(?:(\d{1,4})h)?)$/.exec(text);
  if (!parts) return undefined;
  const [months, days, hours] = parts.slice(2).map((count) => Number(parts[1] + (count ?? 0)) || 0);
  return { months, days, hours };
}

/** As much of a job as says what its schedule gives. */
interface ScheduledJob {
  params: Readonly<Record<string, { type: string; value: string; from_schedule?: string }>>;
  settings: { schedule?: { time_zone?: string } };
}

/** The params that have a marker in place of a value, if there are any. */
export function scheduledParamsOf({ params, settings }: ScheduledJob): ScheduledParams | undefined {
  const open = Object.entries(params).flatMap(([name, { type, value, from_schedule = "" }]) => {
    const offset = value === markerOf(name) && parseOffset(from_schedule);
    if (!offset) return [];
    const param: ScheduledParam = { type: type === "date" ? type : "timestamp", ...offset };
    return [[name, param] as const];
  });
  const time_zone = settings.schedule?.time_zone ?? DEFAULT_TIME_ZONE;
  if (open.length === 0 || timeZoneProblem(time_zone)) return undefined;
  return { time_zone, params: Object.fromEntries(open) };
}

/** Whether only the driver's process reads the text at a path, so that a marker can stand in it. */
export function isReadByDriver(path: Path): boolean {
  if (path[0] === "spark_conf") return !isPlanned(String(path[1]));
  return /^(?:app_arguments\.|env\.|driver_pod_template\.spec\.containers\.\d+\.env\.\d+\.value$)/
    .test(path.join("."));
}

export function readScheduledParams(json: string | undefined): ScheduledParams | undefined {
  const read = json === undefined ? undefined : v.safeParse(SCHEDULED_PARAMS, parseJson(json));
  return read?.success && !timeZoneProblem(read.output.time_zone) ? read.output : undefined;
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
