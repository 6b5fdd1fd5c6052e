import { clockHazard } from "../../pod/clock-changes.ts";
import { timeZoneProblem } from "../../pod/cron.ts";
import type { Mapping } from "../../support/data.ts";
import { readApplication } from "./application.ts";
import type { Field, Handler } from "./field.ts";

/** Reads a ScheduledSparkApplication's `spec`. */
export function readSchedule(spec: Field): void {
  // The operator's defaults, which are not ours.
  const schedule: Mapping = { cron: "", concurrency: "allow", keep_succeeded: 1, keep_failed: 1 };
  spec.conversion.settings.schedule = schedule;
  const to = (name: string, read: (field: Field) => unknown): Handler => (field) => {
    schedule[name] = read(field);
    field.verdict.mapped(["schedule", name]);
  };
  spec.visit({
    timeZone: to("time_zone", (field) => field.text()),
    schedule: to("cron", (field) => readCron(field, schedule)),
    concurrencyPolicy: to("concurrency", (field) => field.text().toLowerCase() || "allow"),
    suspend: to("suspend", (field) => field.flag()),
    successfulRunHistoryLimit: to("keep_succeeded", (field) => field.count()),
    failedRunHistoryLimit: to("keep_failed", (field) => field.count()),
    template: readApplication,
  });
}

function readCron(field: Field, schedule: Mapping): string {
  const [, own, cron] = /^(?:(?:CRON_)?TZ=(\S+) +)?(.*)$/s.exec(field.text().trim())!;
  if (own && own !== (schedule.time_zone ?? own)) {
    field.conversion.verdictAt(["schedule", "time_zone"]).replaced("the zone in spec.schedule");
  }
  schedule.time_zone = own ?? schedule.time_zone;
  if (schedule.time_zone && schedule.time_zone !== "Local") {
    return clearOfClockChanges(field, cron, String(schedule.time_zone));
  }
  delete schedule.time_zone;
  if (!cron.startsWith("@every ")) {
    field.verdict.approximated(
      "Times are now in UTC. They were in the zone of the operator's pod, which is usually UTC too.",
      "Set schedule.time_zone.",
    );
  }
  return cron;
}

/** If no time is safe, the schedule stays as it is, and validation reports it. */
function clearOfClockChanges(field: Field, cron: string, zone: string): string {
  const hazard = timeZoneProblem(zone) ? undefined : clockHazard(cron, zone);
  if (!hazard?.safe) return cron;
  field.verdict.approximated(
    `${hazard.problem}. The schedule is now the nearest safe one, "${hazard.safe}".`,
    "Check that the new time suits the job, or use a time_zone without clock changes.",
  );
  return hazard.safe;
}
