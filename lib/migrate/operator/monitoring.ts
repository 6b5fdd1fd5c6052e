import { parse as parseProperties } from "dot-properties";
import { DEFAULT_NAMESPACE } from "../../job/settings.ts";
import type { Role } from "../../pod/template.ts";
import { K8S, KEYS } from "../../spark/keys.ts";
import { toYaml } from "../../yaml/output.ts";
import type { Conversion } from "../conversion.ts";
import { type Field, type Handler, ignored, toConf } from "./field.ts";

const METRICS_CONF = "spark.metrics.conf";
const CONFIG_ANNOTATION = "jmx-exporter-config";
const [CONFIG_DIRECTORY, CONFIG_FILE] = ["/etc/metrics/conf", "prometheus.yaml"];

/** The exporter finds only what Spark publishes to JMX. */
const JMX_SINK = {
  "*.sink.jmx.class": "org.apache.spark.metrics.sink.JmxSink",
  "driver.source.jvm.class": "org.apache.spark.metrics.source.JvmSource",
  "executor.source.jvm.class": "org.apache.spark.metrics.source.JvmSource",
};

interface Exporter {
  jmxExporterJar?: string;
  port: string;
  portName: string;
  configFile?: string;
  configuration?: string;
}

/** Reads `spec.monitoring`, after the Java options that it adds to. */
export function readMonitoring(field: Field): void {
  const { conversion } = field;
  const exporter: Exporter = { port: "8090", portName: "jmx-exporter" };
  const exposeTo = (role: Role): Handler => (switched) => {
    if (!switched.flag()) return switched.verdict.ignored("It is off.");
    if (!exporter.jmxExporterJar) return switched.verdict.ignored("No exporter is named.");
    expose(switched, role, exporter);
  };
  const hasFile = !!field.peek("metricsPropertiesFile");
  const exposes = field.isOn("exposeDriverMetrics") || field.isOn("exposeExecutorMetrics");
  field.visit({
    prometheus: exposes
      ? (prometheus) => readExporter(prometheus, exporter)
      : ignored("Neither the driver's metrics nor the executors' are exposed."),
    exposeDriverMetrics: exposeTo("driver"),
    exposeExecutorMetrics: exposeTo("executor"),
    metricsPropertiesFile: toConf(METRICS_CONF),
    metricsProperties: hasFile ? ignored("The operator reads only the file.") : (properties) => {
      setMetrics(conversion, parseProperties(properties.text()));
      properties.verdict.mapped("spec.spark_conf", `Each line is now a ${METRICS_CONF}.* key.`);
    },
  });
  if (!field.peek("prometheus")) return;
  const namespace = conversion.conf.get(`${K8S}namespace`)?.value ?? DEFAULT_NAMESPACE;
  conversion.setConf("spark.metrics.namespace", `${namespace}.${conversion.name}`);
  if (!hasFile && !field.peek("metricsProperties")) setMetrics(conversion, JMX_SINK);
}

function setMetrics(conversion: Conversion, properties: object): void {
  conversion.takeConf(METRICS_CONF)?.verdict?.replaced("the metrics properties of spec.monitoring");
  for (const [key, value] of Object.entries(properties)) {
    conversion.setDefaultConf(`${METRICS_CONF}.${key}`, String(value).trim());
  }
}

function readExporter(field: Field, exporter: Exporter): void {
  const keep = (name: keyof Exporter, target: string): Handler => (part) => {
    exporter[name] = part.text();
    part.verdict.mapped(target);
  };
  field.visit({
    jmxExporterJar: keep("jmxExporterJar", "spec.spark_conf"),
    port: keep("port", "spec.spark_conf"),
    portName: keep("portName", "spec.driver_pod_template"),
    configFile: keep("configFile", "spec.spark_conf"),
    configuration: field.peek("configFile")
      ? ignored("The operator reads only the file.")
      : keep("configuration", "spec.driver_pod_template"),
  });
  if (!exporter.jmxExporterJar) {
    field.verdict.unsupported(
      "It names no jmxExporterJar.",
      "Set jmxExporterJar, and assess the application again.",
    );
  } else if (!exporter.configFile && !exporter.configuration) {
    field.verdict.mapped("spec.driver_pod_template");
    field.verdict.approximated(
      "The draft's rules name metrics as the operator's default ones do, and export more of them.",
    );
  }
}

function expose({ conversion, verdict }: Field, role: Role, exporter: Exporter): void {
  const { jmxExporterJar, port, portName, configFile, configuration } = exporter;
  const file = configFile || mountConfig(conversion, role, configuration || defaultRules(role));
  const [key, agent] = [
    `spark.${role}.extraJavaOptions`,
    `-javaagent:${jmxExporterJar}=${port}:${file}`,
  ];
  const options = conversion.conf.get(key);
  if (options) options.value += ` ${agent}`;
  else conversion.setConf(key, agent, verdict);
  if (options?.verdict?.source.includes(".sparkConf")) {
    options.verdict.approximated(
      "The operator put its agent in place of these; the draft has both.",
    );
  }
  for (const [name, value] of Object.entries({ scrape: "true", port, path: "/metrics" })) {
    conversion.setConf(`${KEYS[role].annotations}prometheus.io/${name}`, value);
  }
  const ports = conversion.container(role).ports ??= [];
  if (!ports.some(({ containerPort }) => String(containerPort) === port)) {
    ports.push({ name: portName, containerPort: Number(port) });
  }
  verdict.mapped(["spark_conf", key], "The pod also gets the port and the annotations to scrape.");
}

/**
 * The agent reads its file as the JVM starts, before an executor fetches shipped files. So the text
 * is an annotation, which the downward API turns into a file. Returns that file's path.
 */
function mountConfig(conversion: Conversion, role: Role, text: string): string {
  const fieldRef = { fieldPath: `metadata.annotations['${CONFIG_ANNOTATION}']` };
  const name = CONFIG_ANNOTATION;
  const downwardAPI = { items: [{ path: CONFIG_FILE, fieldRef }] };
  (conversion.podSpec(role).volumes ??= []).push({ name, downwardAPI });
  (conversion.container(role).volumeMounts ??= []).push({ name, mountPath: CONFIG_DIRECTORY });
  ((conversion.templates[role]!.metadata ??= {}).annotations ??= {})[CONFIG_ANNOTATION] = text;
  return `${CONFIG_DIRECTORY}/${CONFIG_FILE}`;
}

/** Spark names a bean NAMESPACE.NAME.PROCESS.SOURCE.METRIC. The first rule that matches wins. */
function defaultRules(role: Role): string {
  const rule = (metric: string, name: string, labels = {}, attribute = "Value"): object => ({
    pattern: String.raw`metrics<name=([^.]+)\.(.+?)\.${metric}(?:, type=\w+)?><>${attribute}`,
    name: `spark_${name}${attribute === "Count" ? "_count" : ""}`,
    type: attribute === "Count" ? "COUNTER" : "GAUGE",
    labels: { app_namespace: "$1", app_id: "$2", ...labels },
  });
  const both = (metric: string, name: string, labels = {}): object[] =>
    ["Value", "Count"].map((attribute) => rule(metric, name, labels, attribute));
  const rules = role === "executor"
    ? both(String.raw`(\d+)\.(?:executor\.)?([^,]+)`, "executor_$4", { executor_id: "$3" })
    : [
      rule(String.raw`driver\..+\.StreamingMetrics\.streaming\.([^,]+)`, "streaming_driver_$3"),
      rule(String.raw`driver\.spark\.streaming\.(.+)\.([^,]+)`, "structured_streaming_driver_$4", {
        query_name: "$3",
      }),
      ...both(String.raw`driver\.([^,]+)`, "driver_$3"),
    ];
  return toYaml({ lowercaseOutputName: true, rules });
}
