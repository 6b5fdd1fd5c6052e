// Whether a job runs under a Kubernetes Job or CronJob.
import type { Settings } from "./job.ts";

type DeployedKind = "scheduled" | "always";

/** Kubernetes adds 11 characters to name each Job. */
export const MAX_CRON_JOB_NAME = 52;

/** The setting for which the driver runs under a Job, if any. */
export function controllerSetting(settings: Settings): string | undefined {
  if (settings.restart === "always") return "restart";
  return (["schedule", "retries", "ttl_after_finished"] as const)
    .find((name) => settings[name] !== undefined);
}

export function deployedKind({ restart, schedule }: Settings): DeployedKind | undefined {
  return restart === "always" ? "always" : schedule && "scheduled";
}
