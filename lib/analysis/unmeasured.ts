// What a log or a recording lacks for advice on memory, and which setting would record it.
import { METRICS_KEYS } from "../spark/keys.ts";
import { type Application, DRIVER, executorsOf } from "./log/application.ts";
import { most } from "./numbers.ts";
import { timeInTasks } from "./occupancy.ts";
import type { ObservedRun } from "./run.ts";

const { polling: POLLING, stages: STAGE_METRICS, processTree: PROCESS_TREE } = METRICS_KEYS;
/** Unless it polls, Spark samples memory every 10 s. This much work gives it 30 samples. */
const ENOUGH_UNPOLLED_MS = 300_000;

function isPolled(app: Application, source: ObservedRun["source"]): boolean {
  return source === "recording" || parseFloat(app.conf.get(POLLING) ?? "") > 0;
}

/** Whether the heap that ran the tasks was sampled often enough to show what they need. */
export function hasSampledTasks({ app, source }: ObservedRun): boolean {
  return app !== undefined && most(executorsOf(app), ({ samples }) => samples) >= 2 &&
    (isPolled(app, source) || timeInTasks(app) >= ENOUGH_UNPOLLED_MS);
}

/** A sentence for each kind of memory that is missing. */
export function notesOnUnmeasured(run: ObservedRun): string[] {
  const { app, source, local } = run;
  if (!app) return [];
  if (parseInt(app.version ?? "") < 3) {
    return [`Spark ${app.version} measures no memory. To have it measured, use Spark 3 or later.`];
  }
  const isOn = (key: string): boolean =>
    source === "recording" || app.conf.get(key)?.toLowerCase() === "true";
  const sampled = [...app.processes.values()].flatMap(({ peaks }) => peaks ?? []);
  const notes: string[] = [];
  if (!hasSampledTasks(run)) {
    notes.push(
      isPolled(app, source)
        ? "The heap was not measured while tasks ran, because too little work was done."
        : `The heap was sampled too seldom while tasks ran. Set ${POLLING} to 500ms.`,
    );
  }
  if (!local && !app.processes.get(DRIVER)?.peaks) {
    notes.push(
      isOn(STAGE_METRICS)
        ? "The driver's memory was not measured, because no stage lasted until its next sample."
        : `The driver's memory was not logged. Set ${STAGE_METRICS} to true.`,
    );
  }
  if (!isOn(PROCESS_TREE)) {
    notes.push(`Memory outside the heap was not measured. Set ${PROCESS_TREE} to true.`);
  } else if (sampled.length > 0 && sampled.every(({ jvmRss }) => jvmRss <= 0)) {
    notes.push(
      "Memory outside the heap was not measured. Spark needs getconf in the image for it.",
    );
  }
  if (notes.length > 0 && source === "event_log") {
    notes.push("With record_metrics: true, a run needs no conf keys and no event log for this.");
  }
  return notes;
}
