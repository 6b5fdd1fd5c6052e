import { credentialsIn } from "./text.ts";

const KEY_STORE = /\.(?:keytab|jks|jceks|p12|pfx)$/i;
const SOURCE_CODE = /\.(?:py|scala|java|r|sh)$/i;

/** Whether a shipped file is a key store, or has a credential in its text. */
export function fileHoldsCredential(name: string, bytes: Uint8Array): boolean {
  if (KEY_STORE.test(name)) return !/trust/i.test(name);
  if (bytes.includes(0)) return false;
  const text = new TextDecoder().decode(bytes);
  // In code, `password = lookup()` is not a credential, so only literals count.
  const isLiteral = (secret: string): boolean =>
    text.includes(`${secret}-----`) || (!/[(){}$]/.test(secret) &&
      [`"${secret}"`, `'${secret}'`, `:${secret}@`].some((form) => text.includes(form)));
  return credentialsIn("", text).some((secret) => !SOURCE_CODE.test(name) || isLiteral(secret));
}
