// Lists names and nothing else, quickly enough for a shell's completion.
import { CONTROLLED_LABEL, DEPLOYED_LABEL, LABELS } from "../job/run-identity.ts";
import { type Api, pathOf } from "../kube/api.ts";
import { listItems, metadataOnly } from "../kube/list.ts";
import { type CallOptions, firstContact, unlessForbidden } from "../kube/requests.ts";
import { DRIVER_SELECTOR, isDriver, runOf } from "../model/driver.ts";
import { checkNamespace } from "../pod/names.ts";
import type { LivePod } from "../pod/types.ts";

/** Deployed jobs, what names a run (its ID or its job's name), or namespaces. */
export type NameKind = "jobs" | "runs" | "namespaces";

export async function listNames(
  api: Api,
  kind: NameKind,
  namespace: string,
  options: CallOptions,
): Promise<string[]> {
  async function list(path: string, labelSelector?: string): Promise<LivePod[]> {
    const selection = { path, labelSelector, headers: metadataOnly("List") };
    const items = listItems<LivePod>(api, selection, firstContact(options));
    return await unlessForbidden(Array.fromAsync(items)) ?? [];
  }
  const nameOf = ({ metadata }: LivePod): string => metadata.name;
  const sorted = (names: (string | undefined)[]): string[] =>
    [...new Set(names.flatMap((name) => name ?? []))].sort();
  if (kind === "namespaces") {
    // Many users may not list namespaces, but their context names one.
    return sorted([api.contextNamespace, ...(await list("/api/v1/namespaces")).map(nameOf)]);
  }
  checkNamespace(namespace);
  if (kind === "jobs") {
    return sorted((await list(pathOf("cronjobs", namespace), DEPLOYED_LABEL)).map(nameOf));
  }
  const [pods, jobs] = await Promise.all([
    list(pathOf("pods", namespace), DRIVER_SELECTOR),
    list(pathOf("jobs", namespace), CONTROLLED_LABEL),
  ]);
  const drivers = pods.filter(isDriver);
  return sorted([
    ...drivers.map((pod) => runOf(pod).app_id),
    ...jobs.map(nameOf),
    ...[...drivers, ...jobs].map(({ metadata }) => metadata.labels?.[LABELS.appName]),
  ]);
}
