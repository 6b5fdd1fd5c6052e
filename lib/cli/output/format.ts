import type { ImagePlan, LoadedJob, RunSummary } from "../../api/mod.ts";
import { timeBetween } from "../../display/format.ts";
import { formatBytes } from "../../support/amounts.ts";
import { plural } from "../../support/text.ts";
import { toYaml } from "../../yaml/output.ts";

export function runTime({ started_at, finished_at }: RunSummary): string {
  return started_at ? timeBetween(started_at, finished_at) : "";
}

export function describeCluster(
  { namespace, context, server }: { namespace: string; context?: string; server?: string },
): string {
  return `namespace ${namespace}, context ${context}, ${server}`;
}

/** A heading row, and then a row for each job with the columns that tell the jobs apart. */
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

/** Puts an empty line between those sections that have any lines. */
export function paragraphs(sections: readonly string[][]): string[] {
  return sections.filter(({ length }) => length > 0).flatMap((lines) => ["", ...lines]).slice(1);
}

/** Settings as indented YAML, to paste into a job file. */
export function settingsBlock(settings: object): string[] {
  return toYaml(settings).trimEnd().split("\n").map((line) => `  ${line}`);
}

export function describeImage(
  { base, repository, files, requirements, packages }: ImagePlan,
): string {
  const bytes = formatBytes(files.reduce((sum, file) => sum + file.bytes, 0));
  const parts = [
    files.length > 0 && `${plural(files.length, "file")} (${bytes})`,
    requirements.length > 0 && plural(requirements.length, "requirement"),
    packages.length > 0 && plural(packages.length, "Maven package"),
  ].filter(Boolean);
  return `${repository} from ${base}${parts.length > 0 ? `, with ${parts.join(", ")}` : ""}`;
}
