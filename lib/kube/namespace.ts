import { type Api, corePath, hasStatus, notFoundIn } from "./api.ts";
import { briefRetries, type CallOptions, send, unlessForbidden } from "./requests.ts";

/** The server lists a namespace that does not exist as an empty one. */
export async function requireNamespace(
  api: Api,
  namespace: string,
  options: CallOptions,
): Promise<void> {
  try {
    await unlessForbidden(send(api, { path: corePath(namespace) }, briefRetries(options)));
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    throw notFoundIn(api, namespace, `There is no namespace ${namespace}`, { action: "list_all" });
  }
}
