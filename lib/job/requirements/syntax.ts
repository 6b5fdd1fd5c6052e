// The text of pip's requirements files: https://pip.pypa.io/en/stable/reference/requirements-file-format
import { hideEmbeddedSecrets } from "../../secrets/text.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { MIB, readBytes } from "../../support/read-file.ts";

/** A lock of a few hundred packages, with the hash of every wheel, takes a few MiB. */
const MAX_SIZE = 16 * MIB;

/** Windows PowerShell saves `pip freeze > requirements.txt` as UTF-16. */
export function readPythonText(file: string): string {
  const bytes = readBytes(file, { limit: MAX_SIZE, regularOnly: true });
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  // What is not valid does no harm in a comment, and is refused anywhere else.
  const text = new TextDecoder(encoding).decode(bytes);
  if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n");
  throw new SparkOnK8SError("invalid_job", [{ file, message: "is not text; save it as UTF-8" }]);
}

/** Each line with its continuations, and without its comment. */
export function* logicalLines(text: string): Generator<[line: number, text: string]> {
  let [start, joined] = [0, ""];
  for (const [index, physical] of [...text.split("\n"), ""].entries()) {
    const line = physical.split(/(?:^|\s)#/, 1)[0].trimEnd();
    if (!joined) start = index + 1;
    joined += line.replace(/\\$/, "");
    if (line.endsWith("\\")) continue;
    if (joined.trim()) yield [start, joined.trim().replace(/\s+/g, " ")];
    joined = "";
  }
}

/** A requirement, if the line has one, and the words of its options. */
export function splitLine(line: string): [requirement: string, words: string[]] {
  const start = line.search(/(?:^| )-/);
  if (start < 0) return [line, []];
  const words = line.slice(start).match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return [line.slice(0, start), words.map((word) => word.replace(/(["'])(.*?)\1/g, "$2"))];
}

/** `name[extras] specifier ; marker`, or `name[extras] @ location ; marker`, or a location alone. */
export interface Requirement {
  name: string;
  extras: string;
  specifier: string;
  location: string;
  marker: string;
}

const NAMED = /^([a-z\d][\w.-]*) ?(?:\[([\w., -]*)\])? ?(?:@ ?(.+)|\(([^()]*)\)|([^@()]*))$/i;
const CLAUSE = /^(?:===?|[~!<>]=|[<>])(?:[\w.*+!-]|\$\{\w+\})+$/;
export const ARCHIVE = /\.(?:whl|zip|tar\.gz|tgz|tar\.bz2)$/i;

export function parseRequirement(text: string): Requirement | undefined {
  // A URL may hold a semicolon, so its marker needs a space beside that.
  const cut = text.search(text.includes("://") ? / ;|; / : /;/);
  const head = (cut < 0 ? text : text.slice(0, cut)).trim();
  const marker = cut < 0 ? "" : text.slice(cut).replace(";", "").trim();
  const [, name = "", extras = "", location = "", inner, outer = ""] = NAMED.exec(head) ?? [];
  if (location) return { name, extras, specifier: "", location, marker };
  const [, path, ofPath = ""] = /^(.*?)(?:\[([\w., -]*)\])?$/.exec(head) ?? [];
  if (/^\.|[/\\]/.test(path) || ARCHIVE.test(path)) {
    return { name: "", extras: ofPath, specifier: "", location: path, marker };
  }
  const clauses = (inner ?? outer).replaceAll(" ", "").split(",").filter(Boolean);
  if (!name || !clauses.every((clause) => CLAUSE.test(clause))) return undefined;
  return { name, extras, specifier: clauses.join(","), location: "", marker };
}

export function formatRequirement(requirement: Requirement): string {
  const { name, specifier, location, marker } = requirement;
  const extras = requirement.extras && `[${requirement.extras.replaceAll(" ", "")}]`;
  const head = name
    ? `${name}${extras}${location ? ` @ ${location}` : specifier}`
    : location + extras;
  return marker ? `${head} ; ${marker}` : head;
}

/** The one spelling of a package's or an extra's name. */
export function canonicalName(name: string): string {
  return name.trim().toLowerCase().replace(/[-_.]+/g, "-");
}

/** A password may hold a slash, and a revision follows a path, as in host:8080/repo.git@v1. */
const USER_INFO = /^([\w+]+):\/\/([^/]*|[^/:@]*:(?!\d+\/)[^@]*)@/;

/** pip fills in `${NAME}` from the build's Secret, so that is no credential. */
export function holdsCredential(url: string): boolean {
  const [, scheme = "", userInfo = ""] = USER_INFO.exec(url) ?? [];
  const [user, ...password] = userInfo.replace(/:(?:x-oauth-basic)?$/, "").split(":");
  // A token often stands alone, in the user's place.
  const secret = password.join(":") || (scheme.endsWith("ssh") ? "" : user);
  const rest = url.replace(USER_INFO, "$1://");
  return !/^(?:\$\{\w+\})?$/.test(secret) || hideEmbeddedSecrets(rest) !== rest;
}
