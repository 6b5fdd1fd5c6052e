import { type Advice, type Finding, SparkOnK8SError } from "../../api/mod.ts";
import { shellWord } from "../../support/text.ts";

const ON_A_RUN = {
  status: "To see how it is doing",
  diagnose: "To diagnose it",
  wait: "To wait for it",
  logs: "To read its log",
  kill: "To stop it",
  delete: "To remove it",
};

/** The flags that chose where a command acts. A command that it suggests must act there too. */
export interface GivenFlags {
  kubeconfig?: string;
  context?: string;
  history?: string;
}

/** A command line to paste, with those of the flags that have a value. */
export function commandLine(words: string, flags: GivenFlags): string {
  const kept = Object.entries(flags)
    .flatMap(([name, value]) => value ? ` --${name} ${shellWord(value)}` : []);
  return `spark-on-k8s ${words}${kept.join("")}`;
}

const READ_HISTORY: readonly Advice["action"][] = [
  "status",
  "diagnose",
  "wait",
  "logs",
  "run_missed",
  "list_all",
];

/** The library's advice as a command line or a flag. */
function describeAdvice(advice: Advice, { history, ...cluster }: GivenFlags): string {
  const flags = READ_HISTORY.includes(advice.action) ? { ...cluster, history } : cluster;
  const command = (...words: (string | false | undefined)[]): string =>
    commandLine(words.filter(Boolean).join(" "), flags);
  switch (advice.action) {
    case "setup": {
      const { namespace, service_account: account = "spark", for_submitter } = advice;
      const setup = command(
        `namespace setup -n ${namespace}`,
        account !== "spark" && `--service-account ${account}`,
        for_submitter && "--submitter NAMESPACE:ACCOUNT",
      );
      return `Run \`${setup}\``;
    }
    case "doctor":
      return `To see what is missing: ${command("doctor -n", advice.namespace)}`;
    case "prune":
      return `To find runs to delete: ${command("apps prune -n", advice.namespace)}`;
    case "install_monitor": {
      const install = command("monitor install -n", advice.namespace ?? "NAMESPACE");
      return `To keep one, run \`${install}\`, or to read a folder, pass --history`;
    }
    case "test_config":
      return "To send from this machine, pass --config with a monitor's config";
    case "undeploy":
      return `To stop the deployed job: ${command("job undeploy", placeOf(advice))}`;
    case "resume":
      return `To resume it: ${command("job resume", placeOf(advice))}`;
    case "run_missed":
      return `To catch up: ${command("job run", placeOf(advice), "--missed")}`;
    case "rerun_time":
      return "To run it again, pass --rerun";
    case "wait_for_turn":
      return "To run after it, pass --wait";
    case "rerun":
      return `To run it again, submit with --rerun ${advice.rerun}`;
    case "use_namespace":
      return `Context ${advice.context} has another namespace; to look there, pass -n ${advice.namespace}`;
    case "list_all":
      return `To see all runs: ${command("apps list --all-namespaces")}`;
    case "choose_cluster":
      return "To name a kubeconfig, pass --kubeconfig";
    case "choose_context":
      return "To choose one, pass --context";
    case "diff_with_commit":
      return "To read all old files from git: spark-on-k8s job diff --base main";
    case "prune_or_keep":
      return "Nothing was changed: pass --prune to remove such jobs, or --keep to leave them";
    case "give_param":
      return "To give a param its value, pass --param NAME=VALUE";
    case "build":
      return "Run `spark-on-k8s job build` with the same file and flags first";
    case "exact_csv":
      return "For the exact text, submit with --exact-csv";
    case "assess_operator":
      return "To convert it: spark-on-k8s job assess-operator";
    default: {
      const { action, run, container, executor } = advice;
      const line = command(
        `app ${action} ${run.app_id} -n ${run.namespace}`,
        executor && `--executor ${executor}`,
        container && `--container ${container}`,
      );
      return `${ON_A_RUN[action]}: ${line}`;
    }
  }
}

function placeOf({ name, namespace }: { name: string; namespace: string }): string {
  return `${name} -n ${namespace}`;
}

/** Adds advice to a message. */
export type Adviser = (text: string, ...advice: readonly (Advice | null | undefined)[]) => string;

export function adviserFor(flags: GivenFlags): Adviser {
  return (text, ...advice) => {
    const lines = new Set(advice.flatMap((each) => each ? describeAdvice(each, flags) : []));
    return lines.size > 0 ? `${text}. ${[...lines].join("\n")}` : text;
  };
}

export function wordFinding(finding: Finding, advise: Adviser): Finding {
  return { ...finding, suggestion: advise(finding.suggestion, finding.advice) };
}

/** Adds an error's advice to its last problem. Only an offline command may leave out `advise`. */
export function wordError(
  error: SparkOnK8SError,
  advise: Adviser = adviserFor({}),
): SparkOnK8SError {
  const { code, problems, advice } = error;
  const last = problems.at(-1);
  if (!last || advice.length === 0) return error;
  return new SparkOnK8SError(
    code,
    problems.with(-1, { ...last, message: advise(last.message, ...advice) }),
  );
}
