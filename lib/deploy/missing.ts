// Finds the deployed jobs whose runs cannot start, because an object of their version has gone.
import pLimit from "p-limit";
import { DEPLOYED_LABEL, LABELS } from "../job/run-identity.ts";
import { type Api, corePath, pathOf } from "../kube/api.ts";
import { type Listed, listItems, metadataOnly } from "../kube/list.ts";
import {
  briefRetries,
  type CallOptions,
  CONCURRENT_REQUESTS,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../kube/requests.ts";
import { podOf } from "../pod/template.ts";
import type { V1CronJob, V1Pod } from "../pod/types.ts";
import { KEYS } from "../spark/keys.ts";

/** For each CronJob, such as `Secret NAME`. What the caller may not read is taken to exist. */
export async function missingObjects(
  api: Api,
  namespace: string | null,
  cronJobs: readonly V1CronJob[],
  options: CallOptions,
): Promise<string[][]> {
  if (cronJobs.length === 0) return [];
  const retries = briefRetries(options);
  const selection = {
    path: pathOf("configmaps", namespace),
    labelSelector: DEPLOYED_LABEL,
    headers: metadataOnly("List"),
  };
  const listed = await unlessForbidden(Array.fromAsync(listItems<Listed>(api, selection, retries)));
  const existing = new Set(
    listed?.map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`),
  );
  return await pLimit(CONCURRENT_REQUESTS).map(cronJobs, async (cronJob) => {
    const { namespace = "", labels = {} } = cronJob.metadata ?? {};
    const [id, pod] = [labels[LABELS.appId], podOf(cronJob)];
    const configMaps = (pod.spec?.volumes ?? []).flatMap(({ configMap }) => configMap?.name ?? [])
      .filter((name) =>
        listed && name.startsWith(`${id}-`) && !existing.has(`${namespace}/${name}`)
      );
    const request = { path: corePath(namespace, "secrets", id), headers: metadataOnly() };
    const lacksSecret = usesSecret(pod, id) &&
      await unlessForbidden(unlessAbsent(send(api, request, retries)).then((found) => !found));
    return [
      ...configMaps.map((name) => `ConfigMap ${name}`),
      ...lacksSecret ? [`Secret ${id}`] : [],
    ];
  });
}

function usesSecret({ spec }: V1Pod, name: string): boolean {
  const { env = [], args = [] } = spec?.containers[0] ?? {};
  return env.some(({ valueFrom }) => valueFrom?.secretKeyRef?.name === name) ||
    args.some((arg) => arg.startsWith(KEYS.executor.secretKeyRefs) && arg.includes(`=${name}:`)) ||
    (spec?.volumes ?? []).some(({ secret }) => secret?.secretName === name);
}
