import type { CoreV1Event } from "@kubernetes/client-node";
import { type Api, corePath } from "./api.ts";
import type { Live } from "../pod/types.ts";
import { listItems } from "./list.ts";
import type { RetryOptions } from "./retry.ts";

export function listEvents(
  api: Api,
  { metadata: { namespace, uid } }: Live<object>,
  retries: RetryOptions,
): Promise<CoreV1Event[]> {
  const selection = {
    path: corePath(namespace, "events"),
    fieldSelector: `involvedObject.uid=${uid}`,
  };
  return Array.fromAsync(listItems<CoreV1Event>(api, selection, retries));
}
