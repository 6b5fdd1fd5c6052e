// Reads the time that a person gives for a run of a scheduled job.
import { FIRST_YEAR, inZone } from "../job/scheduled-params.ts";
import { zoneOf } from "../model/schedule/schedule-record.ts";
import { momentsOf, parseCron, timesOn, writeTime } from "../pod/cron.ts";
import type { LiveCronJob } from "../pod/types.ts";
import { SparkOnK8SError } from "../support/errors.ts";

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+]\d\d:?\d\d)?)?$/;

/** A day stands for the one time that the schedule has on it. The result is in milliseconds. */
export function readRunTime(text: string, cronJob: LiveCronJob): number {
  const zone = zoneOf(cronJob);
  const refuse = (why: string): never => {
    throw new SparkOnK8SError("operation_error", `Cannot run for ${JSON.stringify(text)}: ${why}`);
  };
  const [, day, clock, offset] = TIME.exec(text) ?? [];
  let moments: number[];
  try {
    const local = Temporal.PlainDateTime.from(`${day}T${clock ?? "00:00"}`);
    const cron = parseCron(cronJob.spec.schedule);
    if (offset) moments = [Temporal.Instant.from(`${local}${offset}`).epochMilliseconds];
    else if (clock) moments = momentsOf(local, zone).map((time) => time.epochMilliseconds);
    else moments = "fields" in cron ? timesOn(cron, zone, local.toPlainDate()) : [];
  } catch {
    return refuse("expected a time such as 2027-01-31T04:30, or a day such as 2027-01-31");
  }
  if (moments.length === 0) {
    refuse(
      clock
        ? `the clocks of ${zone} skip that time`
        : `the schedule names no time on that day; give one, such as ${day}T04:30`,
    );
  }
  const [first, second] = moments.slice(0, 2).map((ms) => inZone(ms, zone));
  if (second) {
    refuse(
      `that stands for ${moments.length} times; ` +
        `give one, such as ${writeTime(first)} or ${writeTime(second)}`,
    );
  }
  if (first.year < FIRST_YEAR) refuse(`that is before the year ${FIRST_YEAR}`);
  // Kubernetes would run such a time again when it comes.
  if (first.epochMilliseconds > Date.now()) refuse(`${writeTime(first)} has not come yet`);
  return first.epochMilliseconds;
}
