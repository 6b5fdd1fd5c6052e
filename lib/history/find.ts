import { corePath } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { type CallOptions, firstContact, send, unlessStatus } from "../kube/requests.ts";
import type { History } from "./history.ts";
import { MONITOR_NAME } from "./names.ts";

/**
 * The history in `folder`, or else that of the namespace's installed monitor, if it has one that the
 * caller may know of. Whether that monitor answers shows only when it is asked.
 */
export async function findHistory(
  api: Connection,
  namespace: string,
  options: CallOptions & { folder?: string },
): Promise<History | undefined> {
  const { folder } = options;
  if (folder !== undefined) return (await import("./folder.ts")).historyInFolder(folder, namespace);
  // Unlike the pod, this is always there, and unlike the token, Kubernetes' `view` role shows it.
  const path = corePath(namespace, "configmaps", MONITOR_NAME);
  const found = await unlessStatus([403, 404], send(api, { path }, firstContact(options)));
  return found ? (await import("./installed.ts")).installedHistory(api, namespace) : undefined;
}
