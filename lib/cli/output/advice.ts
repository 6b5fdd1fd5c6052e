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

/** The library's advice as a command line or a flag. */
function describeAdvice(advice: Advice): string {
  switch (advice.action) {
    case "setup": {
      const { namespace, service_account: account = "spark", for_submitter } = advice;
      const flags = [
        account !== "spark" && ` --service-account ${account}`,
        for_submitter && " --submitter NAMESPACE:ACCOUNT",
      ];
      return `Run \`spark-on-k8s namespace setup -n ${namespace}${
        flags.filter(Boolean).join("")
      }\``;
    }
    case "doctor":
      return `To see what is missing: spark-on-k8s doctor -n ${advice.namespace}`;
    case "prune":
      return `To find runs to delete: spark-on-k8s apps prune -n ${advice.namespace}`;
    case "install_monitor":
      return `To keep one, run \`spark-on-k8s monitor install -n ${
        advice.namespace ?? "NAMESPACE"
      }\`, ` +
        "or to read a folder, pass --history";
    case "test_config":
      return "To send from this machine, pass --config with a monitor's config";
    case "undeploy":
      return `To stop the deployed job: spark-on-k8s job undeploy ${advice.name} -n ${advice.namespace}`;
    case "resume":
      return `To resume it: spark-on-k8s job resume ${advice.name} -n ${advice.namespace}`;
    case "run_missed":
      return `To catch up: spark-on-k8s job run ${advice.name} -n ${advice.namespace} --missed`;
    case "rerun_time":
      return "To run it again, pass --rerun";
    case "wait_for_turn":
      return "To run after it, pass --wait";
    case "rerun":
      return `To run it again, submit with --rerun ${advice.rerun}`;
    case "use_namespace":
      return `Context ${advice.context} has another namespace; to look there, pass -n ${advice.namespace}`;
    case "list_all":
      return "To see all runs: spark-on-k8s apps list --all-namespaces";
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
      const command = `spark-on-k8s app ${action} ${run.app_id} -n ${run.namespace}`;
      const flags = [executor && `--executor ${executor}`, container && `--container ${container}`];
      return `${ON_A_RUN[action]}: ${[command, ...flags].filter(Boolean).join(" ")}`;
    }
  }
}

/** Adds advice to a message. */
export type Adviser = (text: string, ...advice: readonly (Advice | null | undefined)[]) => string;

const READ_HISTORY: readonly Advice["action"][] = [
  "status",
  "diagnose",
  "wait",
  "logs",
  "run_missed",
  "list_all",
];

/** For a command that was given this history folder, which the commands that it suggests need too. */
export function adviserFor(history?: string): Adviser {
  const describe = (advice: Advice): string =>
    history && READ_HISTORY.includes(advice.action)
      ? `${describeAdvice(advice)} --history ${shellWord(history)}`
      : describeAdvice(advice);
  return (text, ...advice) => {
    const lines = new Set(advice.flatMap((each) => each ? describe(each) : []));
    return lines.size > 0 ? `${text}. ${[...lines].join("\n")}` : text;
  };
}

/** A command that takes --history uses its terminal's instead. */
export const withAdvice: Adviser = adviserFor();

export function wordFinding(finding: Finding, advise: Adviser): Finding {
  return { ...finding, suggestion: advise(finding.suggestion, finding.advice) };
}

/** Returns the error with its advice added to the message of its last problem. */
export function wordError(error: SparkOnK8SError, advise: Adviser = withAdvice): SparkOnK8SError {
  const { code, problems, advice } = error;
  const last = problems.at(-1);
  if (!last || advice.length === 0) return error;
  return new SparkOnK8SError(
    code,
    problems.with(-1, { ...last, message: advise(last.message, ...advice) }),
  );
}
