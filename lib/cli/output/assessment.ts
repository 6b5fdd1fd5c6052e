import type { Assessment, FieldFinding, OperatorAssessment } from "../../api/mod.ts";
import { plural, printable } from "../../support/text.ts";
import type { Style } from "./style.ts";
import type { Terminal } from "./terminal.ts";

const NEEDS_ATTENTION = ["unsupported", "approximated"];
const STATUS_WIDTH = 14;

/** What needs a person's attention in one application, worst first. */
export function findingLines(assessment: Assessment, { dim, red, yellow }: Style): string[] {
  const { findings, notes, draft_error } = assessment;
  const shown = NEEDS_ATTENTION.flatMap((wanted) =>
    findings.filter(({ status }) => status === wanted)
  );
  const advice = ({ status, note, alternative }: FieldFinding): string =>
    (status === "unsupported" ? [note, alternative] : [note]).filter(Boolean).join(" ");
  const rows = [...Map.groupBy(shown, advice)].flatMap(([text, same]) => [
    ...same.map(({ status, path }) =>
      `${(status === "unsupported" ? red : yellow)(status.padEnd(STATUS_WIDTH))}${printable(path)}`
    ),
    ...wrap(text).map((line) => " ".repeat(STATUS_WIDTH) + dim(line)),
  ]);
  return [
    ...draft_error?.split("\n").map((line) =>
      `${red("invalid".padEnd(STATUS_WIDTH))}${printable(line)}`
    ) ?? [],
    ...rows,
    ...notes.flatMap(wrap),
  ].map((line) => `  ${line}`);
}

function wrap(text: string): string[] {
  return printable(text).match(/\S.{0,62}(?= |$)|\S+/g) ?? [];
}

export function verdictLine({ name, migration_ready, counts }: Assessment, style: Style): string {
  const tally = Object.entries(counts).filter(([, count]) => count > 0)
    .map(([status, count]) => `${count} ${status}`);
  const verdict = migration_ready ? style.green("ready") : style.red("not ready");
  return `${style.bold(name)}: ${verdict} (${tally.join(", ")})`;
}

export function printAssessment(
  terminal: Terminal,
  { applications, skipped }: Omit<OperatorAssessment, "error">,
): void {
  const worstFirst = applications.toSorted((a, b) =>
    Number(a.migration_ready) - Number(b.migration_ready) ||
    b.counts.unsupported - a.counts.unsupported
  );
  for (const application of worstFirst) {
    const { file, draft_file } = application;
    const files = printable(draft_file ? `${file} -> ${draft_file}` : file);
    terminal.print([
      `${verdictLine(application, terminal.style)} ${terminal.style.dim(files)}`,
      ...findingLines(application, terminal.style),
    ]);
  }
  for (const { file, document, reason } of skipped) {
    terminal.print(printable(`Skipped document ${document} of ${file}. ${reason}`));
  }
  if (applications.length < 2) return;
  const ready = applications.filter(({ migration_ready }) => migration_ready).length;
  terminal.print(["", `Ready: ${ready} of ${plural(applications.length, "application")}`]);
}
