// Credentials in Spark conf, labels and annotations.
import { isPlanned } from "../spark/keys.ts";
import type { KnownSecrets } from "./known.ts";
import { ABOUT_A_SECRET, SECRET_LABEL } from "./names.ts";
import { credentialsIn, isCredential, MASK } from "./text.ts";

/** Keys whose values name Kubernetes objects or become metadata. */
const KUBERNETES_REFERENCE =
  /^spark\.kubernetes\.(?:(?:driver\.|executor\.|driver\.service\.)?(?:secretKeyRef|secrets|volumes|label|annotation|node\.selector)\.|container\.image\.pullSecrets$)/;

/** Whether a conf value must stay out of pod specs, drafts and output. */
export function isConfCredential(key: string, value: string): boolean {
  return isCredential(key, value) && !KUBERNETES_REFERENCE.test(key);
}

/** Whether a label or an annotation holds a credential, which no Secret could keep off the pod. */
export function isMetadataCredential(name: string, value: string): boolean {
  const own = name.slice(name.indexOf("/") + 1);
  return value !== MASK && !ABOUT_A_SECRET.test(name) &&
    credentialsIn(SECRET_LABEL.test(own) ? own : "", value).length > 0;
}

/** An executor needs these keys before it can ask the driver for the rest of the conf. */
const STARTUP_KEY = /^spark\.(?:auth(?!enticate\.secret$)|network|rpc|ssl(?!.*Password))/;

/** Why no Secret can keep this key's value out of pod specs, and what to do instead. */
export function whyExposed(key: string): string | undefined {
  return STARTUP_KEY.test(key)
    ? "Spark would copy this credential into every executor's pod spec, as it does every key " +
      "with this prefix; use another key, such as spark.app.NAME"
    : undefined;
}

/** Whether a Secret can deliver this key's value. */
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
