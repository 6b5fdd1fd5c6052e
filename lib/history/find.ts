import { corePath, pathOf } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { type CallOptions, firstContact, send, unlessStatus } from "../kube/requests.ts";
import type { LiveConfigMap } from "../pod/types.ts";
import type { History } from "./history.ts";
import { MONITOR_NAME } from "./names.ts";

/**
 * The history of the namespace's installed monitor or, with null, of each monitor, as far as the
 * caller may know of them. It takes one request. Whether a monitor answers shows only when it is asked.
 */
export async function findHistories(
  api: Connection,
  namespace: string | null,
  options: CallOptions,
): Promise<History[]> {
  // Unlike the pod, this is always there, and unlike the token, Kubernetes' `view` role shows it.
  const request = namespace === null
    ? {
      path: pathOf("configmaps", null),
      query: { fieldSelector: `metadata.name=${MONITOR_NAME}` },
    }
    : { path: corePath(namespace, "configmaps", MONITOR_NAME) };
  const reply = send<LiveConfigMap | { items: LiveConfigMap[] }>(
    api,
    request,
    firstContact(options),
  );
  const found = await unlessStatus([403, 404], reply) ?? { items: [] };
  return await Promise.all(
    ("items" in found ? found.items : [found]).map(async ({ metadata }) =>
      (await import("./installed.ts")).installedHistory(api, metadata.namespace)
    ),
  );
}
