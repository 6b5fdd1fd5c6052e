// The params of a scheduled job. Its objects hold a marker for each param that the schedule gives,
// and a script replaces the markers as the driver starts.
import type { Job } from "../../../job/job.ts";
import { PARAMS_ANNOTATION } from "../../../job/run-identity.ts";
import {
  FIRST_YEAR,
  markerOf,
  SCHEDULED_PARAMS_ANNOTATION,
  type ScheduledParams,
  scheduledParamsOf,
} from "../../../job/scheduled-params.ts";
import { zoned } from "../../../pod/cron.ts";
import type { PlannedPod, PodWithSpec } from "../../../pod/types.ts";
import { SQL_PARAM_PREFIX, SQL_STATEMENTS } from "../../../programs/contract.ts";
import { FILL_PARAMS_SH } from "../../../programs/embedded.ts";
import { shownParams } from "../../../secrets/params.ts";
import { isEmpty } from "../../../support/data.ts";
import { Problems } from "../../../support/problems.ts";
import type { BuildContext } from "../context.ts";

/** The script knows a zone's offsets for these years. They cover every offset from `FIRST_YEAR` on. */
const [FROM_YEAR, UNTIL_YEAR] = [FIRST_YEAR - 15, 2100];
const offsetsByZone = new Map<string, string[]>();

/** The shell that fills in the values. It carries its own zone data, which an image may lack. */
export function fillScript({ time_zone, params }: ScheduledParams): string {
  const entries = Object.entries(params)
    .map(([name, { type, months, days, hours }]) => [name, type, months, days, hours].join(" "));
  const offsets = offsetsByZone.get(time_zone) ?? offsetsOf(time_zone);
  offsetsByZone.set(time_zone, offsets);
  const array = (items: string[]): string => `(${items.map((item) => `'${item}'`).join(" ")})`;
  return `spark_params=${array(entries)}\nspark_zone=${array(offsets)}\n${FILL_PARAMS_SH}\n`;
}

function offsetsOf(zone: string): string[] {
  const offsets: string[] = [];
  let time: Temporal.ZonedDateTime | null = zoned(Date.UTC(FROM_YEAR, 0), zone);
  for (; time && time.year < UNTIL_YEAR; time = time.getTimeZoneTransition("next")) {
    offsets.push(`${time.epochMilliseconds / 1000} ${time.offsetNanoseconds / 1e9}`);
  }
  return offsets;
}

/** Passes the values of SQL markers as variables, and refuses a marker that the script cannot reach. */
export function addScheduledParams(
  { job, problems, secretData }: BuildContext,
  { metadata, spec }: PlannedPod,
  executorPod: PodWithSpec | undefined,
): void {
  const scheduled = scheduledParamsOf(job);
  if (!scheduled) return;
  const [driver, ...sidecars] = spec.containers;
  const env = driver.env ??= [];
  const outOfReach = JSON.stringify([
    metadata,
    { ...spec, containers: sidecars },
    env.filter(({ name }) => !/^[a-z_]\w*$/i.test(name)),
    executorPod,
    [...secretData].filter(([key]) => key !== SQL_STATEMENTS),
  ]);
  for (const name of Object.keys(scheduled.params)) {
    const marker = markerOf(name);
    if (job.settings.sql_params?.[name]) env.push({ name: SQL_PARAM_PREFIX + name, value: marker });
    if (!outOfReach.includes(marker)) continue;
    problems.add({
      ...job.place([name, "from_schedule"], "params"),
      message: "is filled in only as the driver starts, so it cannot be part of a credential, " +
        "of another container, of an executor's value with a $(REFERENCE), or of a variable " +
        "whose name a shell cannot hold",
    });
  }
}

/** What tells the values of each of a scheduled job's runs, long after a deploy. */
export function paramAnnotations(context: BuildContext): Record<string, string> {
  const scheduled = scheduledParamsOf(context.job);
  const fixed = Object.fromEntries(
    Object.entries(shownParams(context.job, context)).filter(([name]) => !scheduled?.params[name]),
  );
  return {
    ...!isEmpty(fixed) && { [PARAMS_ANNOTATION]: JSON.stringify(fixed) },
    ...scheduled && { [SCHEDULED_PARAMS_ANNOTATION]: JSON.stringify(scheduled) },
  };
}

/** Every run of the schedule would get the one value that was given for a submit. */
export function refuseFixedTimes(job: Job): void {
  const problems = new Problems((path) => job.place(path, "params"));
  for (const [name, { value, from_schedule }] of Object.entries(job.params)) {
    if (!job.settings.schedule || from_schedule === undefined || value === markerOf(name)) continue;
    problems.error([name], "comes from the schedule, so a deployed job takes no value for it");
  }
  problems.throwIfFailed();
}
