import { fileURLToPath } from "node:url";

export interface Program {
  command: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
}

/** A program, or what prepares one, untimed. */
export type Subject = Program | (() => Program | Promise<Program>);

export interface Sample {
  ms: number;
  /** Only for Deno programs, on Linux. */
  peakMib?: number;
}

function here(path: string): string {
  return fileURLToPath(new URL(path, import.meta.url));
}

const DENO_RUN = ["run", "-A", "--no-config", "--no-lock"];

export function script(path: string, ...args: string[]): Program {
  return { command: Deno.execPath(), args: [...DENO_RUN, here(path), ...args] };
}

export const BUNDLE: string = here("../../dist/main.js");

export function tool(...args: string[]): Program {
  return script(BUNDLE, ...args);
}

export function start(
  { command, ...options }: Program,
  stdout: "null" | "piped",
): Deno.ChildProcess {
  const signal = AbortSignal.timeout(180_000);
  return new Deno.Command(command, { ...options, stdin: "null", stdout, stderr: "piped", signal })
    .spawn();
}

/** Throws unless the program succeeds, so that a quick failure is never taken for speed. */
export async function finish(child: Deno.ChildProcess): Promise<string> {
  const [stderr, { code }] = await Promise.all([new Response(child.stderr).text(), child.status]);
  if (code !== 0) {
    throw new Error(
      `exit code ${code}: ${stderr.replace(/VmHWM.*/, "").trim().split("\n").at(-1)}`,
    );
  }
  return stderr;
}

export async function outputOf(program: Program): Promise<Uint8Array> {
  const child = start(program, "piped");
  return (await Promise.all([new Response(child.stdout).bytes(), finish(child)]))[0];
}

// deno-lint-ignore no-explicit-any
export async function jsonOf(program: Program): Promise<any> {
  return JSON.parse(new TextDecoder().decode(await outputOf(program)));
}

export function median(values: number[]): number {
  return values.toSorted((left, right) => left - right)[values.length >> 1];
}

function prepare(subject: Subject): Program | Promise<Program> {
  return typeof subject === "function" ? subject() : subject;
}

async function timeOf(program: Program): Promise<Sample> {
  const began = performance.now();
  const kib = (await finish(start(program, "null"))).match(/VmHWM:\s*(\d+)/)?.[1];
  return { ms: performance.now() - began, peakMib: kib ? Number(kib) / 1024 : undefined };
}

function reportingMemory(program: Program): Program {
  if (program.command !== Deno.execPath() || Deno.build.os !== "linux") return program;
  const preload = `--preload=${here("programs/peak-memory.ts")}`;
  return { ...program, args: program.args.toSpliced(1, 0, preload) };
}

/**
 * Median times of whole processes. They take turns, so that a busy spell slows all alike. A first run
 * of each warms the caches and gives its memory; with only one round, it gives the time too.
 */
export async function race(rounds: number, ...subjects: Subject[]): Promise<Sample[]> {
  const first: Sample[] = [];
  for (const subject of subjects) first.push(await timeOf(reportingMemory(await prepare(subject))));
  if (rounds === 1) return first;
  const times = subjects.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, subject] of subjects.entries()) {
      times[index].push((await timeOf(await prepare(subject))).ms);
    }
  }
  return first.map(({ peakMib }, index) => ({ ms: median(times[index]), peakMib }));
}
