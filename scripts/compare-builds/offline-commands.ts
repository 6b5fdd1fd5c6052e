// The commands that need no cluster. They run in a folder with `examples` and `inputs` in it, and
// write only to `out`.
import { join } from "pathe";
import { filesBelow, JOB_HEAD, jobData } from "../../tests/support/files.ts";
import { type Command, command, json } from "./build.ts";

const SECRET_CONF = { "spark.hadoop.fs.s3a.secret.key": "correct-horse-battery" };
const SQL = { app_path: undefined, sql: "SELECT :n; SELECT '${spark.app.name}'" };
const SIDECAR = { containers: [{ name: "driver" }, { name: "proxy", image: "example/proxy" }] };

/** One job for each feature that the examples leave out. */
const SPECS: Record<string, object> = {
  plain: {},
  jvm: { app_path: "local:///app.jar", class_name: "a.Main", packages: ["a:b:1"] },
  sql: SQL,
  "sql-secret": { ...SQL, spark_conf: SECRET_CONF, record_metrics: true, retries: 1 },
  secrets: { spark_conf: SECRET_CONF, app_arguments: ["--password", "correct-horse-battery"] },
  urls: { app_arguments: ["jdbc:postgresql://db/x?password=hunter22", "https://a:hunter22@b/"] },
  "from-secrets": { spark_conf_from_secrets: { "spark.a": { name: "a", key: "b" } } },
  local: { local_mode: true, short_job: true, max_runtime: "2h", ttl_after_finished: "1d" },
  dynamic: { executor_instances: { min: 1, max: 9 }, ui_reverse_proxy: true },
  expand: { expand_env: true, app_arguments: ["$(HOME)", "$$(HOME)"] },
  folder: { files: ["../examples/team/src"], app_path: "src/orders.py", retries: 2 },
  recorded: { record_metrics: true, schedule: "@yearly" },
  always: { restart: "always" },
  templates: { driver_pod_template: { spec: SIDECAR }, executor_pod_template: { spec: SIDECAR } },
  "template-secret": {
    driver_pod_template: {
      spec: { containers: [{ name: "driver", env: [{ name: "API_TOKEN", value: "hunter22" }] }] },
    },
  },
  kueue: { queue: { scheduler: "kueue", name: "a" } },
  volcano: { queue: { scheduler: "volcano" } },
  yunikorn: { queue: { scheduler: "yunikorn" } },
  "bad-setting": { imgae: "x", retries: "many" },
  "bad-label": { driver_labels: { "a b": "c d" } },
  "bad-size": { driver_resources: { memory: "1 lot" }, executor_instances: { min: 5, max: 2 } },
  "bad-conf": { spark_conf: { "spark.master": "yarn", "spark.executor.memroy": "1g" } },
  "bad-file": { files: ["absent.py"] },
  "bad-template": { driver_pod_template: { spec: { contaners: [] } } },
  "bad-schedule": { schedule: { cron: "61 * * * *", time_zone: "Mars/Olympus" } },
  "bad-param": { app_arguments: ["${params.absent}"] },
  "bad-sql": { ...SQL, sql: "SELECT 'open" },
};

export const INPUTS: Record<string, string | object> = {
  ...Object.fromEntries(
    Object.entries(SPECS).map(([name, spec]) => [
      `inputs/${name}.yaml`,
      jobData(spec, "sql" in spec ? { params: { n: { type: "integer", default: 1 } } } : {}, name),
    ]),
  ),
  "inputs/yaml-unclosed.yaml": `${JOB_HEAD}  app_arguments: [a\n`,
  "inputs/yaml-twice.yaml": `${JOB_HEAD}  image: other\n`,
  "inputs/yaml-tab.yaml": `${JOB_HEAD}\tretries: 1\n`,
  "inputs/yaml-documents.yaml": `${JOB_HEAD}---\n${JOB_HEAD}`,
  "inputs/yaml-scalars.yaml":
    `${JOB_HEAD}  app_arguments: [010, 1.10, 1e3, no, 2027-01-02, 0x1F]\n`,
  "inputs/yaml-anchors.yaml":
    `${JOB_HEAD}  driver_labels: &a { a: b }\n  executor_labels: { <<: *a, c: d }\n`,
  "inputs/yaml-empty.yaml": "",
  "inputs/yaml-list.yaml": "- a\n",
  "inputs/extends-itself.yaml": `${JOB_HEAD}extends: extends-itself.yaml\n`,
};

const COMMANDS = Object.entries({
  job: "init validate plan fit submit tune deploy undeploy list render diff assess-operator " +
    "import schema export",
  app: "submit status wait logs diagnose report ui kill delete cancel",
  apps: "list prune",
  sql: "submit",
  connect: "start exec open stop",
  namespace: "setup",
}).flatMap(([group, names]) => names.split(" ").map((name) => `${group} ${name}`))
  .concat("console", "doctor", "completions");

const yaml = (line: string): Command => ({ ...command(line), prints: "yaml" });

function forJobFile(file: string): Command[] {
  return [
    json(`job validate ${file} --all-profiles`),
    json(`job plan ${file} --explain`),
    json(`job plan ${file} --show-secrets`),
    command(`job plan ${file}`),
    yaml(`job render ${file}`),
    json(`job export ${file}`),
    json(`job diff examples/pi.yaml ${file}`),
  ];
}

function forEventLog(log: string): Command[] {
  return [
    json(`app report --event-log ${log} --cores 3 --cpu-price 0.04 --memory-price 0.005`),
    json(`job tune examples/pi.yaml --event-log ${log} --succeeded`),
  ];
}

/** With no kubeconfig, a command for a cluster gets as far as looking for one. */
function forEveryCommand(name: string): Command[] {
  return [
    command(`${name} --help`),
    json(`${name} --no-such-flag`),
    json(`${name} absent.yaml surplus`),
    json(`${name} examples/nightly.yaml`),
    json(name),
  ];
}

const PI = "examples/pi.yaml";
const ORDERS = "examples/team/jobs/orders.yaml";
const SPARK_SUBMIT = "spark-submit --deploy-mode cluster --conf spark.kubernetes.container.image=a";

const OTHERS: Command[] = [
  ...["", "--help", "job", "jbo plan", "job pln", "completions tcsh"].map((it) => command(it)),
  ...["bash", "zsh", "fish"].map((shell) => command(`completions ${shell}`)),
  { ...command("--version"), prints: "data" },
  yaml("job init -"),
  command("job init out/a.yaml --name b --image c:1 --path local:///d.py -n e"),
  json("job validate examples --all-profiles"),
  json("job validate inputs"),
  command("job validate inputs --output github"),
  json(`job validate ${PI} --max-cpu 0.1`),
  { ...json("job validate -"), stdin: JOB_HEAD },
  yaml(`job plan ${PI} --output yaml --profile large`),
  json("job plan examples/team/jobs --profile production"),
  ...[
    "--max-cpu 64 --max-memory-mib 100",
    "--profile absent",
    "--image=b:2 -n c --conf spark.a=b=c --set executor_instances.max=20 -- --x -y",
    "--image a --image b",
    "--set retries",
    "--set absent=1",
    "--max-cpu many",
    "--max-cpu -1",
    "--max-cpu",
    "--explain=false",
    "--showSecrets",
    "-nother",
  ].map((flags) => json(`job plan ${PI} ${flags}`)),
  ...[
    "--param date=2027-01-02 --profile production",
    "--param date=tomorrow",
    "--param date=2027-01-02 --param region=asia",
    "--each date=2027-01-30..2027-02-02 --each region=eu,us",
    "--each date=2027-02-02..2027-01-30",
  ].map((flags) => json(`job plan ${ORDERS} ${flags}`)),
  json("job plan examples/lakehouse/merge.yaml --param date=2027-01-02"),
  json("job render examples/nightly.yaml --profile production"),
  json(`job diff ${PI} --to large --exit-code`),
  json(`job diff ${PI} --base absent`),
  json("job diff examples/team inputs/plain.yaml --base main --exit-code"),
  json("job assess-operator examples/spark-application.yaml --draft-dir out"),
  json(`job import --draft-dir out -- ${SPARK_SUBMIT} --executor-memory 4g local:///a.py b`),
  json(`job import -- ${SPARK_SUBMIT} --conf spark.a.password=hunter22 --keytab k a.jar`),
  yaml(`job import -- ${SPARK_SUBMIT} --class a.B --jars c.jar local:///a.jar`),
  json("namespace setup -n spark --submitter ci:runner --dry-run"),
  yaml("namespace setup -n spark --service-account other --dry-run"),
  json("namespace setup -n Not_A_Name --dry-run"),
  json("app submit --image a --path local:///a.py --driver-memory lots"),
  json("app submit --image a --path local:///a.py --wait --no-wait"),
  { ...json("app submit --settings -"), stdin: '{"image": 1}' },
  json("app wait --receipt examples/pi.yaml"),
  json("app report --event-log examples/pi.yaml"),
  json("apps list --since never"),
  json("apps prune --status absent"),
];

function forOutsideData(data: string): Command[] {
  const inside = (name: string): string[] =>
    [...Deno.readDirSync(join(data, name))].map((entry) => join(data, name, entry.name)).sort();
  const plan = (spec: object): Command => ({
    ...json("job plan -"),
    stdin: JSON.stringify(jobData(spec)),
  });
  const sizes = Deno.readTextFileSync(join(data, "capacity.jsonl")).trim().split("\n");
  return [
    ...inside("operator").map((file) => json(`job assess-operator ${file} --draft-dir out`)),
    ...inside("templates").map((file) =>
      plan({ driver_pod_template: file, executor_pod_template: file })
    ),
    ...inside("cases").flatMap((folder) => forJobFile(`${folder}/job.yaml`)),
    ...inside("event-logs").flatMap(forEventLog),
    ...sizes.map((line) => JSON.parse(line)).map(({ conf, template }) =>
      plan({ spark_conf: conf, executor_pod_template: template })
    ),
  ];
}

export function offlineCommands(folder: string, data: string | undefined): Command[] {
  const below = (name: string): string[] =>
    [...filesBelow(join(folder, name))].map((file) => file.slice(folder.length + 1)).sort();
  const jobFiles = [...below("examples"), ...below("inputs")].filter((it) => it.endsWith(".yaml"));
  return [
    ...COMMANDS.flatMap(forEveryCommand),
    ...jobFiles.flatMap(forJobFile),
    ...below("event-logs").flatMap(forEventLog),
    ...OTHERS,
    ...data ? forOutsideData(data) : [],
  ];
}
