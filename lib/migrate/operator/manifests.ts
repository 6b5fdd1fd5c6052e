import { readIfDeclared } from "../../job/discover.ts";
import { KUEUE_QUEUE } from "../../plan/steps/pods/queue.ts";
import { SERVER_ASSIGNED } from "../../pod/template.ts";
import { K8S } from "../../spark/keys.ts";
import { getOwn, isMapping, type Mapping } from "../../support/data.ts";
import { formatPath } from "../../secrets/path.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { type ByteSource, MIB, readText } from "../../support/read-file.ts";
import { scalarText } from "../../support/scalars.ts";
import { parseDocuments } from "../../yaml/parse.ts";
import type { Assessment } from "../assessment.ts";
import { Conversion } from "../conversion.ts";
import { assess } from "../draft.ts";
import { useKueue } from "../queue.ts";
import { reportUnrendered, unrenderedPaths } from "../unrendered.ts";
import { readApacheApplication } from "./apache.ts";
import { readApplication } from "./application.ts";
import { Field, type Handler, type Handlers, ignored, section, toConf } from "./field.ts";
import { readSchedule } from "./schedule.ts";

/** Room for an export of a few thousand applications. */
const MAX_MANIFEST_BYTES = 32 * MIB;
const KINDS = ["SparkApplication", "ScheduledSparkApplication"];
const KUBEFLOW_VERSIONS = ["sparkoperator.k8s.io/v1beta1", "sparkoperator.k8s.io/v1beta2"];
const APACHE_VERSIONS = ["v1alpha1", "v1beta1", "v1"].map((name) => `spark.apache.org/${name}`);
const KUEUE_PRIORITY = "kueue.x-k8s.io/priority-class";
const MANIFEST_MARKS = /(?:Scheduled)?SparkApplication\b|sparkoperator\.k8s\.io\//;

/** The place of a manifest in its file. */
export interface Source {
  /** The path of its file. */
  file: string;
  /** Counted from 1. The items of a List share its number. */
  document: number;
  /** As written. */
  kind: string | null;
}

/** A manifest of an application, assessed. */
export type Application = Source & Assessment;

/** A YAML document that is not a Spark application. */
export interface Skipped extends Source {
  /** As written. */
  api_version: string | null;
  /** Why it was not assessed. */
  reason: string;
}

/** Assesses every application in a file. A file from a folder may be any YAML, even invalid. */
export function assessManifests(
  file: string,
  { stdin, inFolder }: { stdin?: ByteSource; inFolder?: boolean } = {},
): (Application | Skipped)[] {
  const read = (): unknown[] => readDocuments(file, stdin);
  const documents = inFolder ? readIfDeclared(file, MANIFEST_MARKS, read) ?? [] : read();
  return documents.flatMap((data, index) =>
    itemsOf(data).map((manifest) => {
      const source = { file, document: index + 1, kind: textAt(manifest, "kind") };
      const reason = reasonToSkip(manifest);
      if (reason) return { ...source, api_version: textAt(manifest, "apiVersion"), reason };
      return { ...source, ...assessManifest(manifest as Mapping) };
    })
  );
}

function readDocuments(file: string, stdin: ByteSource | undefined): unknown[] {
  const text = readText(file, { limit: MAX_MANIFEST_BYTES, stdin });
  try {
    return parseDocuments(text, { file, aliases: true }).map(({ data }) => data);
  } catch (error) {
    const tag = /^[^#\n"']*\{[{%]/m.exec(text);
    if (!tag || !(error instanceof SparkOnK8SError)) throw error;
    const line = text.slice(0, tag.index).split("\n").length;
    const message =
      "is an unrendered Helm or Jinja template; render it first, as with `helm template`";
    throw new SparkOnK8SError("invalid_job", [{ file, line, column: tag[0].length - 1, message }]);
  }
}

function itemsOf(data: unknown): unknown[] {
  if (data === null) return [];
  const items = getOwn(data, "items");
  return textAt(data, "kind")?.endsWith("List") && Array.isArray(items)
    ? items.flatMap(itemsOf)
    : [data];
}

function textAt(data: unknown, ...path: string[]): string | null {
  return scalarText(path.reduce(getOwn, data)) ?? null;
}

function nameOf(manifest: unknown): string | null {
  return textAt(manifest, "metadata", "name") ?? textAt(manifest, "metadata", "generateName");
}

function reasonToSkip(manifest: unknown): string | undefined {
  if (!isMapping(manifest)) return "It is not a Kubernetes manifest.";
  if (!KINDS.includes(textAt(manifest, "kind")!)) return `Its kind is not ${KINDS.join(" or ")}.`;
  const versions = [...KUBEFLOW_VERSIONS, ...manifest.kind === KINDS[0] ? APACHE_VERSIONS : []];
  if (!versions.includes(textAt(manifest, "apiVersion")!)) {
    return `Its apiVersion is none of ${versions.join(", ")}.`;
  }
  if (/[/\\]|^\.\.?$/.test(nameOf(manifest) ?? "")) {
    return "Its name is a path, not a Kubernetes name.";
  }
  if (!isMapping(manifest.spec)) return "It has no spec.";
}

const SERVER_SET = ignored("The API server sets it.");
const DESCRIBES = ignored("They describe the resource, and never reached its pods.");

const readName: Handler = (field) => field.verdict.mapped("metadata.name");

function metadata(readLabel: (entry: Field, key: string) => void): Handler {
  return section({
    name: readName,
    generateName: readName,
    namespace: toConf(`${K8S}namespace`),
    labels: (field) =>
      field.eachEntry((entry, key) => {
        if (key === KUEUE_QUEUE) useKueue(entry.conversion, entry.text(), entry.verdict);
        else if (key === KUEUE_PRIORITY) labelPods(entry, key);
        else if (!key.startsWith("kueue.x-k8s.io/")) readLabel(entry, key);
        else {
          entry.verdict.unsupported(
            "Kueue applied it to the whole application, and now sees single pods.",
            "If it suits a single pod, add it to driver_labels or executor_labels.",
          );
        }
      }),
    annotations: DESCRIBES,
    ownerReferences: ignored("Nothing owns a run."),
    ...Object.fromEntries([...SERVER_ASSIGNED, "finalizers"].map((name) => [name, SERVER_SET])),
  });
}

function labelPods(entry: Field, key: string): void {
  entry.conversion.setConf(`${K8S}executor.label.${key}`, entry.text());
  toConf(`${K8S}driver.label.${key}`)(entry);
}

const HEAD: Handlers = {
  apiVersion: ({ verdict }) => verdict.mapped("apiVersion"),
  kind: ({ verdict }) => verdict.mapped("kind"),
};
const STATUS = ignored("It describes a past run.");
const KUBEFLOW_METADATA = metadata(labelPods);

const READERS: Record<string, Handlers> = {
  SparkApplication: { ...HEAD, metadata: KUBEFLOW_METADATA, spec: readApplication, status: STATUS },
  ScheduledSparkApplication: {
    ...HEAD,
    metadata: KUBEFLOW_METADATA,
    spec: readSchedule,
    status: STATUS,
  },
  apache: { ...HEAD, metadata: metadata(DESCRIBES), spec: readApacheApplication, status: STATUS },
};

function assessManifest(manifest: Mapping): Assessment {
  const conversion = new Conversion();
  conversion.name = nameOf(manifest) ?? "";
  const isApache = APACHE_VERSIONS.includes(manifest.apiVersion as string);
  new Field(conversion, [], manifest).visit(READERS[isApache ? "apache" : manifest.kind as string]);
  findUnrendered(conversion, manifest);
  return assess(conversion);
}

/** A quoted template is valid YAML, so only its text gives it away. */
function findUnrendered(conversion: Conversion, { metadata, spec }: Mapping): void {
  const { annotations: _, managedFields: __, ...naming } = isMapping(metadata) ? metadata : {};
  const paths = unrenderedPaths({ metadata: naming, spec }, []);
  if (paths.length === 0) return;
  const verdicts = new Map(conversion.verdicts.map((verdict) => [verdict.source, verdict]));
  for (const path of paths) {
    const nearest = path.map((_, end) => verdicts.get(formatPath(path.slice(0, end + 1))))
      .findLast(Boolean);
    reportUnrendered(nearest ?? conversion.verdictOn(formatPath(path)));
  }
}
