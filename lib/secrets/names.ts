// Names are matched in lower case with a dot between words, so that every spelling counts.
import { remember } from "../support/text.ts";

const SECRET_WORDS = [
  "secret|pass\\.?(?:w(?:or)?d|phrase|code)|credential|authorization|bearer",
  "(?<!(?:max|min|num)\\.)token(?!iz)",
  "(?:access|api|account|private|shared|license|encryption|signing|session|app|auth)\\.?key",
  "(?:master|admin|client|consumer|subscription|deploy|ssh|hmac|aes|sas|(?<!by)pass)\\.?key\\d*\\b",
  "jaas\\.?config|connection\\.?string|user\\.?info|key\\.?json",
  // Whoever has a webhook's address can use it.
  "web\\.?hook(?:\\.?ur[il])?$",
  // These end a word, as in PGPASS and dbpwd.
  "(?:(?<!by|com|sur|tres|over|under|multi|single|one|two|low|high|band)pass|pwd|pswd?)\\d*\\b",
  // Too short to look for inside other words.
  "\\b(?:(?:db|root|admin|user)?pw|sas|sig|creds?|pat|jwt)\\d*\\b|\\b(?:signature|cookie)$|\\.auth$",
].join("|");

const SOME_KEY =
  "(?<!\\b(?:partition|primary|foreign|unique|sort|group|join|merge|row|record|routing|hash|shard|cache|object|public|topology|label))\\.key\\d*$";

const SENSITIVE = new RegExp(`${SECRET_WORDS}|${SOME_KEY}`, "g");
const SURELY_SENSITIVE = new RegExp(SECRET_WORDS);

/** Words that make a name one of a switch, a class, or a pointer to a secret. */
const POINTER =
  /^(?:providers?|class|impl|file|path|dir|location|mount|enabled|endpoint|url|uri|arn|id|type|name|regex|interval|ratio|size|timeout|duration|algorithm|mechanism|exclude)$/;

function wordsOf(name: string): string {
  return name.replace(/([a-z])([A-Z])/g, "$1.$2").toLowerCase().replace(/[^a-z\d]+/g, ".");
}

/** Whether a name, such as a conf key, a variable or an option, has to do with secrets. */
export function isSensitiveName(name: string): boolean {
  return wordsOf(name).search(SENSITIVE) >= 0;
}

/** Whether its value is the secret itself, as for `db.password` but not `db.password.file`. */
export const namesASecret: (name: string) => boolean = remember((name) => {
  const words = wordsOf(name);
  if (words.search(SENSITIVE) < 0) return false;
  const last = [...words.matchAll(SENSITIVE)].at(-1)!;
  const after = words.slice(last.index + last[0].length).split(".").slice(1);
  // An access key's ID is half of a credential, and Vault's secret ID is a whole one.
  if (after[0] === "id" && /access|vault|role/.test(words)) return true;
  return !POINTER.test(after[0] ?? "") && !POINTER.test(after.at(-1) ?? "");
});

const ENDS_IN_SECRET = new RegExp(
  `(?:${SECRET_WORDS})s?\\.?\\d*$|access\\.?key\\.?id$|pass\\.?(?:w(?:or)?d|phrase)`,
);
/** These are secret or sound so, but they also say where to read or write. */
const SAYS_WHERE =
  /(?:page|next|resume|continuation|start|sync)\.?token|connection\.?string|hook(?:\.?ur[il])?$/;

/** Whether a value with this name can only be a credential, so that a new one changes nothing else. */
export function namesOnlyACredential(name: string): boolean {
  const words = wordsOf(name);
  return namesASecret(name) && ENDS_IN_SECRET.test(words) && !SAYS_WHERE.test(words);
}

/** Whether a name such as `input.key` says no more than "key", which data has too. */
export function namesSomeKey(name: string): boolean {
  return isSensitiveName(name) && !SURELY_SENSITIVE.test(wordsOf(name));
}
