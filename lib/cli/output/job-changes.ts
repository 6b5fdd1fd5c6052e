// How the jobs of a repository have changed, for a terminal and for a pull request.
import type { Change, JobChange, JobsDiff, RequestChange } from "../../api/mod.ts";
import { byteLength, plural, printable, shorten } from "../../support/text.ts";
import { describeChanges, foldChanges, inWords } from "./changes.ts";
import { paragraphs } from "./format.ts";
import { grouped } from "./plan.ts";
import { type Style, table } from "./style.ts";

const JOB_CHANGES = {
  added: "added",
  removed: "removed",
  changed: "changed",
  repaired: "was invalid before, so its values are not compared",
};

const CAPTION = "The most that one run of each job could request:";

/** A job with those of its profiles that changed in the same way. */
type Group = JobChange & { profiles: string[] };

function groupProfiles(jobs: readonly JobChange[], keyOf: (job: JobChange) => unknown): Group[] {
  const groups = Map.groupBy(
    jobs,
    (job) => JSON.stringify([job.file, job.name, job.change, keyOf(job)]),
  );
  return Array.from(groups.values(), (group) => ({
    ...group[0],
    profiles: group.map(({ profile }) => profile ?? ""),
  }));
}

function amounts({ from, to, change }: RequestChange): string[] {
  return (["cpu_cores", "memory_mib"] as const).map((key) => {
    const show = (value: number | null): string =>
      value === null ? "unknown" : key === "cpu_cores" ? `${value}` : grouped(Math.ceil(value));
    const step = change[key];
    if (step === 0) return show(to[key]);
    const signed = step === null ? "" : ` (${step > 0 ? "+" : "-"}${show(Math.abs(step))})`;
    return `${show(from[key])} -> ${show(to[key])}${signed}`;
  });
}

/** `quote` marks the text that users wrote. The totals come first. */
function requestRows({ jobs, totals }: JobsDiff, quote: (text: string) => string): string[][] {
  const names = (profiles: readonly (string | null)[]): string =>
    profiles.map((name) => name ? quote(name) : "base").join(", ");
  return [
    ...totals.map((total) => ["All jobs", names([total.profile]), "", ...amounts(total)]),
    ...groupProfiles(jobs, ({ requests }) => requests).map((
      { name, profiles, change, requests },
    ) => [quote(name), names(profiles), change, ...amounts(requests)]),
  ];
}

function summary({ jobs }: JobsDiff): string {
  const whole = new Set(jobs.flatMap(({ name, change, profile }) => profile ? [] : name + change));
  const kinds = Map.groupBy(
    jobs,
    ({ name, change }) =>
      change === "changed" || whole.has(name + change) ? change : `${change} in a profile`,
  );
  const counts = Array.from(
    kinds,
    ([kind, own]) => `${plural(new Set(own.map(({ name }) => name)).size, "job")} ${kind}`,
  );
  return `${counts.join(", ")}.`;
}

function noDifferences({ not_in_git }: JobsDiff): string {
  return `No differences${not_in_git.length > 0 ? " in the files in git" : ""}.`;
}

export function describeDiff(diff: JobsDiff, style: Style): string[] {
  if (!diff.changed) return [noDifferences(diff)];
  const details = groupProfiles(diff.jobs, ({ changes }) => changes).map((job) => {
    const profiles = job.profiles.map((name) => name ? `profile ${name}` : "base");
    const title = `${job.name} (${job.file}; ${profiles.join(", ")}): ${JOB_CHANGES[job.change]}`;
    const lines = describeChanges(job.changes, style).map((line) => `  ${line}`);
    return [style.bold(printable(title)), ...lines];
  });
  const rows = requestRows(diff, String);
  const totals = rows.splice(0, diff.totals.length);
  const heading = ["JOB", "PROFILE", "CHANGE", "CORES", "MEMORY (MiB)"];
  return paragraphs([
    ...details,
    [
      `${summary(diff)} ${CAPTION}`,
      ...table([heading, ...rows, ...totals], { heading: style.bold }),
    ],
  ]);
}

/** GitHub takes 65,536 characters. These limits are in bytes, and leave room for the fixed text. */
const ROOM = { table: 24_000, details: 38_000, warnings: 2_000 };
const LONGEST_TEXT = 300;
const MOST_LINES = 60;

export function diffAsMarkdown(diff: JobsDiff): string[] {
  // If the table is cut short, it must still name what is added and removed.
  const jobs = diff.jobs.toSorted((a, b) =>
    Number(a.change === "changed") - Number(b.change === "changed")
  );
  const rows = requestRows({ ...diff, jobs }, code).map((cells) => `| ${cells.join(" | ")} |`);
  const heading = ["| Job | Profile | Change | Cores | Memory (MiB) |", "|-|-|-|-:|-:|"];
  const warnings = diff.not_in_git.map((file) =>
    `- ${code(file)} is not in git, and was not compared.`
  );
  return paragraphs([
    [`### Spark jobs compared with ${code(diff.commit.slice(0, 7))}`],
    [diff.changed ? `${summary(diff)} ${CAPTION}` : noDifferences(diff)],
    diff.changed ? [...heading, ...fit(rows, ROOM.table, "row")] : [],
    fit(detailsOf(diff.jobs), ROOM.details, "section"),
    fit(warnings, ROOM.warnings, "file"),
  ]);
}

/** Jobs that changed in the same way, as through shared defaults, have one section. */
function detailsOf(jobs: readonly JobChange[]): string[] {
  const shown = ({ changes }: JobChange): Change[] =>
    foldChanges(changes).filter(({ object }) => object !== "capacity");
  const groups = groupProfiles(jobs.filter((job) => shown(job).length > 0), shown);
  const alike = Map.groupBy(groups, (group) => JSON.stringify([group.profiles, shown(group)]));
  return Array.from(alike.values(), (group) => {
    const [first] = group;
    const profiles = first.profiles.map((name) => name ? `profile ${name}` : "base").join(", ");
    const names = shorten(group.map(({ name }) => name).join(", "), LONGEST_TEXT);
    const lines = shown(first).flatMap(diffLines);
    const more = lines.length - MOST_LINES;
    const kept = more > 0
      ? [...lines.slice(0, MOST_LINES), `# ${plural(more, "more line")}`]
      : lines;
    // Each line starts with a mark of ours, so none can end the block.
    return [
      `**${plural(group.length, "job")}** in ${code(profiles)}: ${code(names)}`,
      "```diff",
      ...kept.map((line) => shorten(printable(line), LONGEST_TEXT)),
      "```\n",
    ].join("\n");
  });
}

function diffLines(each: Change): string[] {
  const { object, path, change, from, to } = each;
  const line = (mark: string, value: unknown): string =>
    `${mark} ${object} ${path}: ${JSON.stringify(value)}`;
  const words = inWords(each);
  if (words) return [`! ${object} ${path}: ${words}`];
  return [
    ...change === "added" ? [] : [line("-", from)],
    ...change === "removed" ? [] : [line("+", to)],
  ];
}

/** The parts that have room, and a line that counts the others. */
function fit(parts: readonly string[], room: number, noun: string): string[] {
  const kept = parts.filter((part) => (room -= byteLength(part) + 1) >= 0);
  const more = parts.length - kept.length;
  return more === 0 ? kept : [...kept, "", `_${plural(more, `more ${noun}`)} did not fit._`];
}

/** A code span is no link, mention or HTML. Only a backtick ends one, or in a table a bar. */
function code(text: string): string {
  const escape = (mark: string): string => `\\u00${mark.charCodeAt(0).toString(16)}`;
  return `\`${shorten(printable(text), LONGEST_TEXT).replace(/[`|]/g, escape)}\``;
}
