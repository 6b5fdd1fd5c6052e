import { parse as parseProperties } from "dot-properties";
import { basename } from "pathe";
import { K8S } from "../../spark/keys.ts";
import { readText } from "../../support/read-file.ts";
import { hideValueInKey } from "../../secrets/path.ts";
import type { Assessment } from "../assessment.ts";
import { Conversion } from "../conversion.ts";
import { assess } from "../draft.ts";
import { isUnrendered, reportUnrendered } from "../unrendered.ts";
import {
  CONF_OPTIONS,
  parseSubmitCommand,
  PROPERTIES_OPTIONS,
  refuse,
  type SubmitCommand,
} from "./command-line.ts";
import { inlineTemplates, readPodGroupTemplate, shipLocalFiles } from "./local-files.ts";

/** Drafts a job file that will stand in `directory` from a spark-submit command line. */
export function importSubmitCommand(words: readonly string[], directory: string): Assessment {
  const command = parseSubmitCommand(words);
  const conversion = new Conversion();
  readOptions(conversion, command);
  const main = conversion.verdictOn("application file");
  conversion.setSetting("app_path", command.appPath, main);
  if (isUnrendered(command.appPath)) reportUnrendered(main);
  if (command.appArguments.length > 0) {
    const verdict = conversion.verdictOn("application arguments");
    conversion.setSetting("app_arguments", command.appArguments, verdict);
    // The shell splits an unquoted template into words.
    if (isUnrendered(command.appArguments.join(" "))) reportUnrendered(verdict);
  }
  readMaster(conversion);
  const name = conversion.takeConf("spark.app.name");
  name?.verdict?.mapped("metadata.name");
  conversion.name = name?.value ?? (conversion.settings.class_name as string | undefined) ??
    basename(command.appPath.replace(/[?#].*/s, "")).replace(/\.\w+$/, "");
  inlineTemplates(conversion);
  readPodGroupTemplate(conversion);
  shipLocalFiles(conversion, directory);
  if (!command.options.some(([option]) => option === "--properties-file")) {
    conversion.notes.push(
      "If you rely on spark-defaults.conf, import again with --properties-file.",
    );
  }
  return assess(conversion, directory);
}

/** A named option beats `--conf`, which beats a properties file, whatever their order. */
function readOptions(conversion: Conversion, { options }: SubmitCommand): void {
  const rank = (name: string): number =>
    name === "--conf"
      ? 2
      : PROPERTIES_OPTIONS.includes(name)
      ? PROPERTIES_OPTIONS.indexOf(name)
      : 3;
  for (const [name, value] of options.toSorted(([a], [b]) => rank(a) - rank(b))) {
    if (PROPERTIES_OPTIONS.includes(name)) readProperties(conversion, value);
    else if (name === "--conf") {
      const [, key, text] = /^([^=]+)=(.*)$/s.exec(value) ?? refuse(name, "expected KEY=VALUE");
      addConf(conversion, `--conf ${hideValueInKey(key)}`, key, text);
    } else readOption(conversion, name, value);
  }
}

function readProperties(conversion: Conversion, file: string): void {
  for (const [key, value] of Object.entries(parseProperties(readText(file)))) {
    addConf(conversion, `${file}: ${key}`, key, String(value).trim());
  }
}

function addConf(conversion: Conversion, source: string, key: string, value: string): void {
  const verdict = conversion.verdictOn(source);
  if (key.startsWith("spark.")) conversion.setConf(key, value, verdict);
  else verdict.ignored('spark-submit skips a key without "spark.".');
  if (isUnrendered(`${key}=${value}`, key)) reportUnrendered(verdict);
}

function readOption(conversion: Conversion, name: string, value: string): void {
  const verdict = conversion.verdictOn(name);
  const key = CONF_OPTIONS.get(name);
  if (key) conversion.setConf(key, value, verdict);
  else if (name === "--class") conversion.setSetting("class_name", value, verdict);
  else if (name === "--proxy-user") conversion.setProxyUser(value, verdict);
  else if (name === "--load-spark-defaults") {
    verdict.unsupported("No Spark installation is read.", "Import again with --properties-file.");
  } else verdict.ignored("It changes nothing in a run on Kubernetes.");
  if (isUnrendered(value)) reportUnrendered(verdict);
  if (name === "--keytab") {
    verdict.approximated(
      "The driver must have the keytab at this path.",
      "Mount it from a Secret.",
    );
  }
}

function readMaster(conversion: Conversion): void {
  const master = conversion.takeConf("spark.master");
  master?.verdict?.ignored("Choose the cluster with a kubeconfig context.");
  if (master && !master.value.startsWith("k8s:")) {
    refuse("--master", "only a command for Kubernetes (k8s://...) can be imported");
  }
  const mode = conversion.takeConf("spark.submit.deployMode");
  const verdict = mode?.verdict ?? conversion.verdictOn("--deploy-mode");
  verdict.mapped("kind", "The driver always runs in a pod of its own.");
  if (mode?.value !== "cluster") {
    verdict.approximated("This command ran it on the submitting machine.");
  }
  const context = conversion.takeConf(`${K8S}context`);
  context?.verdict?.ignored("Give it when you submit, or in the job's kubernetes section.");
}
