import type {
  Budget,
  Capacity,
  ContainerRequests,
  JobSpec,
  LoadedJob,
  PlanDocument,
  Requests,
  SettingOrigin,
} from "../../api/mod.ts";
import { paramPairs } from "../../display/format.ts";
import { duration } from "../../support/amounts.ts";
import { plural, printable } from "../../support/text.ts";
import { describeImage, jobLabels, paragraphs } from "./format.ts";
import { type Style, table } from "./style.ts";

export function planSummary(
  job: JobSpec,
  title: string,
  plan: PlanDocument & { budget?: Budget },
  { bold, dim, green }: Style,
): string[] {
  const { capacity, budget } = plan;
  return paragraphs([
    [bold(printable(`Plan for ${title}`))],
    table(overview(job, plan)),
    table(podRows(capacity), { heading: dim, numeric: [1, 2, 3] }),
    table(totalRows(capacity), { heading: dim, numeric: [1, 2, 3] }),
    [...capacity.unknown, ...capacity.notes].map(printable),
    budget?.passed ? [green("Within the budget.")] : [],
  ]);
}

export function originTable(origins: readonly SettingOrigin[], { dim }: Style): string[] {
  const rows = origins.map(({ setting, value, file, line, path = "" }) => {
    const source = file === undefined ? path : [file, line].filter(Boolean).join(":");
    const profile = file && /^profiles\b(.*?)\.(?:spec|kubernetes)\b/.exec(path)?.[1];
    const setBy = profile ? `${source}, profile ${profile.replace(/^\./, "")}` : source;
    return [setting.replace(/^spec\./, ""), setBy, JSON.stringify(value)];
  });
  return table([["SETTING", "SET BY", "VALUE"], ...rows], { heading: dim });
}

function overview(job: JobSpec, plan: PlanDocument): string[][] {
  const { namespace, resources } = plan;
  const [{ spec }] = resources;
  const { containers: [driver], serviceAccountName, activeDeadlineSeconds } =
    (spec.jobTemplate?.spec ?? spec).template?.spec ?? spec;
  const { app_path: appPath, app_arguments: { length } } = job.plan().command;
  const application = length > 0 ? `${appPath} with ${plural(length, "argument")}` : appPath;
  return [
    ["Namespace", `${namespace} (service account ${serviceAccountName})`],
    ["Image", plan.image ? describeImage(plan.image) : driver.image],
    ["Application", job.runsSql ? "Spark SQL" : application],
    ...activeDeadlineSeconds ? [["Max runtime", `${activeDeadlineSeconds} s`]] : [],
    ...controllerRows(plan),
    ...resources.map(({ kind, metadata }, index) => [
      index === 0 ? "Creates" : "",
      `${kind} ${metadata.name}`,
    ]),
  ];
}

function controllerRows(plan: PlanDocument): string[][] {
  const { resources: [{ kind, spec }], next_times, next_params = [] } = plan;
  if (kind === "Pod") return [];
  const { backoffLimit, podFailurePolicy, ttlSecondsAfterFinished: ttl } = spec.jobTemplate?.spec ??
    spec;
  const schedule = `${spec.schedule} (${spec.timeZone})${spec.suspend ? ", suspended" : ""}`;
  return [
    ...kind === "Job" ? [] : [next_times ? ["Schedule", schedule] : ["Restart", "always"]],
    ...(next_times ?? []).map((
      time,
      index,
    ) => [index === 0 ? "Next times" : "", `${time}  ${paramPairs(next_params[index])}`.trimEnd()]),
    ...podFailurePolicy ? [["Retries", `${backoffLimit}, and after each eviction`]] : [],
    ...ttl === undefined ? [] : [["Removed", `${duration(ttl)} after it finishes`]],
  ];
}

function podRows(capacity: Capacity): string[][] {
  const { executor_counts: { minimum, maximum }, executor_requests: executor, containers } =
    capacity;
  const count = minimum === maximum ? `${minimum}` : `${minimum} to ${maximum ?? "any"}`;
  const parts = Object.entries({
    heap: executor.heap_mib,
    overhead: executor.overhead_mib,
    "off-heap": executor.off_heap_mib,
    PySpark: executor.pyspark_mib,
  }).filter(([, mib]) => mib > 0).map(([name, mib]) => `${name} ${grouped(mib)}`);
  const driver = [
    ["POD", "COUNT", "CPU", "MEMORY"],
    ["driver", "1", ...amounts(capacity.driver_requests), maximum === 0 ? "runs the tasks" : ""],
    ...containerRows(containers.driver),
  ];
  return maximum === 0 ? driver : [
    ...driver,
    ["executor", count, ...amounts(executor), parts.join(" + ")],
    ...containerRows(containers.executor),
  ];
}

function containerRows(containers: readonly ContainerRequests[]): string[][] {
  if (containers.length === 1) return [];
  return containers.map((container) => {
    const kind = container.kind === "spark" ? "" : ` (${container.kind.replace("_", " ")})`;
    return [`  ${container.name}${kind}`, "", ...amounts(container)];
  });
}

function totalRows({ executor_counts: counts, total_requests: totals }: Capacity): string[][] {
  const rows = (["minimum", "initial", "maximum"] as const)
    .map((when) => [when, String(counts[when] ?? "no limit"), ...amounts(totals[when])]);
  return [["TOTAL", "EXECUTORS", "CPU", "MEMORY"], ...rows];
}

function amounts({ cpu_cores, memory_mib }: Requests): string[] {
  const memory = memory_mib === null ? "unknown" : `${grouped(Math.ceil(memory_mib))} MiB`;
  return [String(cpu_cores ?? "unknown"), memory];
}

// Intl would load its tables first, which takes longer than the whole plan.
export function grouped(whole: number): string {
  return String(whole).replace(/\B(?=(?:\d{3})+$)/g, ",");
}

/** One line for each of several plans, with the most that it may request. */
export function planTable(
  plans: readonly (Pick<LoadedJob, "file" | "params"> & PlanDocument)[],
  { bold }: Style,
): string[] {
  const [heading, ...labels] = jobLabels(plans);
  const rows = plans.map(({ namespace, capacity }, index) => [
    ...labels[index],
    namespace,
    String(capacity.executor_counts.maximum ?? "no limit"),
    ...amounts(capacity.total_requests.maximum),
  ]);
  const numeric = [1, 2, 3].map((column) => heading.length + column);
  return table([[...heading, "NAMESPACE", "MAX EXECUTORS", "CPU", "MEMORY"], ...rows], {
    heading: bold,
    numeric,
  });
}
