// A main file that is not shipped must be in the pod by other means. This warns of paths that seldom are.
import { basename, dirname, join, normalize } from "pathe";
import { FILES_DIRECTORY, pathOnDisk } from "../../../job/files.ts";
import { closest, suggest } from "../../../support/suggest.ts";
import type { BuildContext } from "../context.ts";
import { LIST_KEYS, WORK_DIRECTORY } from "./files.ts";

const ORIGIN = ["app_path"];
/** Where macOS, Windows and a shell keep a person's files. */
const PERSONAL = /^(?:~|\/Users\/|\/mnt\/[a-z]\/Users\/|\/?[A-Za-z]:[\\/])/;
/** Images have home folders too, with these users. */
const HOME = /^\/home\/(?!(?:spark|hadoop|jovyan|glue_user|app|appuser)\/)[^/]+\//;

export function checkUnshippedMainFile(context: BuildContext, uri: string): void {
  const { job, problems } = context;
  if (/^local:\/\/[^/]/.test(uri)) {
    const problem = "Spark takes its first folder for a host; write local:/// with three slashes";
    return problems.warn(ORIGIN, problem);
  }
  const written = pathOnDisk(uri);
  if (!written || written.includes("$(") || job.shipment.failures.size > 0) return;
  const names = job.shipment.files.map(({ name }) => name);
  const mountPath = (): string | undefined => context.driverMountAt(written)?.mount.mountPath;
  if (!written.startsWith(`${FILES_DIRECTORY}/`)) {
    const doubt = doubtAbout(context, uri, written, names);
    if (doubt && !mountPath()) problems.warn(ORIGIN, doubt);
    if (!doubt) checkRelativePath(context, written);
    return;
  }
  const wanted = normalize(written.slice(FILES_DIRECTORY.length + 1));
  // Shipped files hide what a volume further up has in their folder.
  if (mountPath()?.startsWith(FILES_DIRECTORY) || wanted.startsWith("../")) return;
  if (names.length === 0) {
    problems.warn(ORIGIN, `is where shipped files go, but files does not name ${wanted}`);
  } else if (!names.some((name) => [name, encodeURI(name)].includes(wanted.replace(/^\//, "")))) {
    problems.error(ORIGIN, `is not one of the shipped files${suggest(wanted, names)}`);
  }
}

/** A relative path is looked up in the driver's working directory, which Spark's images leave empty. */
function checkRelativePath(context: BuildContext, path: string): void {
  if (path.startsWith("/") || path === "spark-internal") return;
  const inPod = join(context.templateContainer?.workingDir ?? WORK_DIRECTORY, path);
  const [first] = normalize(path).split("/");
  const isFetched = LIST_KEYS.flatMap((key) => context.conf.list(key))
    .some((uri) => uri.split(/[/#]/).at(-1) === first);
  if (isFetched || context.driverMountAt(inPod)) return;
  context.problems.warn(
    ORIGIN,
    "is not shipped, so the image must have it; name it in files to ship it, " +
      "or write the image's own file as local:///PATH",
  );
}

function doubtAbout(
  { job }: BuildContext,
  uri: string,
  path: string,
  names: readonly string[],
): string | undefined {
  const isPersonal = PERSONAL.test(path) || (HOME.test(path) && !uri.startsWith("local:"));
  // A machine with Spark on it has the image's own examples.
  if (isPersonal || (job.mainFileIsHere && !path.startsWith("/opt/spark/"))) {
    const name = names.find((name) => basename(name) === basename(path));
    const fix = name ? `write ${name} to run the shipped file` : "name it in files to ship it";
    return `looks like a path on your own machine, but the driver looks for it in its pod; ${fix}`;
  }
  const likely = shippedFileMeant(path, names);
  return likely &&
    `is not one of the shipped files, so the image must have it; did you mean "${likely}"?`;
}

/** Only a relative path, or one in or nearly in a folder that has shipped files, is in doubt. */
function shippedFileMeant(path: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const folder = dirname(path);
  if (path.startsWith("/") && folder !== WORK_DIRECTORY && !closest(folder, [FILES_DIRECTORY], 2)) {
    return undefined;
  }
  const typed = basename(path);
  // The driver's working directory has the shipped files too.
  if (folder === WORK_DIRECTORY && names.includes(typed)) return undefined;
  const likely = closest(typed, names.map((name) => basename(name)), 2);
  return names.find((name) => basename(name) === likely);
}
