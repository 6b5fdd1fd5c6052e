// Finds and hides credentials in a text or a command line.
import { findAssignments, shapesFor, unquote } from "./shapes.ts";
import { namesASecret, namesSomeKey } from "./names.ts";
import { remember } from "../support/text.ts";

export const MASK = "<redacted>";

/** A switch, a variable that something else fills in, a file's path, or a provider's class. */
const REFERENCE = new RegExp(
  `^(?:${
    [
      "true|false|ccache|keytab",
      "\\$\\(\\w+\\)|\\$\\{[\\w:./-]+\\}|\\{\\{[^{}]*\\}\\}|%%\\w+%%",
      "(?:file:|local:)?/(?:[\\w./-]*\\.\\w{2,8}|/*(?:mnt|etc|var|opt|home|root|run|tmp|vault|secrets?)/[\\w./-]*)",
      "(?:\\w+\\.)+\\w+Provider",
    ].join("|")
  })?$`,
  "i",
);

/** Whether the name says that this value is a secret, and the value does not say otherwise. */
export function namesCredential(name: string, value: string): boolean {
  return namesASecret(name) && !REFERENCE.test(value);
}

/** Whether the value is a secret or holds one. */
export function isCredential(name: string, value: string): boolean {
  return namesCredential(name, value) || hideEmbeddedSecrets(value) !== value;
}

const isHarmless = remember((text) =>
  (text.length < 20 && !/[@=:"'<% ]/.test(text)) ||
  (shapesFor(text).every((shape) => text.search(shape) < 0) && findAssignments(text).next().done)
);

/**
 * Masks passwords inside a longer text: URLs, connection strings, Java options, JSON, XML and
 * scripts. `onHidden` gets each with the name that it stands under, if any, and may return what to
 * write in place of the mask.
 */
export function hideEmbeddedSecrets(
  text: string,
  onHidden?: (secret: string, name: string) => unknown,
): string {
  if (isHarmless(text)) return text;
  const hide = (secret: string, name = ""): string => {
    const bare = unquote(secret);
    if (bare === MASK || REFERENCE.test(bare)) return secret;
    const replacement = onHidden?.(secret, name);
    return typeof replacement === "string" ? replacement : MASK;
  };
  let [shown, copied] = ["", 0];
  const afterLead = (_: string, lead: string, secret: string): string => lead + hide(secret);
  text = shapesFor(text).reduce((sofar, shape) => sofar.replace(shape, afterLead), text);
  for (const { name, start, end } of findAssignments(text)) {
    shown += text.slice(copied, start) + hide(text.slice(start, end), name);
    copied = end;
  }
  return shown + text.slice(copied);
}

/** A value that a script's shell fills in. */
const SUBSTITUTION = /^(?:\$[({]|\$[A-Z_][A-Z\d_]*$|`)/;

/** Masks credentials inside words, and as the word after an option such as `--password`. */
export function hideInCommandLine(
  words: readonly unknown[],
  onHidden: (secret: string, name: string) => string,
): string[] {
  return words.map(String).map((word, index, all) => {
    const option = /^--?[\w.-]+$/.exec(all[index - 1] ?? "")?.[0] ?? "";
    if (!word.startsWith("--") && namesCredential(option, word)) return onHidden(word, option);
    const [, own = "", value = ""] = /^(--[\w.-]+)=(.*)$/s.exec(word) ?? [];
    if (namesCredential(own, value)) return `${own}=${onHidden(value, own)}`;
    // `user:password` is recognized only together with the `-u` before it.
    const lead = /^(?:-u|--user)$/.test(option) ? `${option} ` : "";
    const isScript = /\s/.test(word);
    const hide = (secret: string, name: string): string =>
      isScript && SUBSTITUTION.test(unquote(secret)) ? secret : onHidden(secret, name);
    return hideEmbeddedSecrets(lead + word, hide).slice(lead.length);
  });
}

const GENERATED = /^(?:(?=.*\d)(?=.*[A-Z])[\w+/=-]{16,}|[\da-f-]{16,})$/;

/** Whether a value is taken for a secret only because its name ends in "key". */
export function isDoubtful(secret: string, name: string): boolean {
  return namesSomeKey(name) && !GENERATED.test(unquote(secret));
}

/** The value if it is a credential, and the credentials inside it. Doubtful ones are left out. */
export function credentialsIn(name: string, value: string): string[] {
  const found = name && namesCredential(name, value) && !isDoubtful(value, name) ? [value] : [];
  hideEmbeddedSecrets(value, (secret, name) => {
    if (!isDoubtful(secret, name)) found.push(unquote(secret));
  });
  return found;
}
