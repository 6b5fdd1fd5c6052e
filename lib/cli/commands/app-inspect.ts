import type { Finding, RunDetails } from "../../api/mod.ts";
import { driverObject, paramPairs, timeBetween, withReason } from "../../display/format.ts";
import { printable } from "../../support/text.ts";
import { wordFinding } from "../output/advice.ts";
import { runTime } from "../output/format.ts";
import { table } from "../output/style.ts";
import type { Result, Terminal } from "../output/terminal.ts";
import { HISTORY_FLAG } from "./cluster-flags.ts";
import { defineRunCommand } from "./run-command.ts";
import * as flag from "../parsing/flags.ts";

export const appStatus = defineRunCommand({
  brief: "Show how a run and its executors are doing",
  description:
    "Prints the status on standard output, and the details on standard error. It exits\n" +
    "with 0 even if the run failed. To get the outcome as an exit code, use `app wait`.",
  examples: ["spark-on-k8s app status etl-20270102030405-k3x7q -n spark"],
  operation: "status",
  flags: HISTORY_FLAG,
  emptyFields: { status: null },
  async run(terminal, _, client, target): Promise<Result> {
    const details = await client.status(target, { signal: terminal.signal });
    terminal.print(details.status);
    if (!terminal.writesDocument) {
      for (const line of describeRun(details)) terminal.note(`  ${line}`);
    }
    return { fields: details };
  },
});

function describeRun(run: RunDetails): string[] {
  const [kind, name] = driverObject(run);
  const facts = [
    ["Reason", run.reason ?? ""],
    ["Attempt of", run.attempt_of ?? ""],
    ["Due at", run.scheduled_time ?? ""],
    ["Params", paramPairs(run.params)],
    [kind, withReason(name, run.pod_phase)],
    ["Exit code", String(run.exit_code ?? "")],
    ["Created", `${run.created_at} (${timeBetween(run.created_at)} ago)`],
    ["Run time", runTime(run)],
    [
      "Executors",
      run.status === "Running" || run.executors.length ? `${run.executors.length}` : "",
    ],
  ].filter(([, value]) => value);
  const executors = run.executors.map(({ name, phase, reason, node }) => [
    name,
    withReason(phase, reason),
    node ?? "",
  ]);
  const attempts = (run.attempts ?? []).map((attempt) => [
    attempt.app_id,
    withReason(attempt.status, attempt.reason),
    runTime(attempt),
  ]);
  const indented = (rows: string[][]): string[] => table(rows).map((line) => `  ${line}`);
  return [
    ...table(facts),
    ...indented(executors),
    ...attempts.length > 0 ? ["Attempts", ...indented(attempts)] : [],
  ];
}

export const appDiagnose = defineRunCommand({
  brief: "Explain why a run failed or waits, and name the setting to change",
  examples: ["spark-on-k8s app diagnose etl-20270102030405-k3x7q -n spark"],
  operation: "diagnose",
  flags: {
    pod_limit: flag.number(
      "N",
      "Read the events of at most N starting pods; 20 by default",
      flag.COUNT,
    ),
    event_limit: flag.number(
      "N",
      "Read at most N events of each pod; 100 by default",
      flag.COUNT,
    ),
    ...HISTORY_FLAG,
  },
  async run(terminal, { pod_limit, event_limit }, client, target): Promise<Result> {
    const { signal } = terminal;
    const report = await client.diagnose(target, { pod_limit, event_limit, signal });
    const findings = report.findings.map((it) => wordFinding(it, terminal.withAdvice));
    terminal.print(printable(`Run ${report.app_id}: ${withReason(report.status, report.reason)}`));
    if (report.params) terminal.print(printable(`Params: ${paramPairs(report.params)}`));
    if (findings.length === 0) terminal.print("No problem was found.");
    for (const finding of findings) terminal.print(describeFinding(finding, terminal));
    return { fields: { ...report, findings } };
  },
});

function describeFinding(finding: Finding, terminal: Terminal): string[] {
  const { code, cause, severity, pod, message, log_tail, suggestion } = finding;
  const paint = terminal.style[severity === "error" ? "red" : "yellow"];
  const exception = terminal.exceptionOf(finding, "stdout");
  const details = [
    `  - ${message}`,
    ...exception ? [`  - ${exception}`] : [],
    ...log_tail.map((line) => `    | ${line}`),
    `  - ${suggestion}`,
  ];
  const title = cause === code ? paint(code) : `${paint(code)} (${cause})`;
  return ["", `${title} in ${printable(pod)}`, ...details.map(printable)];
}
