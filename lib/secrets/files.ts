import { credentialsIn } from "./text.ts";

const KEY_STORE = /\.(?:keytab|jks|jceks|p12|pfx)$/i;
const SOURCE_CODE = /\.(?:py|scala|java|r|sh)$/i;
const KEY_FILE =
  /(?:^|\/)(?:id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|credentials|kubeconfig|_?netrc|[^/]*\.(?:env|key|keystore|ppk|p8|kubeconfig))$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY/;

export function isKeyStore(name: string): boolean {
  return KEY_STORE.test(name) && !/trust/i.test(name);
}

/** Whether a file is there to hold keys or passwords, as a `.p12`, an `.env` or a key in PEM is. */
export function looksLikeKeyFile(name: string, text = ""): boolean {
  return isKeyStore(name) || KEY_FILE.test(name) ||
    (!SOURCE_CODE.test(name) && PRIVATE_KEY.test(text));
}

/** Undefined for a binary file. */
export function textOfFile(bytes: Uint8Array): string | undefined {
  return bytes.includes(0) ? undefined : new TextDecoder().decode(bytes);
}

function credentialsInFile(name: string, text = ""): string[] {
  // In code, `password = lookup()` is not a credential, so only literals count.
  const isLiteral = (secret: string): boolean =>
    text.includes(`${secret}-----`) || (!/[(){}$]/.test(secret) &&
      [`"${secret}"`, `'${secret}'`, `:${secret}@`].some((form) => text.includes(form)));
  return credentialsIn("", text).filter((secret) => !SOURCE_CODE.test(name) || isLiteral(secret));
}

/** Whether a shipped file is a key store, or has a credential in its text. */
export function fileHoldsCredential(name: string, bytes: Uint8Array): boolean {
  return isKeyStore(name) || credentialsInFile(name, textOfFile(bytes)).length > 0;
}

/** Code is full of names such as `_DEFAULT_TOKEN`, and of examples such as `scott:tiger`. */
const NO_PLACEHOLDER = /^(?![<{$%[(]).{8}/s;
const NO_WORD = /[A-Za-z].*\d|\d.*[A-Za-z]|\w[!#%&*@^]|^[A-Za-z]{16,}$/;

/** The comment that detect-secrets also takes for "this line holds no secret". */
export const ALLOW_COMMENT = "pragma: allowlist secret";

/** The number of the first line with a credential that is more than a word or a placeholder. */
export function lineOfCredential(name: string, text: string): number | undefined {
  const lines = text.split("\n").map((line) => line.includes(ALLOW_COMMENT) ? "" : line);
  const searched = lines.join("\n");
  const found = credentialsInFile(name, searched).find((secret) =>
    KEY_FILE.test(name) || (NO_PLACEHOLDER.test(secret) && NO_WORD.test(secret))
  );
  return found ? searched.slice(0, searched.indexOf(found)).split("\n").length : undefined;
}
