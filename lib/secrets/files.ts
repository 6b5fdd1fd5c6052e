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

/** The first credential in a shipped file's text. */
export function credentialInFile(name: string, text = ""): string | undefined {
  // In code, `password = lookup()` is not a credential, so only literals count.
  const isLiteral = (secret: string): boolean =>
    text.includes(`${secret}-----`) || (!/[(){}$]/.test(secret) &&
      [`"${secret}"`, `'${secret}'`, `:${secret}@`].some((form) => text.includes(form)));
  return credentialsIn("", text).find((secret) => !SOURCE_CODE.test(name) || isLiteral(secret));
}

/** Whether a shipped file is a key store, or has a credential in its text. */
export function fileHoldsCredential(name: string, bytes: Uint8Array): boolean {
  return isKeyStore(name) || credentialInFile(name, textOfFile(bytes)) !== undefined;
}
