import type { LoadedJob, RunSummary } from "../../api/mod.ts";
import { timeBetween } from "../../display/format.ts";

export function runTime({ started_at, finished_at }: RunSummary): string {
  return started_at ? timeBetween(started_at, finished_at) : "";
}

export function describeCluster(
  { namespace, context, server }: { namespace: string; context?: string; server?: string },
): string {
  return `namespace ${namespace}, context ${context}, ${server}`;
}

/** A heading, and then for each job the columns that tell it from the others. */
export function jobLabels(jobs: readonly Pick<LoadedJob, "file" | "params">[]): string[][] {
  const [param] = Object.keys(jobs.find(({ params }) => params)?.params ?? {});
  const byFile = param === undefined || jobs.some(({ file }) => file !== jobs[0].file);
  const row = (
    file: string,
    value = "",
  ): string[] => [...byFile ? [file] : [], ...param === undefined ? [] : [value]];
  return [
    row("FILE", param?.toUpperCase()),
    ...jobs.map(({ file, params }) => row(file, params?.[param])),
  ];
}
