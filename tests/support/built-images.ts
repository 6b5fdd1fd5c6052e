import assert from "node:assert/strict";
import { cluster } from "./cluster.ts";

/** Runs a program, and resolves to what it prints. */
export async function output(command: string, args: string[] = [], cwd?: string): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(command, { args, cwd }).output();
  assert(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

/** The settings of a job with `build`. All tests share one repository, and so one class archive. */
export async function buildSettings() {
  const image = await output(cluster.registry);
  return { image, build: { repository: `${image.split("/")[0]}/built` } };
}
