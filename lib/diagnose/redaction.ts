import { type Api, corePath } from "../kube/api.ts";
import { send } from "../kube/requests.ts";
import type { RetryOptions } from "../kube/retry.ts";
import { secretValues } from "../kube/secrets.ts";
import type { LivePod, LiveSecret } from "../pod/types.ts";
import { hiderForLog } from "../secrets/known.ts";

/** Makes a piece of a log fit for a finding. It gives nothing if the piece may hold a secret. */
export type Redact = (text: string) => string | undefined;

/** Masks what looks like a credential, and the values of all Secrets that these pods were given. */
export async function redactorFor(api: Api, pods: LivePod[], signal: AbortSignal): Promise<Redact> {
  const { values, isComplete } = await readSecretsOf(api, pods, {
    signal,
    timings: { giveUpMs: 0 },
  });
  return isComplete ? hiderForLog(values) : () => undefined;
}

/** The values of those of these pods' Secrets that can be read. It never rejects. */
export async function readSecretsOf(
  api: Api,
  pods: LivePod[],
  retries: RetryOptions,
): Promise<{ values: string[]; isComplete: boolean }> {
  const { namespace } = pods[0].metadata;
  const read = (name: string): Promise<string[] | undefined> =>
    send<LiveSecret>(api, { path: corePath(namespace, "secrets", name) }, retries)
      .then((secret) => Object.values(secretValues(secret))).catch(() => undefined);
  const secrets = await Promise.all([...new Set(pods.flatMap(secretNames))].map(read));
  return { values: secrets.flatMap((values) => values ?? []), isComplete: secrets.every(Boolean) };
}

const EXECUTOR_SECRET =
  /^spark\.kubernetes\.executor\.(?:secretKeyRef\.[^=]+=([^:]+):|secrets\.([^=]+)=)/;

function secretNames({ spec }: LivePod): string[] {
  const inContainers = spec.containers.flatMap(({ env = [], envFrom = [], args = [] }) => [
    ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
    ...envFrom.map(({ secretRef }) => secretRef?.name),
    ...args.map((arg) => EXECUTOR_SECRET.exec(arg)?.slice(1).join("")),
  ]);
  const inVolumes = (spec.volumes ?? []).flatMap(({ secret, projected }) => [
    secret?.secretName,
    ...projected?.sources?.map((source) => source.secret?.name) ?? [],
  ]);
  return [...inContainers, ...inVolumes].filter((name) => name !== undefined);
}
