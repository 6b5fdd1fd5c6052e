import { K8S } from "../spark/keys.ts";
import { isCredential } from "../support/secrets.ts";

export const DRIVER_ENV = `${K8S}driverEnv.`;
export const EXECUTOR_ENV = "spark.executorEnv.";

/** Keys whose values name Kubernetes objects or become metadata. */
const KUBERNETES_REFERENCE =
  /^spark\.kubernetes\.(?:(?:driver\.|executor\.|driver\.service\.)?(?:secretKeyRef|secrets|volumes|label|annotation|node\.selector)\.|container\.image\.pullSecrets$)/;

/** Whether a conf value must stay out of pod specs, drafts and output. */
export function isConfCredential(key: string, value: string): boolean {
  return !KUBERNETES_REFERENCE.test(key) && isCredential(key, value);
}

/** Spark writes these into every executor's pod spec, whatever route they took to the driver. */
export function isCopiedToExecutors(key: string): boolean {
  return /^spark\.executor\.(?:extra|default)JavaOptions$/.test(key);
}

export const EXECUTOR_OPTION_ROUTE = "Spark would copy this credential into every executor's pod " +
  "spec; give executor_pod_template's container an env entry NAME with a secretKeyRef, and write " +
  "$(NAME) here in place of the value";
