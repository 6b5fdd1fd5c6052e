// Finds and hides credentials in a job's settings or a pod, as plain data.
import { isMapping, type Mapping, type Path, setOwn } from "../support/data.ts";
import { confCredentials } from "./conf.ts";
import type { KnownSecrets } from "./known.ts";
import { ABOUT_A_SECRET } from "./names.ts";
import { unquote } from "./shapes.ts";
import {
  credentialsIn,
  hideEmbeddedSecrets,
  hideInCommandLine,
  isDoubtful,
  MASK,
  namesCredential,
} from "./text.ts";

export const COMMAND_LINE = /^(?:app_arguments|command|args)$/;
/** Fields whose values name an object, and so match a credential only by chance. */
export const NAME_FIELD = /^(?:image|key|namespace|name|service_account|\w+Name)$/;
const FREE_FORM = /annotations$|^(?:volumeAttributes|options|secret_values)$/;

/** The name that a user gave to a value in a job or a pod, such as a variable's. */
function givenName(parent: object, field: string, key: string): string {
  if (key === "value" && "name" in parent) return String(parent.name);
  return FREE_FORM.test(field) ? key : "";
}

/** The credentials in a job's conf and in its other settings. */
export function credentialsInJob(
  settings: object,
  conf: Iterable<{ key: string; value: string }>,
): string[] {
  const inConf = [...conf].flatMap(({ key, value }) => confCredentials(key, value));
  return credentialsInData(settings, "", inConf);
}

/** The credentials in settings or a pod. It skips `spark_conf` and `sql`, which have their own rules. */
export function credentialsInData(data: unknown, field = "", found: string[] = []): string[] {
  if (Array.isArray(data) && COMMAND_LINE.test(field)) {
    hideInCommandLine(data, (secret, name) => {
      if (!isDoubtful(secret, name)) found.push(unquote(secret));
      return MASK;
    });
  } else if (typeof data === "object" && data !== null && field !== "spark_conf") {
    for (const key of Object.keys(data)) {
      const item = (data as Mapping)[key];
      if (typeof item !== "string") credentialsInData(item, key, found);
      else if (!NAME_FIELD.test(key) && key !== "sql") {
        const name = givenName(data, field, key);
        if (ABOUT_A_SECRET.test(name)) continue;
        for (const secret of credentialsIn(name, item)) found.push(secret);
      }
    }
  }
  return found;
}

/** Replaces the credentials in settings in place, by what `mask` returns for their path. */
export function hideInData(
  parent: Mapping | unknown[],
  known: KnownSecrets,
  mask: (path: Path) => string,
  path: Path = [],
): void {
  const field = String(path.at(-1));
  if (Array.isArray(parent) && COMMAND_LINE.test(field)) {
    return void Object.assign(parent, hideInWords(parent, known, () => mask(path)));
  }
  for (const [key, value] of Object.entries(parent)) {
    const at = [...path, Array.isArray(parent) ? Number(key) : key];
    if (isMapping(value) || Array.isArray(value)) hideInData(value, known, mask, at);
    if (typeof value !== "string") continue;
    const name = givenName(parent, field, key);
    const replace = (): string => mask(at);
    let shown = value;
    if (!ABOUT_A_SECRET.test(name)) {
      shown = namesCredential(name, value) ? replace() : hideEmbeddedSecrets(value, replace);
    }
    if (!NAME_FIELD.test(key)) shown = known.hide(shown, replace, name === "");
    setOwn(parent as Mapping, key, shown);
  }
}

/** Replaces the credentials in a command line, and those that are known from elsewhere. */
export function hideInWords(
  words: readonly unknown[],
  known: KnownSecrets,
  replace: (secret: string) => string,
): string[] {
  return hideInCommandLine(words, replace).map((word) => known.hide(word, replace));
}
