// Runs a checkout's commands in one process, since a process for each would take ten times as long.
// Each line of standard input is a request, and each line of standard output is a reply.
import process from "node:process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Reply, Request } from "./build.ts";

const { cli }: typeof import("../../tests/support/cli.ts") = await import(
  pathToFileURL(`${Deno.args[0]}/tests/support/cli.ts`).href
);

async function answer({ id, args, env, stdin }: Request): Promise<void> {
  const { code, stdout, stderr } = await cli(args, { env, stdin });
  console.log(JSON.stringify({ id, code, stdout, stderr } satisfies Reply));
}

for await (const line of createInterface({ input: process.stdin })) answer(JSON.parse(line));
Deno.exit();
