import { printable } from "../../support/text.ts";
import type { Io, Output } from "./io.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Style = Record<keyof typeof CODES, (text: string) => string>;

function hasColor({ env }: Io, output: Output): boolean {
  return output.isTerminal() && !env("NO_COLOR") && env("TERM") !== "dumb";
}

export function styleFor(io: Io, output: Output): Style {
  const on = hasColor(io, output);
  const paint = (code: number) => (text: string): string =>
    on ? `\x1b[${code}m${text}\x1b[0m` : text;
  return Object.fromEntries(
    Object.entries(CODES).map(([name, code]) => [name, paint(code)]),
  ) as Style;
}

interface TableOptions {
  /** Given if the first row is a heading. */
  heading?: (text: string) => string;
  /** The columns to align to the right. */
  numeric?: readonly number[];
}

/** Lines of aligned columns. Cells are made printable here, so they may hold any text. */
export function table(rows: readonly (readonly string[])[], options: TableOptions = {}): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, column) => widths[column] = Math.max(widths[column] ?? 0, cell.length));
  }
  const pad = (cell: string, column: number): string =>
    options.numeric?.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row, index) => {
    const line = row.map(pad).join("  ").trimEnd();
    return index === 0 && options.heading ? options.heading(line) : line;
  });
}

/** Leaves out each column that has only its heading. */
export function filledColumns(rows: string[][]): string[][] {
  const filled = rows[0].map((_, column) => rows.some((row, index) => index > 0 && row[column]));
  return rows.map((row) => row.filter((_, column) => filled[column]));
}
