// What alerts say. They reach people through no front end, so this file may name commands.
import type { Having } from "../../pod/types.ts";
import { hideEmbeddedSecrets, isCredential } from "../../secrets/text.ts";
import { printable, shellWord } from "../../support/text.ts";
import type { Alert, AlertEvent } from "./types.ts";

export interface Passage {
  event: AlertEvent;
  title: string;
  lines: string[];
}

const TITLES: Record<AlertEvent, [one: string, several: string]> = {
  failure: ["a run failed", "N runs failed"],
  unknown: ["a run vanished", "N runs vanished"],
  missed: ["a scheduled run was missed", "N scheduled runs were missed"],
  stuck: ["a run is stuck", "N runs are stuck"],
  slow: ["a run is slow", "N runs are slow"],
  recovery: ["recovered", "recovered N times"],
  test: ["a test alert", "N test alerts"],
};

/** Six full passages stay within Teams' 28 KB and Slack's 3,000 characters for a line. */
const LINE_BYTES = 500;

export type AlertFacts = Having<
  Partial<Omit<Alert, "id" | "event" | "command">>,
  "namespace" | "job" | "message"
>;

/** `about` tells it from other alerts of its event. Its text becomes one line without credentials. */
export function newAlert(event: AlertEvent, about: string, facts: AlertFacts): Alert {
  const { namespace, job, app_id = null, params = {}, cause = null, message, fix } = facts;
  const clean = (text: string): string => printable(hideEmbeddedSecrets(text));
  const shown = Object.entries(params).filter(([name, value]) => !isCredential(name, value));
  return {
    id: `${event}:${about}`,
    event,
    time: facts.time ?? new Date().toISOString().replace(/\.\d+/, ""),
    namespace,
    job,
    app_id,
    params: Object.fromEntries(shown.map(([name, value]) => [clean(name), clean(value)])),
    cause,
    message: clean(message),
    fix: fix ? clean(fix) : null,
    command: `spark-on-k8s ${commandFor(event, job, app_id)} ${flagsFor(namespace)}`,
    unknown_destination: null,
  };
}

function commandFor(event: AlertEvent, job: string, appId: string | null): string {
  if (event === "test") return "monitor status";
  if (!appId) return "job list --check";
  return event === "recovery" ? `job history ${job}` : `app diagnose ${appId}`;
}

/** Commands must name the `folder` of a monitor that is not installed. */
function flagsFor(namespace: string, folder?: string): string {
  const history = folder === undefined ? "" : ` --history ${shellWord(printable(folder))}`;
  return `-n ${namespace}${history}`;
}

/** The same alert from a monitor that is not installed. */
export function namingFolder(alert: Alert, folder: string): Alert {
  const { event, namespace, job, app_id, fix } = alert;
  return {
    ...alert,
    fix: event === "missed" ? fixForMissed(job, namespace, folder) : fix,
    command: `spark-on-k8s ${commandFor(event, job, app_id)} ${flagsFor(namespace, folder)}`,
  };
}

export function fixForMissed(job: string, namespace: string, folder?: string): string {
  return "The events of its CronJob may say why. To make up for it: " +
    `spark-on-k8s job run ${job} --missed ${flagsFor(namespace, folder)}`;
}

export function titleOf({ namespace, job, event }: Alert, count: number): string {
  return `${namespace}/${job}: ${TITLES[event][count === 1 ? 0 : 1].replace("N", String(count))}`;
}

export function paramsOf({ params }: Alert): string {
  return Object.entries(params).map(([name, value]) => `${name}=${value}`).join(", ");
}

export function unknownDestinationOf({ unknown_destination: name }: Alert): string | undefined {
  return name ? `This was meant for ${name}, which the monitor's config does not have` : undefined;
}

/** Takes alerts with the same job, event and cause, oldest first. The latest speaks for all. */
export function passageOf(alerts: readonly Alert[], folder?: string): Passage {
  const latest = alerts[alerts.length - 1];
  const { namespace, job, event, message, fix, command } = latest;
  const params = [...new Set(alerts.map(paramsOf))].filter(Boolean).join("; ");
  const isSeveral = alerts.length > 1;
  const lines = [
    isSeveral ? `The latest: ${message}` : message,
    fix && `Fix: ${fix}`,
    params && `Params: ${params}`,
    command && `To look further: ${command}`,
    isSeveral && `To see all: spark-on-k8s job history ${job} ${flagsFor(namespace, folder)}`,
    unknownDestinationOf(latest),
  ];
  const title = titleOf(latest, alerts.length);
  return { event, title, lines: lines.flatMap((line) => line ? clip(line) : []) };
}

function clip(line: string): string {
  const { read } = new TextEncoder().encodeInto(line, new Uint8Array(LINE_BYTES));
  return read < line.length ? `${line.slice(0, read)}…` : line;
}
