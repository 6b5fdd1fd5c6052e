// All that reports and tuning need. Load it with `await import()`, so that no other command does.
import { reportOn } from "../analysis/report.ts";
import { observe, type ObservedRun, type Shape } from "../analysis/run.ts";
import { sizeOf } from "../spark/run-size.ts";
import { shapeSeenIn, tune } from "../analysis/tune.ts";
import type { Prices, TunedSettings, Tuning, UsageReport } from "../analysis/types.ts";
import type { RunPlan } from "../plan/build.ts";
import { givenSizes } from "../plan/steps/conf/user-conf.ts";
import { ROLES } from "../pod/template.ts";
import { namesOfSize } from "../spark/given-sizes.ts";
import { memoryLimitsOf } from "../spark/memory-limits.ts";
import { DYNAMIC_ENABLED } from "../spark/keys.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { OptionError } from "./errors.ts";
import { type EventLogSource, readEventLog, type ReadLogOptions } from "./event-log.ts";
import { whyNotOfJob } from "./run-of-job.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";

/** Options of a report. */
export interface ReportOptions extends Prices, ReadLogOptions {
  /** Counts of executor cores to predict the time for, besides some around the run's own. */
  cores?: readonly number[];
  /** Adds `tuning`, which needs no job file. */
  tune?: boolean;
}

/** Options of tuning. */
export interface TuneOptions extends Prices, ReadLogOptions {
  /** Logs of the job's runs. */
  event_logs?: readonly EventLogSource[];
}

type Observer = () => Promise<ObservedRun>;

export async function observeLog(
  source: EventLogSource,
  options: ReadLogOptions,
): Promise<ObservedRun> {
  const run = observe(await readEventLog(source, options));
  return options.succeeded && run.status === "ended" ? { ...run, status: "succeeded" } : run;
}

export async function report(observer: Observer, options: ReportOptions): Promise<UsageReport> {
  const run = await observer();
  const tuning = options.tune &&
    { tuning: inJobsTerms(tune([run], shapeSeenIn(run), options), run.givenSizes) };
  return { ...reportOn(run, options), ...tuning };
}

export async function advise(
  spec: JobSpec,
  observers: readonly Observer[],
  options: TuneOptions,
): Promise<Tuning> {
  const { job, preview } = contentsOf(spec);
  const appName = new Map(preview.command.conf).get("spark.app.name");
  const ofThisJob = (run: ObservedRun): ObservedRun => {
    const refusal = whyNotOfJob(run, job.name, appName);
    if (refusal) throw new SparkOnK8SError("operation_error", refusal);
    return run;
  };
  const runs: ObservedRun[] = [];
  for (const observer of observers) runs.push(ofThisJob(await observer()));
  for (const source of options.event_logs ?? []) {
    const log = ofThisJob(await observeLog(source, options));
    // The driver pod knows how the run ended, and the log does not.
    const run = runs.find(({ job, id }) => job !== undefined && id === log.app?.run);
    runs.push(run ? { ...log, status: run.status } : log);
  }
  if (runs.length === 0) throw new OptionError(() => "tuning needs a run or an event log");
  const tuning = tune(runs, shapeOf(preview, job.settings.spark_conf), options);
  return inJobsTerms(tuning, givenSizes(job.settings));
}

function shapeOf({ command, capacity, pod, executorPod }: RunPlan, written: object = {}): Shape {
  const conf = new Map(command.conf);
  const [driver, executor] = ROLES.map((role) => {
    const size = sizeOf(role, (key) => conf.get(key));
    const { cpu_cores, memory_mib } = capacity[`${role}_requests`];
    return {
      ...size,
      cpuRequest: cpu_cores ?? size.cpuRequest,
      memoryRequest: memory_mib ?? size.memoryRequest,
    };
  });
  const dynamic = conf.get(DYNAMIC_ENABLED)?.toLowerCase() === "true";
  // Java options that hold a credential are in the Secret, and not in the command.
  const all = [...conf, ...Object.entries(written)];
  const limits = {
    driver: memoryLimitsOf("driver", all, pod.spec),
    executor: memoryLimitsOf("executor", all, executorPod?.spec),
  };
  return { sizes: { driver, executor }, limits, counts: capacity.executor_counts, dynamic };
}

/** If the job sets a size through conf, the advice must change that conf key and not the setting. */
function inJobsTerms(tuning: Tuning, given?: string): Tuning {
  const settings: TunedSettings = {};
  for (const [group, values] of Object.entries(tuning.settings)) {
    for (const [field, value] of Object.entries(values)) {
      const setting = `${group}.${field}`;
      for (const name of namesOfSize(setting, given)) {
        if (name === setting) (settings[group] ??= {})[field] = value;
        else (settings.spark_conf ??= {})[name] = field.startsWith("memory") ? `${value}m` : value;
      }
    }
  }
  return { ...tuning, settings };
}
