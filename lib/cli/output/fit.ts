import type { BetterShape, Fit, FitLimit, NodeFit, Room } from "../../api/mod.ts";
import { plural, printable } from "../../support/text.ts";
import { paragraphs, settingsBlock } from "./format.ts";
import { type Style, table } from "./style.ts";

const MOST_ROWS = 10;
const MOST_LIMITS = 3;

export function describeFit(fit: Fit, style: Style): string[] {
  return paragraphs([
    fit.executors_now_range ? countLines(fit, fit.executors_now_range, style) : unknownLines(fit),
    nodeTable(fit.nodes, style),
    fit.better_shape ? shapeLines(fit.better_shape) : [],
    [printable(`Left out: ${fit.left_out.join("; ")}.`)],
  ]);
}

function unknownLines({ unknown, executors_at_most: most }: Fit): string[] {
  const bound = most === null ? "" : `, but it is at most ${most}`;
  return [`How many executors could start is unknown${bound}.`, ...unknown.map(printable)];
}

function countLines(fit: Fit, [fewest, most]: [number, number], style: Style): string[] {
  const { initial, maximum } = fit.executors_wanted;
  const growth = maximum === initial
    ? ""
    : `, and may grow ${maximum ? `to ${maximum}` : "without limit"}`;
  const verdict = fit.fits_now ? style.green("It fits now.") : style.yellow("It does not fit now.");
  const why = (limits: FitLimit[]): string =>
    limits.slice(0, MOST_LIMITS).map(({ message }) => message).join(", ") +
    (limits.length > MOST_LIMITS ? ", and more" : "");
  if (maximum === 0) {
    const limit = fit.fits_now ? [] : [printable(`Limited by: ${why(fit.limits_now)}.`)];
    return [`${verdict} The job runs in its driver alone.`, ...limit];
  }
  return [
    `${verdict} The job starts with ${plural(initial, "executor")}${growth}.`,
    "",
    ...table([
      ["", "EXECUTORS", "LIMITED BY"],
      ["Now", String(fit.executors_now), why(fit.limits_now)],
      ["When empty", String(fit.executors_when_empty), why(fit.limits_when_empty)],
    ], { heading: style.bold, numeric: [1] }),
    ...fewest === most ? [] : [
      printable(
        `This assumes that the driver runs on ${fit.driver_node}. ` +
          `On another node, it leaves room for ${fewest} to ${most}.`,
      ),
    ],
  ];
}

function size({ cpu_cores, memory_mib }: Room): string {
  return `${+cpu_cores.toFixed(2)} CPU, ${+(memory_mib / 1024).toFixed(1)} GiB`;
}

/** One row for the nodes that pack alike. */
function nodeTable(nodes: NodeFit[], style: Style): string[] {
  const usable = nodes.flatMap((
    { name, allocatable, executors_when_empty, limited_by, stranded },
  ) =>
    limited_by !== null && stranded
      ? {
        name,
        cells: [size(allocatable), String(executors_when_empty), limited_by, size(stranded)],
      }
      : []
  );
  const groups = [...Map.groupBy(usable, ({ cells }) => cells.join()).values()]
    .sort((left, right) => right.length - left.length);
  if (groups.length === 0) return [];
  const rows = groups.slice(0, MOST_ROWS).map(({ 0: { name, cells }, length }) => [
    length === 1 ? name : `${name} and ${length - 1} more`,
    ...cells,
  ]);
  const heading = ["EMPTY NODE", "ALLOCATABLE", "EXECUTORS", "LIMITED BY", "STRANDED"];
  const rest = groups.slice(MOST_ROWS).flat().length;
  return [
    ...table([heading, ...rows], { heading: style.bold, numeric: [2] }),
    ...rest ? [`The JSON output has ${plural(rest, "more node")}.`] : [],
  ];
}

function shapeLines(shape: BetterShape): string[] {
  const cut = shape.heap_cut ? `${shape.heap_cut * 100}% less` : "as much";
  return [
    `This shape packs better: ${plural(shape.executors_when_empty, "executor")} with ` +
    `${shape.cores_when_empty} cores, up from ${shape.cores_before} cores, and ${cut} heap for each task.`,
    ...settingsBlock(shape.settings),
  ];
}
