export const MASK = "<redacted>";
export const ARGUMENT_MASK = "<redacted argument>";

// Matched against a name in lower case with no separators, so that every spelling counts.
const SENSITIVE_PART =
  /secret|passw(?:or)?d|passphrase|token(?!iz)|credential|(?:access|api|account|private|shared|license|encryption|signing|session|app|auth)key|authorization|jaasconfig|connectionstring|userinfo|keyjson|bearer|signature/;
// Too short to look for inside other words.
const SENSITIVE_WORD =
  /(?:^|[^a-z])(?:pwd|pass|sas|sig|creds?|pat)(?:$|[^a-z])|[^a-z](?:key|auth)$/;

/** Whether a name, such as a conf key, a variable or an option, suggests a secret value. */
export function isSensitiveName(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1.$2").toLowerCase();
  return SENSITIVE_WORD.test(words) || SENSITIVE_PART.test(words.replace(/[^a-z]/g, ""));
}

const REFERENCE_NAME =
  /(?:provider|providers|class|impl|file|path|dir|location|enabled|endpoint|url|uri|type|name|regex|interval|ratio|timeout|duration|algorithm|mechanism|exclude)$/i;
// A variable that the kubelet or Spark fills in, a path with an extension, or a provider's class.
const REFERENCE_VALUE =
  /^(?:true|false|\$\(\w+\)|\$\{[\w:.]+\}|(?:file:|local:)?\/[\w./-]*\.\w{2,8}|(?:\w+\.)+\w+Provider)?$/i;

/** Whether the name says that this value is a secret, and not a switch or a pointer to one. */
export function namesCredential(name: string, value: string): boolean {
  return isSensitiveName(name) && !REFERENCE_NAME.test(name) && !REFERENCE_VALUE.test(value);
}

/** Whether the value is a secret or holds one. */
export function isCredential(name: string, value: string): boolean {
  return namesCredential(name, value) || hideEmbeddedSecrets(value) !== value;
}

/** A slip such as `password=abc` or `password:abc` makes the value a part of the key. */
export function hideValueInKey(key: string): string {
  const end = key.search(/[=:\s]/);
  return end >= 0 && isSensitiveName(key.slice(0, end)) ? key.slice(0, end + 1) + MASK : key;
}

// Each repetition is bounded or anchored, so that time stays linear in hostile text.
// In `https://host:8443/a@b` the colon starts a port.
const URL_PASSWORD = /(:\/\/[^\s/:@]{0,256}:)(?!\d{1,5}[/?;,])((?:(?!:\/\/)\S)+)(?=@[\w[])/g;
const URL_TOKEN = /(\bhttps?:\/\/)([^\s/:@]+)(?=@)/g;
const ORACLE_PASSWORD = /(\bjdbc:oracle:\w{1,16}:[^\s/@:]{1,256}\/)([^\s@]{1,1024})(?=@)/g;
// `name=`, `"name":` or `--name `.
const ASSIGNED_NAME =
  /(?<![\w.-])(?:([\w.-]{1,256})(?:["']?\s{0,4}=\s{0,4}|["']\s{0,4}:\s{0,4})|(--[\w.-]{1,256}) (?!-)|(Bearer) )/g;
const ASSIGNED_VALUE = /"(?:[^"\\]|\\.)*"?|'[^']*'?|\{[^}]*\}|\S*/y;

/**
 * Masks passwords inside a longer text: URLs, connection strings, Java options and JSON.
 * `onHidden` may return what to write in place of the mask.
 */
export function hideEmbeddedSecrets(text: string, onHidden?: (secret: string) => unknown): string {
  const hide = (secret: string): string => {
    if (secret === MASK || REFERENCE_VALUE.test(secret.replace(/^["']|["']$/g, ""))) return secret;
    const replacement = onHidden?.(secret);
    return typeof replacement === "string" ? replacement : MASK;
  };
  let shown = text;
  if (text.includes("@")) {
    const afterPrefix = (_: string, prefix: string, secret: string): string =>
      prefix + hide(secret);
    shown = shown.replace(URL_PASSWORD, afterPrefix).replace(URL_TOKEN, afterPrefix)
      .replace(ORACLE_PASSWORD, afterPrefix);
  }
  return /[="' ]/.test(shown) ? hideAssignments(shown, hide) : shown;
}

function hideAssignments(text: string, hide: (secret: string) => string): string {
  let shown = "";
  let copied = 0;
  for (
    const { 0: start, 1: assigned, 2: option, 3: scheme, index } of text.matchAll(ASSIGNED_NAME)
  ) {
    const name = (assigned ?? option ?? scheme).replace(/^-D/, "");
    if (index < copied || !isSensitiveName(name) || REFERENCE_NAME.test(name)) continue;
    ASSIGNED_VALUE.lastIndex = index + start.length;
    const [value] = ASSIGNED_VALUE.exec(text)!;
    shown += text.slice(copied, index + start.length) + hide(value);
    copied = index + start.length + value.length;
  }
  return shown + text.slice(copied);
}
