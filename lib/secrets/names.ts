// The one list of the names of credentials, and the rules that narrow it where names say less.
// A backfill's stored key shows or hides a param by this list, so a test pins such a key.
import { remember } from "../support/text.ts";

/** Matched against a name in lower case with a dot between words, so that every spelling counts. */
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
  // These are too short to look for inside other words.
  "\\b(?:(?:db|root|admin|user)?pw|sas|sig|creds?|pat|jwt)\\d*\\b|\\b(?:signature|cookie)$|\\.auth$",
].join("|");

/** Any other name that ends in "key", unless the word before shows that the key is data. */
const OTHER_KEY =
  "(?<!\\b(?:partition|primary|foreign|unique|sort|group|join|merge|row|record|routing|hash|shard|cache|object|public|topology|label))\\.key\\d*$";

const SENSITIVE = new RegExp(`${SECRET_WORDS}|${OTHER_KEY}`, "g");
const SURELY_SENSITIVE = new RegExp(SECRET_WORDS);

/** With one of these words, a name stands for a switch, a class or the place of a credential. */
const POINTER =
  /^(?:providers?|class|impl|file|path|dir|location|mount|enabled|endpoint|url|uri|arn|id|type|name|regex|interval|ratio|size|timeout|duration|algorithm|mechanism|exclude)$/;

function wordsOf(name: string): string {
  return name.replace(/([a-z])([A-Z])/g, "$1.$2").toLowerCase().replace(/[^a-z\d]+/g, ".");
}

/** Whether a name, such as a conf key, a variable or an option, has to do with credentials. */
export function isSensitiveName(name: string): boolean {
  return wordsOf(name).search(SENSITIVE) >= 0;
}

/** Whether the value is the credential itself, as for `db.password` but not `db.password.file`. */
export const namesASecret: (name: string) => boolean = remember((name) => {
  const words = wordsOf(name);
  const last = words.search(SENSITIVE) >= 0 && [...words.matchAll(SENSITIVE)].at(-1);
  if (!last) return false;
  const after = words.slice(last.index + last[0].length).split(".").slice(1);
  // An access key's ID is half of a credential, and Vault's secret ID is a whole one.
  if (after[0] === "id" && /access|vault|role/.test(words)) return true;
  return !POINTER.test(after[0] ?? "") && !POINTER.test(after.at(-1) ?? "");
});

const ENDS_IN_SECRET = new RegExp(
  `(?:${SECRET_WORDS})s?\\.?\\d*$|access\\.?key\\.?id$|pass\\.?(?:w(?:or)?d|phrase)`,
);
/** These names are or sound secret, but their values also say where to read or write. */
const SAYS_WHERE =
  /(?:page|next|resume|continuation|start|sync)\.?token|connection\.?string|hook(?:\.?ur[il])?$/;

/** Whether a value with this name is nothing but a credential, so that it may be rotated. */
export function namesOnlyACredential(name: string): boolean {
  const words = wordsOf(name);
  return namesASecret(name) && ENDS_IN_SECRET.test(words) && !SAYS_WHERE.test(words);
}

/** Whether a name such as `input.key` says no more than "key", which data has too. */
export function namesSomeKey(name: string): boolean {
  return isSensitiveName(name) && !SURELY_SENSITIVE.test(wordsOf(name));
}

/** In SQL, most names are columns, and columns such as `token` hold plain data. */
export const SECRET_COLUMN: RegExp =
  /(?:passw(?:or)?d|secret|(?:api|access|secret|private)_?key|_token)`?$/i;

/** Labels and annotations such as `tls-secret` and `token-expiration` only refer to a credential. */
export const SECRET_LABEL: RegExp = /(?:pass(?:w(?:or)?d|phrase)|pwd|token|key|client.?secret)$/i;

/** These annotations tell a controller where a credential is, or that it has changed. */
export const ABOUT_A_SECRET: RegExp =
  /^(?:vault\.hashicorp\.com|checksum|[\w.]*reloader\.stakater\.com)\//;

const EVERYDAY_NAME = /^(?:token|pass|signature|cookie)$|(?<!(?:client|api|app)_?)secret$/i;
const EVERYDAY_VALUE = /^(?:[a-z]+(?:[-_/.][a-z]+)*|[A-Z]{1,8}|\d{1,4})$/;

/** Whether a param reads like `token=BTC`, `pass=2` or `db_secret=prod-db`, which say what to work on. */
export function mayBeData(name: string, value: string): boolean {
  return EVERYDAY_NAME.test(name) && EVERYDAY_VALUE.test(value);
}
