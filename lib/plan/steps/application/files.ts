import { dirname } from "pathe";
import { CONFIG_MAP_LIMIT, FILES_DIRECTORY, WAYS_TO_SHIP_MORE } from "../../../job/files.ts";
import { isWithin } from "../../../pod/mounts.ts";
import { DATA_KEY } from "../../../pod/names.ts";
import { EXTEND_PYTHON_PATH_SH } from "../../../programs/embedded.ts";
import { FILE_LISTS, K8S, PACKAGES } from "../../../spark/keys.ts";
import { compact, isEmpty, mapValues } from "../../../support/data.ts";
import { hideEmbeddedSecrets } from "../../../secrets/text.ts";
import { byteLength } from "../../../support/text.ts";
import { PACKAGES_JAR } from "../../../job/image-recipe.ts";
import type { BuildContext } from "../context.ts";
import { setDriverVariable } from "../routing/route-secrets.ts";
import { hasFilesInImage, linkImageFiles, shareImageFiles } from "./image-files.ts";
import { shippedName, shippedUrl } from "./shipped-names.ts";
import {
  archiveName,
  ARCHIVES_DIRECTORY,
  CONFIG_MAP_VOLUME,
  isPacked,
  UNPACKED_VOLUME,
} from "./unpack.ts";

const WHEELS_DIRECTORY = "/opt/spark/job-wheels";
const ORIGIN = ["files"];

/** The working directory and the user of Spark's own images. */
export const WORK_DIRECTORY = "/opt/spark/work-dir";
const SPARK_UID = 185;

/**
 * Makes Spark copy the listed files to the driver's working directory, and unpack archives. Only
 * then does it load `packages` before it fetches any file.
 */
const SUBMIT_IN_DRIVER = `${K8S}submitInDriver`;

/** Whether Spark cannot read a URL with its own jars. */
function needsConnector(uri: string): boolean {
  return /^(?!(?:file|local|https?|ftp|hdfs):)[a-z][a-z\d+.-]+:\/\//i.test(uri);
}

export const LIST_KEYS: string[] = Object.values(FILE_LISTS);

/** Puts generated files, and the job's own unless its image has them, in a ConfigMap. */
export function shipFiles(
  context: BuildContext,
  generated: Record<string, string>,
  mainFile: string,
): void {
  const { files, items, size } = context.job.shipment;
  if (files.length === 0 && context.kind !== "sql") return;
  const origin = files.length > 0 ? ORIGIN : ["sql"];
  if (hasFilesInImage(context)) {
    mountBesideImageFiles(context, generated);
    return shareImageFiles(context, mainFile);
  }
  const hasFolder = items.some(({ isFolder }) => isFolder);
  // Python finds only what stands beside its main file.
  if (hasFolder && context.kind === "python" && (shippedName(mainFile)?.includes("/") ?? true)) {
    generated = { ...generated, ...extendPythonPath(context) };
  }
  const room = CONFIG_MAP_LIMIT - byteLength(Object.values(generated).join(""));
  const packed = size > room || hasFolder;
  const binaryData = Object.fromEntries(
    packed ? pack(context, room, origin) : files.map(({ name, base64 }) => [name, base64]),
  );
  const directory = packed ? ARCHIVES_DIRECTORY : FILES_DIRECTORY;
  context.mountConfigMap("files", directory, compact({ data: generated, binaryData }), origin);
  shareWithExecutors(context, mainFile);
}

/** A volume at the folder itself would hide the image's files. */
function mountBesideImageFiles(context: BuildContext, data: Record<string, string>): void {
  if (isEmpty(data)) return;
  context.mountConfigMap("files", ARCHIVES_DIRECTORY, { data }, ["sql"]);
  for (const name of Object.keys(data)) mountFile(context, name, `${FILES_DIRECTORY}/${name}`);
}

/**
 * Setting PYTHONPATH would drop the image's, and Spark takes no folder in its lists. spark-submit is
 * a bash script, so it first runs the file that BASH_ENV names. Returns that file.
 */
function extendPythonPath(context: BuildContext): Record<string, string> {
  const [name, file] = ["BASH_ENV", "spark_on_k8s_path.sh"];
  const own = context.templateVariable(name);
  if (own) {
    context.blame(
      own,
      `is needed to import shipped folders; remove it, or ship the main file by itself`,
    );
  }
  setDriverVariable(context, { name, value: `${ARCHIVES_DIRECTORY}/${file}` }, ORIGIN);
  return { [file]: EXTEND_PYTHON_PATH_SH };
}

function pack(context: BuildContext, room: number, origin: string[]): [string, string][] {
  const { job: { shipment: { items, failures } }, problems } = context;
  if (failures.size > 0) return [];
  const sizes = items.map(({ compressed }) => compressed.size);
  const excess = sizes.reduce((sum, size) => sum + size, 0) - room;
  if (excess > 0) {
    const largest = items[sizes.indexOf(sizes.reduce((a, b) => Math.max(a, b), 0))];
    const kib = (bytes: number): string => `${Math.ceil(bytes / 1024)} KiB`;
    const detail = largest
      ? ` after compression, and ${largest.name} takes ${kib(largest.compressed.size)}`
      : "";
    const problem = `is ${kib(excess)} more than the 1 MiB that a ConfigMap holds${detail}`;
    problems.error(origin, `${problem}; ${WAYS_TO_SHIP_MORE}`);
  }
  const long = items.find((item) => !DATA_KEY.pattern.test(archiveName(item)));
  if (long) problems.error(origin, `the name ${long.name} is too long; use at most 240 characters`);
  const volume = { name: UNPACKED_VOLUME, emptyDir: {} };
  context.mountVolume(volume, { mountPath: FILES_DIRECTORY, readOnly: true }, origin);
  return items.map((item) => [archiveName(item), item.compressed.base64]);
}

function shareWithExecutors(context: BuildContext, mainFile: string): void {
  const { conf, job, kind } = context;
  const { items, byName } = job.shipment;
  const lists = mapValues(FILE_LISTS, (key) =>
    new Set(
      conf.list(key).map((uri) => {
        const [path] = uri.split("#", 1);
        const name = shippedName(path) ?? path.replace(/^\.\//, "");
        return byName.has(name) ? shippedUrl(name) + uri.slice(path.length) : uri;
      }),
    ));
  // Spark refuses a file that is also an archive, and sends the main file by itself.
  const sent = [...lists.archives, mainFile].map(shippedName);
  for (const { name } of items.filter(({ name, isFolder }) => !isFolder && !sent.includes(name))) {
    const importable = (kind === "python" || kind === "sql") && /\.(?:py|zip|egg|whl)$/.test(name);
    lists[importable ? "python" : name.endsWith(".jar") ? "jars" : "files"].add(shippedUrl(name));
    if (!importable || !name.endsWith(".whl")) continue;
    // A wheel is a zip file, but PySpark's workers go by the name.
    mountFile(context, name, `${WHEELS_DIRECTORY}/${name}.zip`);
    lists.python.add(`file://${WHEELS_DIRECTORY}/${name}.zip`);
  }
  // Executors unpack a folder where Python looks for packages, so its data files are real files.
  for (const folder of items.filter(({ isFolder }) => isFolder)) {
    lists.archives.add(`file://${ARCHIVES_DIRECTORY}/${archiveName(folder)}#${folder.name}`);
  }
  for (const [list, key] of Object.entries(FILE_LISTS)) {
    const uris = [...lists[list]];
    if (uris.length > 0) conf.set(key, uris.join(","), conf.entry(key)?.origin ?? ORIGIN);
  }
}

function mountFile(context: BuildContext, subPath: string, mountPath: string): void {
  const name = isPacked(context) ? UNPACKED_VOLUME : CONFIG_MAP_VOLUME;
  context.mounts.push(context.trace({ name, mountPath, subPath, readOnly: true }, ORIGIN));
}

/**
 * Gives the driver its files and archives in its working directory, as cluster mode does. Where
 * Spark's own copying could break the job, shipped files are mounted there instead.
 */
export function fillWorkingDirectory(context: BuildContext, mainFile: string): void {
  const { conf, kind } = context;
  const uris = LIST_KEYS.flatMap((key) => conf.list(key));
  const needed = [FILE_LISTS.archives, FILE_LISTS.files].filter((key) => conf.has(key));
  const chosen = conf.flag(SUBMIT_IN_DRIVER);
  const needsPackages = conf.has(PACKAGES) && needsConnector(mainFile);
  const inImage = hasFilesInImage(context);
  // Spark fetches files before it loads spark.jars.
  if (uris.includes(`local://${PACKAGES_JAR}`) && [mainFile, ...uris].some(needsConnector)) {
    context.classPath.push(PACKAGES_JAR);
  }
  const needsNothing = !inImage && !needsPackages && needed.length === 0 && uris.every(pathInImage);
  if (!chosen && needsNothing) return;
  if (inImage) makeRoomForLinks(context, [mainFile, ...uris]);
  const directory = workingDirectory(context);
  const mainJar = kind === "jvm" && mainFile !== "spark-internal" ? [mainFile] : [];
  const obstacle = directory.writable
    ? copyingObstacle(context, uris, mainJar)
    : "it may be read-only; mount an emptyDir there in driver_pod_template";
  const copies = chosen ?? !obstacle;
  // Links would stay behind on a shared volume.
  if (inImage && (directory.writable || !directory.mounted)) {
    linkImageFiles(context, copies ? [...uris, ...mainJar] : []);
  }
  if (copies) {
    conf.setDefault(SUBMIT_IN_DRIVER, "true");
    // Spark would send executors its copies of an image's jars. Spark 3 does not know this key.
    if (context.recipe) conf.setDefault(`${K8S}jars.avoidDownloadSchemes`, "local");
    // In this mode Spark 4 expects the main jar to be listed already.
    const added = mainJar.filter((uri) => !copyingObstacle(context, [], [uri]));
    const jars = [...new Set([...conf.list(FILE_LISTS.jars), ...added])].join(",");
    if (added.length > 0) conf.set(FILE_LISTS.jars, jars, conf.entry(FILE_LISTS.jars)?.origin);
    return;
  }
  if (chosen === false) return;
  const listed = new Set(uris.map(shippedName));
  for (const { name, isFolder } of directory.mounted || inImage ? [] : context.job.shipment.items) {
    if (isFolder || listed.has(name)) mountFile(context, name, `${directory.path}/${name}`);
  }
  const missed = needed.find((key) =>
    !conf.list(key).every((uri) =>
      key === FILE_LISTS.archives ? uri.includes(ARCHIVES_DIRECTORY) : shippedName(uri)
    )
  );
  if (missed) conf.warn(missed, `does not reach the driver's working directory: ${obstacle}`);
}

/** Gives the driver an empty working directory if it cannot write the image's, and needs none of it. */
function makeRoomForLinks(context: BuildContext, uris: string[]): void {
  const { path, writable, mounted } = workingDirectory(context);
  if (writable || mounted || path !== WORK_DIRECTORY) return;
  const paths = uris.filter((uri) => uri !== "spark-internal").map(pathInImage);
  if (paths.some((it) => it !== undefined && (!it.startsWith("/") || isWithin(it, path)))) return;
  context.mountVolume({ name: "spark-on-k8s-work", emptyDir: {} }, { mountPath: path }, ORIGIN);
}

function pathInImage(uri: string): string | undefined {
  const isRemote = /^(?!file:|local:)[a-z][a-z\d+.-]+:/i.test(uri);
  return isRemote || /\/opt\/spark\/job-(?:files|wheels|archives)\//.test(uri)
    ? undefined
    : uri.replace(/^\w+:(?:\/\/)?/, "");
}

/** Folders that are unlikely to be an image's working directory. */
const LIBRARY_FOLDER = /^\/opt\/spark\/(?:examples|data|python)\b|\/(?:[\w-]*jars|libs?)$/;

function copyingObstacle(
  context: BuildContext,
  uris: string[],
  mainJar: string[],
): string | undefined {
  const { conf, job: { settings } } = context;
  const known = context.templateContainer?.workingDir?.replace(/(?<=.)\/$/, "");
  // Spark deletes what stands at the destination, even if that is the file to copy.
  const inTheWay = [...uris, ...mainJar].map(pathInImage).some((path) => {
    if (path === undefined || path.includes("#")) return false;
    const folder = dirname(path);
    return folder === "." || (known ? folder === known : !LIBRARY_FOLDER.test(folder));
  });
  if (inTheWay) {
    return "Spark would delete a file of the image that is already there; " +
      "give the driver's container a workingDir that holds none of the job's files";
  }
  const fromSecrets = Object.keys(settings.spark_conf_from_secrets ?? {});
  const keys = [...fromSecrets, ...conf.under(K8S).map(([, { key }]) => key)];
  if (keys.some((key) => /^spark\.kubernetes\.authenticate\.\w+$/.test(key))) {
    return `Spark would then skip the ${K8S}authenticate keys; use the service account`;
  }
  const hidden = fromSecrets.some((key) => LIST_KEYS.includes(key)) ||
    mainJar.some((uri) => hideEmbeddedSecrets(uri) !== uri);
  if (hidden) return `a file's address is secret; set ${SUBMIT_IN_DRIVER} to true`;
}

/** The image's own working directory counts as writable, since executors fetch files into it. */
function workingDirectory(
  context: BuildContext,
): { path: string; writable: boolean; mounted: boolean } {
  const template = context.job.settings.driver_pod_template;
  const { workingDir, securityContext } = context.templateContainer ?? {};
  const path = (workingDir ?? WORK_DIRECTORY).replace(/\/$/, "");
  const { mount, volume } = context.driverMountAt(path) ?? {};
  if (mount) {
    // A shared volume would have one run's copies replace another's.
    const writable = !mount.readOnly && !!(volume?.emptyDir ?? volume?.ephemeral);
    return { path, writable, mounted: true };
  }
  const user = securityContext?.runAsUser ?? template?.spec?.securityContext?.runAsUser ??
    SPARK_UID;
  const permitted = path === "/tmp" ||
    (path === WORK_DIRECTORY && (user === SPARK_UID || user === 0));
  return { path, writable: permitted && !securityContext?.readOnlyRootFilesystem, mounted: false };
}
