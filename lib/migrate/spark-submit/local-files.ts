import { basename, isAbsolute, relative, resolve } from "pathe";
import { WORK_DIRECTORY } from "../../plan/steps/application/files.ts";
import { shippedUrl } from "../../plan/steps/application/shipped-names.ts";
import { POD_GROUP_TEMPLATE } from "../../plan/steps/pods/queue.ts";
import { ROLES } from "../../pod/template.ts";
import { FILE_LISTS, K8S } from "../../spark/keys.ts";
import { getOwn } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { readText, tryStat } from "../../support/read-file.ts";
import { scalarText } from "../../support/scalars.ts";
import { splitList } from "../../support/text.ts";
import { parseDocument } from "../../yaml/parse.ts";
import type { Conversion, Verdict } from "../conversion.ts";
import { nameQueue, useBatchScheduler } from "../queue.ts";
import { reportUnrendered, unrenderedPaths } from "../unrendered.ts";
import { FILES_DIRECTORY } from "../../job/files.ts";

/** The path of a file that spark-submit reads on its own machine. */
function localPath(uri: string): string | undefined {
  return /^(?!file:)[a-z][a-z\d+.-]+:/i.test(uri) ? undefined : uri.replace(/^file:(?:\/\/)?/i, "");
}

/** Copies the templates into the draft, where their credentials can be taken out. */
export function inlineTemplates(conversion: Conversion): void {
  for (const role of ROLES) {
    const key = `${K8S}${role}.podTemplateFile`;
    // spark-submit reads even a local:// template itself.
    const file = localPath(conversion.conf.get(key)?.value.replace(/^local:\/\//, "") ?? "");
    const verdict = file && conversion.takeConf(key)?.verdict;
    if (!verdict) continue;
    const container = conversion.takeConf(`${K8S}${role}.podTemplateContainerName`);
    container?.verdict?.mapped([`${role}_pod_template`], "That container now comes first.");
    try {
      const { data } = parseDocument(readText(file), { file, aliases: true });
      conversion.setTemplate(role, data, container?.value, verdict);
      if (unrenderedPaths(data, []).length > 0) reportUnrendered(verdict);
    } catch (error) {
      if (!(error instanceof SparkOnK8SError)) throw error;
      verdict.unsupported(`${error.message}.`, `Set ${role}_pod_template to the template's path.`);
    }
  }
}

/** Takes the queue and the priority from the template of Volcano's PodGroup, if it is here. */
export function readPodGroupTemplate(conversion: Conversion): void {
  const file = conversion.conf.get(POD_GROUP_TEMPLATE)?.value;
  const verdict = file && tryStat(file) && conversion.takeConf(POD_GROUP_TEMPLATE)?.verdict;
  if (!verdict) return;
  const { data } = parseDocument(readText(file), { file, aliases: true });
  const [queue, priority] = ["queue", "priorityClassName"]
    .map((name) => scalarText(getOwn(getOwn(data, "spec"), name)));
  useBatchScheduler(conversion, "volcano", verdict);
  if (queue) nameQueue(conversion, queue, verdict);
  if (priority) conversion.podSpec("driver").priorityClassName ??= priority;
  verdict.approximated("Only its queue and priority are kept; the gang is the pods' own requests.");
}

function isHere(path: string): boolean {
  return !!tryStat(path) || /[*?[{]/.test(path);
}

/** What spark-submit would upload goes with the run instead. */
export function shipLocalFiles(conversion: Conversion, directory: string): void {
  const files = new Set<string>();
  const fromDraft = (path: string): string =>
    relative(resolve(Deno.cwd(), directory), resolve(Deno.cwd(), path));
  const ship = (path: string, verdict: Verdict | undefined): void => {
    if (!isHere(path)) {
      // An absolute path is likely the image's, and then means nothing as a path from the draft.
      files.add(isAbsolute(path) ? path : fromDraft(path));
      return verdict?.unsupported(
        `spark-submit uploads ${path} from this machine, which has no such file.`,
        `If the image holds it, write local://${resolve(WORK_DIRECTORY, path)} and import again.`,
      );
    }
    files.add(fromDraft(path));
    verdict?.approximated(
      "Local files are shipped in a ConfigMap, which holds 1 MiB after compression.",
    );
  };
  const main = localPath(conversion.settings.app_path as string);
  if (main) {
    ship(main, conversion.verdictAt(["app_path"]));
    conversion.settings.app_path = `local://${FILES_DIRECTORY}/${basename(main)}`;
  }
  for (const key of Object.values(FILE_LISTS)) {
    const entry = conversion.conf.get(key);
    if (!entry) continue;
    const kept = splitList(entry.value).flatMap((uri) => {
      const [, path, alias] = /^([^#]+)(.*)$/s.exec(localPath(uri) ?? "") ?? [];
      if (!path) return uri;
      ship(path, entry.verdict);
      // Only conf can say that a shipped file is to be unpacked or renamed.
      return key === FILE_LISTS.archives || alias ? shippedUrl(basename(path)) + alias : [];
    });
    if (kept.length > 0) entry.value = kept.join(",");
    else conversion.moveConf(key, ["files"]);
  }
  conversion.settings.files = [...files];
}
