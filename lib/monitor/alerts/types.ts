/** What kind of service a destination is. */
export type DestinationType = "slack" | "teams" | "alertmanager" | "webhook";

/** What an alert tells of. `unknown` is a run that vanished before anyone saw how it ended. */
export type AlertEvent = "failure" | "unknown" | "missed" | "stuck" | "slow" | "recovery" | "test";

/** One event, as a webhook receives it. It holds no credential and no exception's message. */
export interface Alert {
  /** The same if the alert is sent again. */
  id: string;
  /** What happened. */
  event: AlertEvent;
  /** When it happened. */
  time: string;
  /** The namespace of the job. */
  namespace: string;
  /** The job's name. */
  job: string;
  /** The run's ID, if the alert is about a run. */
  app_id: string | null;
  /** The run's params, except those that hold a credential. */
  params: Record<string, string>;
  /** The cause of a finding, such as `module_missing`. */
  cause: string | null;
  /** What was seen. */
  message: string;
  /** What to do about it. */
  fix: string | null;
  /** The command that says more. A test alert of a monitor that is not installed has none. */
  command: string | null;
  /** The destination that the job asked for, if the monitor's config has none of that name. */
  unknown_destination: string | null;
}

/** What became of a test alert. */
export interface AlertTest {
  /** The name of the destination. */
  destination: string;
  /** What kind of service it is. */
  type: DestinationType;
  /** Why it did not take the alert, or null if it did. */
  failure: string | null;
}

/** How a running monitor gets on with one destination. */
export interface DestinationState {
  /** Its name in the monitor's config. */
  name: string;
  /** What kind of service it is. */
  type: DestinationType;
  /** How many alerts it has not taken yet. */
  waiting: number;
  /** Why the last message did not arrive, or null if it did. */
  failure: string | null;
  /** How many messages it has taken since the monitor started. */
  sent: number;
  /** How many tries have failed since then. */
  failed: number;
}
