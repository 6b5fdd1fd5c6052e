import {
  type ConnectServer,
  RunError,
  type ServerOptions,
  ServerSpec,
  type SparkOnK8S,
} from "../../api/mod.ts";
import { duration } from "../../support/amounts.ts";
import { EventPrinter } from "../output/event-printer.ts";
import { asFailure, exitCodeOf, UsageError } from "../output/failures.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { defineCommand } from "../parsing/command.ts";
import type { FlagValues } from "../parsing/flags.ts";
import { clientFor, CLUSTER_FLAGS, untilClosed, withFields } from "./cluster-flags.ts";
import { JOB_FLAGS, jobOptionsOf, ONE_JOB_FILE } from "./job-flags.ts";
import { checkProgram, runProgram } from "./local-program.ts";
import * as flag from "../parsing/flags.ts";

const SERVER_FLAGS = {
  ...JOB_FLAGS,
  ...CLUSTER_FLAGS,
  owner: flag.text("NAME", "The server's owner; your login name by default"),
};

const START_FLAGS = {
  ...SERVER_FLAGS,
  max_runtime: flag.number(
    "SECONDS",
    "How long a new server lives; max_runtime or 8h by default",
    flag.COUNT,
  ),
  restart: flag.toggle("Replace a running server, which ends its sessions"),
  timeout: flag.number("SECONDS", "How long the server may take to answer; 600 by default"),
};

type StartFlags = FlagValues<typeof START_FLAGS>;

/** New work may not finish on a server with less time left than this. */
const ENDING_SOON_SECONDS = 600;

async function withServer(
  terminal: Terminal,
  flags: StartFlags,
  file: string,
  work: (client: SparkOnK8S, spec: ServerSpec, options: ServerOptions) => Promise<Result | void>,
): Promise<Result> {
  const { owner, restart, timeout, max_runtime } = flags;
  const loading = jobOptionsOf(terminal, flags, undefined, max_runtime ? { max_runtime } : {});
  const spec = ServerSpec.fromFile(file, { ...loading, owner, env: terminal.io.env });
  using client = clientFor(terminal, flags, { use_defaults: false });
  const listening = { signal: terminal.signal, on_event: new EventPrinter(terminal).print };
  const result = await work(client, spec, { restart, timeout, ...listening })
    .catch((cause: unknown): Result => {
      const error = asFailure(cause);
      return {
        error,
        exitCode: exitCodeOf(error, cause instanceof RunError ? cause.report.ending : null),
      };
    });
  return { ...result, fields: { namespace: spec.namespace, ...result?.fields } };
}

/** Warns if the server is outdated or ends soon, and returns a line that describes it. */
function announce(terminal: Terminal, { run, reused, differs, ends_at }: ConnectServer): string {
  const left = (Date.parse(ends_at) - Date.now()) / 1000;
  const replace = "To replace it, and end its sessions, add --restart";
  if (differs) {
    terminal.warn(
      `The job differs from the one that server ${run.app_id} was started with, ` +
        `and the server keeps its old settings and files. ${replace}`,
    );
  } else if (reused && left < ENDING_SOON_SECONDS) {
    terminal.warn(`Server ${run.app_id} ends in ${duration(left)}. ${replace}`);
  }
  const state = reused ? "is already running" : "is ready";
  return `Server ${run.app_id} ${state}, and ends by itself in ${duration(left)} (${ends_at})`;
}

export const connectStart = defineCommand({
  brief: "Start a job's Spark Connect server, unless it is running",
  description: "Starts a server with the job's image, conf, templates, secrets and files, and\n" +
    "returns once the server answers. The job file does not need an application.",
  examples: [
    "spark-on-k8s connect start job.yaml",
    "spark-on-k8s connect start job.yaml --restart --max-runtime 2h",
  ],
  operation: "connect_start",
  emptyFields: { run: null },
  flags: START_FLAGS,
  positional: ONE_JOB_FILE,
  run: (terminal, flags, { args: [file] }) =>
    withServer(terminal, flags, file, async (client, spec, options) => {
      const server = await client.startServer(spec, options);
      terminal.print(announce(terminal, server));
      return { fields: server };
    }),
});

export const connectExec = defineCommand({
  brief: "Run a local command with SPARK_REMOTE set to a job's server",
  description: "Starts the server unless it is running, runs the command that follows --, and\n" +
    "exits with that command's exit code. The server keeps running afterwards.",
  examples: [
    "spark-on-k8s connect exec job.yaml -- python etl.py",
    "spark-on-k8s connect exec job.yaml --profile production -- pytest -x",
  ],
  flags: {
    ...START_FLAGS,
    port: flag.port("The local port; any free one by default"),
  },
  positional: ONE_JOB_FILE,
  takesRest: true,
  async run(terminal, flags, { args: [file], rest = [] }): Promise<Result> {
    if (!rest[0]) throw new UsageError("missing COMMAND; put it after --, as in -- python etl.py");
    const refusal = checkProgram(terminal, rest[0]);
    if (refusal) return refusal;
    return await withServer(terminal, flags, file, async (client, spec, options) => {
      await using tunnel = await client.openServer(spec, { ...options, port: flags.port ?? 0 });
      const line = announce(terminal, tunnel.server);
      if (!tunnel.server.reused) terminal.note(line);
      const program = runProgram(terminal, rest, tunnel.env);
      const lost = tunnel.closed.then(() => hasEnded(tunnel.server), (it) => asFailure(it).message);
      const first = await Promise.race([program, lost]);
      if (typeof first === "string") terminal.warn(first);
      return await program;
    });
  },
});

function hasEnded({ run }: ConnectServer): string {
  return `Server ${run.app_id} has ended, so its sessions are gone`;
}

export const connectOpen = defineCommand({
  brief: "Print the URL of a job's server, and hold a tunnel to it",
  description:
    "Starts the server unless it is running. The URL contains the server's token, and\n" +
    "works until the server ends or you stop this command.",
  examples: ["spark-on-k8s connect open job.yaml --port 15002"],
  flags: {
    ...START_FLAGS,
    port: flag.port("The local port; 15002 by default, or any port if that is taken"),
  },
  positional: ONE_JOB_FILE,
  run: (terminal, flags, { args: [file] }) =>
    withServer(terminal, flags, file, async (client, spec, options) => {
      using tunnel = await client.openServer(spec, { ...options, port: flags.port });
      terminal.note(announce(terminal, tunnel.server));
      terminal.print(tunnel.url);
      terminal.note("Holding the tunnel until the server ends; Ctrl-C stops only this command");
      return await untilClosed(terminal, tunnel, hasEnded(tunnel.server));
    }),
});

export const connectStop = defineCommand({
  brief: "Remove a job's server, and wait until its pods are gone",
  description:
    "Removes the server even if the job file is invalid. If the file no longer exists,\n" +
    "give the job's name and its namespace with -n.",
  examples: ["spark-on-k8s connect stop job.yaml", "spark-on-k8s connect stop etl -n spark"],
  operation: "connect_stop",
  emptyFields: { run: null },
  flags: SERVER_FLAGS,
  positional: { ...ONE_JOB_FILE, placeholder: "JOB", brief: "A job file, or a job's name" },
  run(terminal, flags, { args: [job] }): Promise<Result> {
    const options = { ...jobOptionsOf(terminal, flags), owner: flags.owner, env: terminal.io.env };
    const server = ServerSpec.locate(job, options);
    const { name, namespace, owner } = server;
    return withFields({ namespace }, async () => {
      using client = clientFor(terminal, flags, { use_defaults: false });
      const stopped = await client.stopServer(server, { signal: terminal.signal });
      if (stopped.run) terminal.print(`Server ${stopped.app_id} was removed`);
      else {
        terminal.note(
          `Job ${name} has no server for ${owner} in ${namespace} with this choice of profiles. ` +
            `To see all servers: ${terminal.commandLine(`apps list -n ${namespace}`)}`,
        );
      }
      return { fields: stopped };
    });
  },
});
