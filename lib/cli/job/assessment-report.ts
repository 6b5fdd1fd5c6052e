import type { Assessment, Finding } from "../../migrate/mod.ts";
import { printable } from "../../support/text.ts";
import type { Style } from "../style.ts";

const NEEDS_ATTENTION = ["unsupported", "approximated"];
const STATUS_WIDTH = 14;

/** What needs a person's attention in one application, worst first. */
export function findingLines(assessment: Assessment, { dim, red, yellow }: Style): string[] {
  const { findings, notes, draft_error } = assessment;
  const shown = NEEDS_ATTENTION.flatMap((wanted) =>
    findings.filter(({ status }) => status === wanted)
  );
  const advice = ({ status, note, alternative }: Finding): string =>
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
