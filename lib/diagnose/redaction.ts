import { type Api, corePath } from "../kube/api.ts";
import { secretValues } from "../kube/secrets.ts";
import type { LivePod, LiveSecret } from "../pod/types.ts";
import { hiderForLog } from "../secrets/known.ts";

/** Makes a piece of a log fit for a finding. It gives nothing if the piece may hold a secret. */
export type Redact = (text: string) => string | undefined;

/** Masks what looks like a credential, and the values of all Secrets that these pods were given. */
export async function redactorFor(api: Api, pods: LivePod[], signal: AbortSignal): Promise<Redact> {
  const { namespace } = pods[0].metadata;
  const secrets = await Promise.all(
    [...new Set(pods.flatMap(secretNames))].map((name) =>
      api.request<LiveSecret>({ path: corePath(namespace, "secrets", name), signal })
    ),
  ).catch(() => undefined);
  if (!secrets) return () => undefined;
  return hiderForLog(secrets.flatMap((secret) => Object.values(secretValues(secret))));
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
