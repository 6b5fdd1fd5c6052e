import { isPlanned } from "../spark/keys.ts";
import { ABOUT_A_SECRET, type KnownSecrets } from "./known.ts";
import { credentialsIn, isCredential, MASK } from "./text.ts";

/** Keys whose values name Kubernetes objects or become metadata. */
const KUBERNETES_REFERENCE =
  /^spark\.kubernetes\.(?:(?:driver\.|executor\.|driver\.service\.)?(?:secretKeyRef|secrets|volumes|label|annotation|node\.selector)\.|container\.image\.pullSecrets$)/;

/** Whether a conf value must stay out of pod specs, drafts and output. */
export function isConfCredential(key: string, value: string): boolean {
  return isCredential(key, value) && !KUBERNETES_REFERENCE.test(key);
}

/** Controllers' keys such as `tls-secret` and `token-expiration` only speak of a credential. */
const ENDS_AS_CREDENTIAL = /(?:pass(?:w(?:or)?d|phrase)|pwd|token|key|client.?secret)$/i;

/** Whether a label or an annotation holds a credential, which no Secret could keep off the pod. */
export function isMetadataCredential(name: string, value: string): boolean {
  const own = name.slice(name.indexOf("/") + 1);
  return value !== MASK && !ABOUT_A_SECRET.test(name) &&
    credentialsIn(ENDS_AS_CREDENTIAL.test(own) ? own : "", value).length > 0;
}

const STARTS_EXECUTORS = /^spark\.(?:auth(?!enticate\.secret$)|network|rpc|ssl(?!.*Password))/;

/** Why no Secret can keep this key's value out of pod specs, with the way round it. */
export function whyExposed(key: string): string | undefined {
  return STARTS_EXECUTORS.test(key)
    ? "Spark would copy this credential into every executor's pod spec, as it does every key " +
      "that starts so; use another key, such as spark.app.NAME"
    : undefined;
}

/** Whether a key's value can be left to a Secret. */
export function fitsInSecret(key: string): boolean {
  return !isPlanned(key) && !whyExposed(key) && !/serviceAccountName$/.test(key);
}

/** Whether a value repeats a credential from elsewhere, and a Secret can take it. */
export function repeatsCredential(key: string, value: string, known: KnownSecrets): boolean {
  return known.isIn(value) && fitsInSecret(key);
}

/** The credentials in a conf value, to be looked for in other places. */
export function confCredentials(key: string, value: string): string[] {
  return KUBERNETES_REFERENCE.test(key) ? [] : credentialsIn(key, value);
}
