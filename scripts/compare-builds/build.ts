import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { loadAll } from "js-yaml";

export interface Command {
  args: string[];
  /** The command's whole environment. */
  env?: Record<string, string>;
  stdin?: string;
  /** What standard output holds, if it is neither JSON nor text for people. */
  prints?: "yaml" | "data";
}

export interface Request extends Command {
  id: number;
}

export interface Reply {
  id: number;
  code: number;
  stdout: string;
  stderr: string;
}

/** What a command did. Only `text` is for people, and so may be reworded. */
export interface Observation {
  exit_code?: number;
  output?: unknown;
  text?: { stdout?: string; stderr: string };
  files?: Record<string, unknown>;
}

export interface Build extends AsyncDisposable {
  run(command: Command): Promise<Observation>;
}

/** Starts a process that runs the commands of this checkout, with the checkout's dependencies. */
export function startBuild(checkout: string, cwd: string): Build {
  const serve = fileURLToPath(new URL("serve.ts", import.meta.url));
  const flags = ["-A", "--no-check", "--frozen", "--config", `${checkout}/deno.json`];
  const child = spawn(Deno.execPath(), ["run", ...flags, serve, checkout], {
    cwd,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const waiting: ((reply: Reply) => void)[] = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const reply: Reply = JSON.parse(line);
    waiting[reply.id](reply);
  });
  return {
    async run(command): Promise<Observation> {
      const reply = new Promise<Reply>((resolve) => {
        child.stdin.write(`${JSON.stringify({ ...command, id: waiting.push(resolve) - 1 })}\n`);
      });
      const crash = exited.then(() => Promise.reject(new Error(`${checkout} has crashed`)));
      return observe(command, await Promise.race([reply, crash]));
    },
    async [Symbol.asyncDispose](): Promise<void> {
      child.stdin.end();
      await exited;
    },
  };
}

function observe({ prints }: Command, { code, stdout, stderr }: Reply): Observation {
  if (prints === "data") return { exit_code: code, output: stdout, text: { stderr } };
  if (prints === "yaml") return { exit_code: code, output: loadAll(stdout), text: { stderr } };
  return stdout.startsWith("{")
    ? { exit_code: code, output: JSON.parse(stdout), text: { stderr } }
    : { exit_code: code, text: { stdout, stderr } };
}

/** Splits a line into arguments at its spaces. The further arguments are taken as they are. */
export function command(line: string, ...more: string[]): Command {
  return { args: [...line.split(" ").filter(Boolean), ...more] };
}

/** The same, asking for JSON. */
export function json(line: string, ...more: string[]): Command {
  return withFlags(command(line, ...more), "--output", "json");
}

export function withFlags({ args, ...rest }: Command, ...flags: string[]): Command {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return { ...rest, args: args.toSpliced(end, 0, ...flags) };
}
