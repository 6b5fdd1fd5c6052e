import { isSensitiveName, namesASecret } from "./sensitive-names.ts";

export const MASK = "<redacted>";
export const ARGUMENT_MASK = "<redacted argument>";

/** A switch, a variable that something else fills in, a file's path, or a provider's class. */
const REFERENCE = new RegExp(
  `^(?:${
    [
      "true|false|ccache|keytab",
      "\\$\\(\\w+\\)|\\$\\{[\\w:.]+\\}",
      "(?:file:|local:)?/(?:[\\w./-]*\\.\\w{2,8}|/*(?:mnt|etc|var|opt|home|root|run|tmp|vault|secrets?)/[\\w./-]*)",
      "(?:\\w+\\.)+\\w+Provider",
    ].join("|")
  })?$`,
  "i",
);

/** Inside a script, also what its shell or a template engine fills in. */
const SUBSTITUTION = /^(?:\$[({]|\$[A-Z_][A-Z\d_]*$|`|\{\{)/;

/** Whether the name says that this value is a secret, and the value does not say otherwise. */
export function namesCredential(name: string, value: string): boolean {
  return namesASecret(name) && !REFERENCE.test(value);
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

// Each repetition below is bounded or ends at the next start, so that time stays linear.

/** Secrets that their place gives away: what leads up to one, and the secret. */
const BY_PLACE = [
  // In `https://host:8443/a@b` the colon starts a port.
  /(:\/\/[^\s/:]{0,256}:)(?!\d{1,5}[/?;,])((?:(?!:\/\/)\S)+)(?=@[\w[])/g,
  /(\bhttps?:\/\/)([^\s/:@]+)(?=@[^\s/:]*(?:[\s/]|:\d|$))/g,
  /(\bjdbc:oracle:\w{1,16}:[^\s/@:]{1,256}\/)([^\s@]{1,1024})(?=@)/g,
  /((?:^|[\s=])[\w.-]{1,256}:)(\S{1,1024})(?=@(?:tcp|unix)\()/g,
  /([?&]key=)([^\s&"']+)/g,
  /((?:^|\s)(?:-u|--user)[ =]["']?[^\s:]{1,256}:)(?!\d+(?:\s|$))([^\s"']+)/g,
  /(\bmysql\w{0,8} [^\n;|]{0,256}?(?<= )-p)([^\s;]+)/g,
];

// `name=`, `"name":`, `name: ` or `--name `, and then perhaps a scheme of HTTP authentication.
const ASSIGNED_NAME =
  /(?<![\w.-])(?:([\w.-]{1,256})(?:["']?\s{0,4}=\s{0,4}|["']\s{0,4}:\s{0,4}|: {1,4})|(--[\w.-]{1,256}) (?!-)|(Bearer) )(?:(?:Basic|Bearer|Token) )?/g;
// An unquoted value ends at a space, a closing quote, or the next parameter or command.
const ASSIGNED_VALUE =
  /"(?:[^"\\]|\\.)*"?|'[^']*'?|\{[^}]*\}|(?:(?![&;](?:[\w.-]{1,64}=|\s|$)|["'](?:[\s;]|$))\S)*/y;

/**
 * Masks passwords inside a longer text: URLs, connection strings, Java options, JSON and scripts.
 * `onHidden` may return what to write in place of the mask.
 */
export function hideEmbeddedSecrets(text: string, onHidden?: (secret: string) => unknown): string {
  if (!/[@="' ]/.test(text)) return text;
  const hide = (secret: string): string => {
    const bare = secret.replace(/^["']|["']$/g, "");
    if (bare === MASK || REFERENCE.test(bare) || SUBSTITUTION.test(bare)) return secret;
    const replacement = onHidden?.(secret);
    return typeof replacement === "string" ? replacement : MASK;
  };
  const afterLead = (_: string, lead: string, secret: string): string => lead + hide(secret);
  const shown = BY_PLACE.reduce((sofar, place) => sofar.replace(place, afterLead), text);
  return hideAssignments(shown, hide);
}

function hideAssignments(text: string, hide: (secret: string) => string): string {
  let shown = "";
  let copied = 0;
  for (const { 0: lead, 1: name, 2: option, 3: scheme, index } of text.matchAll(ASSIGNED_NAME)) {
    if (index < copied || !namesASecret((name ?? option ?? scheme).replace(/^-D/, ""))) continue;
    ASSIGNED_VALUE.lastIndex = index + lead.length;
    const [value] = ASSIGNED_VALUE.exec(text)!;
    shown += text.slice(copied, index + lead.length) + hide(value);
    copied = index + lead.length + value.length;
  }
  return shown + text.slice(copied);
}
