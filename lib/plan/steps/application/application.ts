import { FILES_DIRECTORY } from "../../../job/files.ts";
import type { ShippedFile } from "../../../job/shipped-file.ts";
import { escapeForKubelet, referencesIn } from "../../../pod/references.ts";
import { SQL_RUNNER } from "../../../programs/contract.ts";
import { hideEmbeddedSecrets } from "../../../secrets/text.ts";
import type { BuildContext } from "../context.ts";
import { unfitForSpark } from "../conf/command.ts";
import { keepReferences } from "../conf/expansion.ts";
import { fillWorkingDirectory, shipFiles } from "./files.ts";
import { shippedFile, shippedName, shippedUrl } from "./shipped-names.ts";
import { checkUnshippedMainFile } from "./main-file.ts";
import { paramSecretsAt } from "../routing/params.ts";
import { throughSecret } from "../routing/route-secrets.ts";
import { sqlFiles } from "./sql.ts";

const SQL_APP_PATH = `local://${FILES_DIRECTORY}/${SQL_RUNNER}`;

/** Ships local files and SQL. Returns the path of the main file, escaped for the kubelet. */
export function addApplication(context: BuildContext): string {
  const { sql, image } = context.job.settings;
  if (image === undefined) context.problems.error(["image"], "is required");
  const generated = sql === undefined ? {} : sqlFiles(context, sql);
  const path = sql === undefined ? appPath(context) : SQL_APP_PATH;
  shipFiles(context, generated, path);
  fillWorkingDirectory(context, path);
  const holdsCredential = hideEmbeddedSecrets(path) !== path ||
    paramSecretsAt(context, "app_path").length > 0;
  return holdsCredential
    ? throughSecret(context, path, ["app_path"])
    : keepReferences(context, path, escapeForKubelet);
}

function appPath(context: BuildContext): string {
  const { app_path: path = "" } = context.job.settings;
  const problem = path ? unfitForSpark(path) : "is required";
  if (problem) context.problems.error(["app_path"], problem);
  if (context.job.settings.expand_env && path.endsWith(`$(${referencesIn(path).at(-1)})`)) {
    context.problems.error(["app_path"], "must not end in $(NAME): its ending tells the language");
  }
  const shipped = shippedFile(context, path);
  if (!shipped) checkUnshippedMainFile(context, path);
  if (context.kind === "jvm") checkMainClass(context, path, shipped);
  if (!shipped) return path;
  const name = shipped.name.split("/").map(encodeURIComponent).join("/");
  const inPod = `local://${FILES_DIRECTORY}/${name}`;
  if (context.kind !== "jvm") return shippedName(path) === name ? path : inPod;
  // Executors have a local: jar only in a built image, and Spark cannot read such a jar's manifest.
  if (context.recipe) context.mainClass ??= shipped.mainClass;
  return context.recipe && context.mainClass ? inPod : shippedUrl(name);
}

function checkMainClass({ job, problems }: BuildContext, path: string, jar?: ShippedFile): void {
  if (
    job.settings.class_name || jar?.mainClass || jar?.isTooLargeToRead ||
    !/\.jar(?:$|\?)/i.test(path)
  ) return;
  if (jar) {
    problems.error(["app_path"], "is a jar whose manifest names no main class; set class_name");
  } else {
    problems.warn(
      ["app_path"],
      "is a jar, which fails unless its manifest names a main class; set class_name",
    );
  }
}
