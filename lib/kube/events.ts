import type { CoreV1Event } from "@kubernetes/client-node";
import { type Api, corePath } from "./api.ts";
import type { Live } from "../pod/types.ts";
import { listItems } from "./list.ts";
import { millis } from "./pod-status.ts";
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

/** The kubelet's events of its latest second. Older ones may have been overcome since. */
export function latestEvents(events: CoreV1Event[]): CoreV1Event[] {
  const timeOf = (event: CoreV1Event): number =>
    millis(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime) ?? 0;
  const onNode = events.filter(({ reason }) => !/Schedul/.test(reason ?? ""));
  const last = Math.max(...onNode.map(timeOf));
  return onNode.filter((event) => timeOf(event) === last);
}

/** A pull under way is progress, whatever the container's status still says of the last one. */
export function pullUnderWay(events: CoreV1Event[]): string | undefined {
  const recent = latestEvents(events);
  const settled = recent.some(({ reason }) => /^(?:Failed|BackOff|Pulled)$/.test(reason ?? ""));
  return settled ? undefined : recent.find(({ reason }) => reason === "Pulling")?.message;
}
