// The SparkApplication of the Apache operator, which leaves nearly everything to Spark's conf.
import { type Role, ROLES } from "../../pod/template.ts";
import { COMMON_IMAGE, FILE_LISTS, K8S, KEYS } from "../../spark/keys.ts";
import { scalarText } from "../../support/scalars.ts";
import { splitList } from "../../support/text.ts";
import { overrule } from "../conversion.ts";
import { readMainFile, readMode } from "./application.ts";
import {
  BACK_OFF,
  expireAfter,
  INGRESS,
  NOT_RETRIED,
  RESTART_DELAY,
  restartAlways,
  retry,
  SUSPEND,
} from "./controller-fields.ts";
import { type Field, type Handler, ignored, section, toConf, unsupported } from "./field.ts";

const PYTHON_RUNNER = "org.apache.spark.deploy.PythonRunner";
const VERSION = "{{SPARK_VERSION}}";
const DEFAULT_RESTARTS = 3;
const BY_THE_IMAGE = ignored("The image decides the version.");

export function readApacheApplication(spec: Field): void {
  const { settings } = spec.conversion;
  spec.visit({
    sparkConf: readConf,
    runtimeVersions: section({
      sparkVersion: fillInVersion,
      scalaVersion: BY_THE_IMAGE,
      jdkVersion: BY_THE_IMAGE,
    }),
    jars: mainFile(FILE_LISTS.jars),
    pyFiles: mainFile(FILE_LISTS.python),
    sparkRFiles: mainFile(FILE_LISTS.files),
    mainClass: readMainClass,
    files(field): void {
      if (field.conversion.conf.has(FILE_LISTS.files)) return field.verdict.replaced("spark.files");
      toConf(FILE_LISTS.files)(field);
      field.verdict.approximated("The operator did not hand these to Spark; the draft does.");
    },
    driverArgs: (field) =>
      field.conversion.setSetting("app_arguments", field.texts(), field.verdict),
    proxyUser: (field) => field.conversion.setProxyUser(field.text(), field.verdict),
    deploymentMode: readMode,
    driverSpec: roleSpec("driver"),
    executorSpec: roleSpec("executor"),
    applicationTolerations: TOLERATIONS,
    suspend: SUSPEND,
    driverServiceIngressList: INGRESS,
    driverHttpRouteList: INGRESS,
    driverGrpcRouteList: INGRESS,
    configMapSpecs: unsupported(
      "No ConfigMap is made from it.",
      "Create each one in the namespace; the draft's volumes keep their names.",
    ),
  });
  // With no file, the main class is on the image's class path.
  if (settings.class_name) settings.app_path ??= "spark-internal";
}

function readConf(field: Field): void {
  field.eachEntry((entry, key) => {
    const own = key === `${K8S}namespace` && field.conversion.conf.get(key);
    if (own) overrule(entry.verdict, own.verdict, own.value === entry.text());
    else toConf(key)(entry);
  });
}

function fillInVersion(field: Field): void {
  const images = [COMMON_IMAGE, ...ROLES.map((role) => KEYS[role].image)]
    .flatMap((key) => field.conversion.conf.get(key) ?? [])
    .filter(({ value }) => value.includes(VERSION));
  if (images.length === 0) return BY_THE_IMAGE(field);
  for (const image of images) image.value = image.value.split(VERSION).join(field.text());
  field.verdict.mapped("spec.image");
}

/** The first file that these fields name is the main file, and the others are dependencies. */
function mainFile(listKey: string): Handler {
  return (field) => {
    const { conversion, verdict } = field;
    const [main, ...others] = splitList(field.text());
    if (!main) return verdict.ignored("It is empty.");
    if (conversion.settings.app_path) return verdict.replaced("the main file of an earlier field");
    readMainFile(field, main);
    if (others.length === 0) return;
    if (!conversion.conf.has(listKey)) conversion.setConf(listKey, others.join(","));
    else verdict.approximated(`${listKey} replaces all its files but the first.`);
  };
}

function readMainClass(field: Field): void {
  if (field.text() === PYTHON_RUNNER) {
    field.verdict.mapped("spec.app_path", "Spark picks this class for a Python file.");
  } else field.conversion.setSetting("class_name", field.text(), field.verdict);
}

function roleSpec(role: Role): Handler {
  return section({
    podTemplateSpec({ conversion, value, verdict }): void {
      overrule(conversion.takeConf(`${K8S}${role}.podTemplateFile`)?.verdict, verdict, false);
      const container = conversion.takeConf(`${K8S}${role}.podTemplateContainerName`);
      container?.verdict?.mapped(`spec.${role}_pod_template`, "That container now comes first.");
      conversion.setTemplate(role, value, container?.value, verdict);
    },
  });
}

const ONLY_STATUS = ignored("It only decides the status that the operator reports.");
const ONLY_CLEANUP = ignored("It only paces the operator's own cleanup.");

const TOLERATIONS = section({
  restartConfig: readRestartConfig,
  ttlAfterStopMillis: readLifetime,
  resourceRetainDurationMillis: readLifetime,
  resourceRetainPolicy(field): void {
    field.verdict.mapped("kind", "A finished driver stays until it expires or is pruned.");
    if (field.text() !== "Always") field.verdict.approximated("The operator deleted it sooner.");
  },
  applicationTimeoutConfig: section({
    driverStartTimeoutMillis(field): void {
      field.conversion.setSetting("startup_timeout", seconds(field), field.verdict);
      field.verdict.approximated("This limit applies only while a submit waits.");
    },
    driverReadyTimeoutMillis: ({ verdict }) =>
      verdict.approximated("A driver that runs and is not ready is no longer stopped."),
    executorStartTimeoutMillis: ignored(
      "This field has an effect only together with instanceConfig.initExecutors.",
    ),
    forceTerminationGracePeriodMillis: ONLY_CLEANUP,
    terminationRequeuePeriodMillis: ONLY_CLEANUP,
  }),
  instanceConfig: section({
    initExecutors(field): void {
      if (field.count() === 0) return field.verdict.ignored("It is off.");
      field.verdict.unsupported(
        "Nothing stops a run that gets too few executors.",
        "Reserve them with a queue of Volcano or YuniKorn, or bound the run with max_runtime.",
      );
    },
    minExecutors: ONLY_STATUS,
    maxExecutors: ONLY_STATUS,
  }),
});

function seconds(field: Field): number {
  return Math.ceil(field.integer() / 1000);
}

function readLifetime(field: Field): void {
  if (field.integer() < 0) field.verdict.ignored("It is off.");
  else expireAfter(field, seconds(field));
}

function readRestartConfig(field: Field): void {
  const policy = scalarText(field.peek("restartPolicy")) ?? "Never";
  const by = (onFailure: Handler, always: Handler): Handler =>
    policy === "Never" ? NOT_RETRIED : policy === "Always" ? always : onFailure;
  const noLimit: Handler = ({ verdict }) =>
    verdict.approximated("Kubernetes sets no limit on these restarts.");
  const limit = (read: Handler): Handler => by(policy === "OnFailure" ? read : noLimit, noLimit);
  const backOff = by(BACK_OFF, RESTART_DELAY);
  field.visit({
    restartPolicy(type): void {
      if (policy === "Never") type.verdict.mapped("kind", "A run is never restarted.");
      else if (policy === "OnFailure") retry(type, DEFAULT_RESTARTS);
      else if (policy === "OnInfrastructureFailure") {
        retry(type, 0);
        type.verdict.approximated("A driver that cannot start is waited for, and is not replaced.");
      } else if (policy === "Always") {
        restartAlways(type);
        noLimit(type);
      } else type.expect("Never, OnFailure, OnInfrastructureFailure or Always");
    },
    maxRestartAttempts: limit((most) => retry(most, most.count())),
    maxRestartOnFailure: limit((most) =>
      retry(most, Math.min(most.count(), field.conversion.settings.retries as number))
    ),
    maxRestartOnSchedulingFailure: by(noLimit, noLimit),
    restartBackoffMillis: backOff,
    restartBackoffMillisForFailure: backOff,
    restartBackoffMillisForSchedulingFailure: backOff,
    restartCounterResetMillis: by((reset) => {
      if (reset.integer() < 0) reset.verdict.ignored("It is off.");
      else reset.verdict.approximated("The count of retries is never reset.");
    }, NOT_RETRIED),
  });
}
