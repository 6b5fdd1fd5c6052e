import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../main.ts", import.meta.url));

/** The command as a process of its own, for what only a process has: signals, pipes and memory. */
export function cliProcess(args: string[]) {
  const env = { NO_COLOR: "1", KUBECONFIG: "/no/such/kubeconfig" };
  const options = { env, stdin: "null", stdout: "piped", stderr: "piped" } as const;
  return new Deno.Command(Deno.execPath(), { args: ["run", "-A", MAIN, ...args], ...options })
    .spawn();
}

/** As `startCli`, but in such a process. */
export function spawnCli(args: string[]) {
  const child = cliProcess(args);
  const done = child.output().then(({ code, ...output }) => {
    const [stdout, stderr] = [output.stdout, output.stderr].map((it) =>
      new TextDecoder().decode(it)
    );
    return { code, stdout, stderr, json: () => JSON.parse(stdout) };
  });
  return { done, signal: (name: Deno.Signal) => child.kill(name) };
}
