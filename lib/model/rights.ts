import { type Api, ApiError, hasStatus } from "../kube/api.ts";
import { type CallOptions, firstContact, send } from "../kube/requests.ts";
import { type Advice, SparkOnK8SError } from "../support/errors.ts";

/** The advice for a submitter who lacks a right. */
export function submitterSetup(namespace: string): Advice {
  return { action: "setup", namespace, for_submitter: true };
}

/** If the call is refused for lack of a right, its error advises to set up the namespace. */
export function withSetupAdvice<Reply>(
  namespace: string | null,
  call: Promise<Reply>,
): Promise<Reply> {
  return call.catch((error: unknown) => {
    if (!namespace || !hasStatus(error, 403) || !/cannot \w+ resource/.test(error.message)) {
      throw error;
    }
    const advice = [submitterSetup(namespace)];
    throw error.advice.length > 0 ? error : new ApiError(error.message, error.failure, advice);
  });
}

/** Fails now for what would otherwise fail only once a pod is running. */
export async function requirePortForward(
  api: Api,
  namespace: string,
  subject: string,
  options: CallOptions,
): Promise<void> {
  const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
  for (const verb of ["get", "create"]) {
    const resourceAttributes = { namespace, verb, resource: "pods", subresource: "portforward" };
    const request = { method: "POST", path, body: { spec: { resourceAttributes } } } as const;
    const review = await send<{ status: { allowed: boolean } }>(
      api,
      request,
      firstContact(options),
    );
    if (review.status.allowed) continue;
    const message = `${subject} needs the right to ${verb} pods/portforward in ${namespace}`;
    throw new SparkOnK8SError("api_error", message, {
      advice: [submitterSetup(namespace)],
    });
  }
}
