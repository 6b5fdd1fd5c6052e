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

export function isExecutorJavaOptions(key: string): boolean {
  return /^spark\.executor\.(?:extra|default)JavaOptions$/.test(key);
}

const STARTS_EXECUTORS = /^spark\.(?:auth(?!enticate\.secret$)|network|rpc|ssl(?!.*Password))/;
const COPIED = "Spark would copy this credential into every executor's pod spec";

/** Why no Secret can keep this key's value out of pod specs, with the way round it. */
export function whyExposed(key: string): string | undefined {
  if (isExecutorJavaOptions(key)) {
    return `${COPIED}; give executor_pod_template's container an env entry NAME with a ` +
      "secretKeyRef, and write $(NAME) here in place of the value";
  }
  return STARTS_EXECUTORS.test(key)
    ? `${COPIED}, as it does every key that starts so; use another key, such as spark.app.NAME`
    : undefined;
}
