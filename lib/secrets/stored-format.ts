// A STORED FORMAT: do not change what these functions return. Their results are hashed into the
// fingerprints and the backfill keys that clusters already hold, so any change would make a retry look
// like another job, or run finished work again. New names of credentials go in names.ts.
//
// This list is narrower than that one on purpose. A wrong guess there only hides a value, but here it
// would mistake another job for a retry.

const FROZEN_NAMES = [
  "pass[._-]?(?:word|wd|phrase)|pwd|psw|(?:db|pg|ssh|store|key|mail|smtp)[._-]?pass|secret|credentials?",
  "(?<!(?:page|next|resume|continuation|start|sync)[._-]?)token",
  "(?:access|api|account|secret|private|master)[._-]?key(?:[._-]?id)?|jaas\\.config|authorization|\\bsig",
].join("|");
const NAMES_CREDENTIAL = new RegExp(
  `(?:${FROZEN_NAMES})\\d*(?:\\.[\\w.-]+\\.windows\\.net)?$`,
  "i",
);
const raw = String.raw;
/** A switch, a file's path, a name with slashes or a date, which is never a credential. */
const DATA =
  raw`true|false|/[\w/-]{1,256}\.\w{2,8}|[a-z-]{2,32}(?:/[a-z-]{2,32}){1,8}|\d{4}-\d\d-\d\d`;
const IS_DATA = new RegExp(`^(?:${DATA})$`);
const NO_CREDENTIAL = raw`["']?(?:${DATA})(?![^\s&;,"')}])`;
/** Each alternative captures the text that stays. */
const EMBEDDED_CREDENTIAL = new RegExp(
  [
    // A column in a condition of SQL selects data, whatever its name.
    raw`(\b(?:where|and|or|on|when|having)[\s(]+[\w.]+)`,
    raw`((?:${FROZEN_NAMES})(?:["']? ?[=:](?: (?![\w.]+=\w))?|["']?,? (?=["'])|",(?=")|>)` +
    raw`(?:(?:basic|bearer) )?)(?!${NO_CREDENTIAL})(?:"[^"]*"|'[^']*'|(?:(?!:\w+=|</)[^\s&;,"'])+)`,
    // After a port, an @ belongs to a parameter such as user=me@example.com.
    raw`(://[^\s/:@]{0,256}:(?!\d{1,5}[;,?])|\brediss?://(?![^\s/@]{0,256}:)|\bjdbc:oracle:\w{1,16}:\w{1,256}/)` +
    raw`[^\s/@]+(?:@[^\s/@:,;?]*)*(?=@)`,
    raw`(PRIVATE KEY-----)[\s\w+/=\\]+(?=-----END)`,
  ].join("|"),
  "gi",
);
const ADDRESS = /:\/\/|\b(?:host|server|database|dbname|data source|endpoint)["']? ?[=:]/i;

/** What must stay the same in a secret value when its credential is rotated. */
export function withoutCredential(name: string, value: string, declaredSecret = false): string {
  const rest = value.replace(EMBEDDED_CREDENTIAL, "$1$2$3$4");
  const isAddress = rest !== value && ADDRESS.test(rest);
  const isCredential = declaredSecret || (NAMES_CREDENTIAL.test(name) && !IS_DATA.test(value));
  return isCredential && !isAddress ? "" : rest;
}

/** What must stay the same in the value of a param. */
export function withoutRotating(value: string, isCredential: boolean): string {
  return withoutCredential("", value, isCredential && !IS_DATA.test(value));
}
