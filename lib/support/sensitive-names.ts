// Names are matched in lower case with a dot between words, so that every spelling counts.

const SENSITIVE = new RegExp(
  [
    "secret|pass\\.?w(?:or)?d|pass\\.?phrase|credential|authorization|bearer",
    "(?<!(?:max|min|num)\\.)token(?!iz)",
    "(?:access|api|account|private|shared|license|encryption|signing|session|app|auth)\\.?key",
    "(?:store|key|db)pass\\d*\\b|jaas\\.?config|connection\\.?string|user\\.?info|key\\.?json",
    // Too short to look for inside other words.
    "\\b(?:pwd?|pass|sas|sig|creds?|pat|jwt)\\d*\\b|\\bsignature$|\\.auth$",
    "(?<!\\b(?:partition|primary|foreign|unique|sort|group|join|merge|row|record|routing|hash|shard|cache|object|public|topology|label))\\.key\\d*$",
  ].join("|"),
  "g",
);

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
export function namesASecret(name: string): boolean {
  const words = wordsOf(name);
  if (words.search(SENSITIVE) < 0) return false;
  const last = [...words.matchAll(SENSITIVE)].at(-1)!;
  const after = words.slice(last.index + last[0].length).split(".").slice(1);
  // An access key's ID is half of a credential, and Vault's secret ID is a whole one.
  if (after[0] === "id" && /access|vault|role/.test(words)) return true;
  return !POINTER.test(after[0] ?? "") && !POINTER.test(after.at(-1) ?? "");
}
