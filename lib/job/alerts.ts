import { DNS_LABEL, type NameRule } from "../pod/names.ts";

export const ALERT_EVENTS = ["failure", "missed", "stuck", "recovery"] as const;

export const DESTINATION_NAME: NameRule = {
  pattern: DNS_LABEL.pattern,
  message: "must be the name of a destination in the monitor's config, such as data-oncall, " +
    "and never a URL: use at most 63 lower-case letters, digits and -",
};

/** The setting `alerts` as JSON, on a driver pod and so in the template of a Job or a CronJob. */
export const ALERTS_ANNOTATION = "spark-on-k8s.io/alerts";

/** The setting `alerts` of a run, as a monitor reads it. */
export interface AlertWishes {
  /** The events to tell of. Without this list, only failures are told. */
  on?: ("failure" | "missed" | "stuck" | "recovery")[];
  /** A run that takes more seconds than this is told of. */
  slower_than?: number;
  /** The name of a destination. */
  to?: string;
}
