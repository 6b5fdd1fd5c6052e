// The scheduler sees a pod only after admission has added defaults, sidecars and tolerations.
import type { V1LimitRangeList, V1RuntimeClass } from "@kubernetes/client-node";
import { type Api, ApiError, corePath } from "../../kube/api.ts";
import { type CallOptions, readIfAllowed } from "../../kube/requests.ts";
import type { RunPlan } from "../../plan/build.ts";
import type { Role } from "../../pod/template.ts";
import type { PlannedPod, PodWithSpec } from "../../pod/types.ts";
import { admit, sampleExecutor } from "../../runs/create/dry-run.ts";
import { gated } from "../../runs/create/objects.ts";
import { withDefaults } from "./quota-demand.ts";

export interface Admitted {
  /** An executor is absent if the run has none, or if its size is unknown. */
  pods: { driver: PodWithSpec; executor?: PodWithSpec };
  /** A policy's words, if it refuses a pod. */
  refusal?: string;
  unknown: string[];
  /** False if the server would not try a pod, so that only LimitRanges and RuntimeClasses count. */
  tried: boolean;
}

/** Refusals that are about the caller or the namespace, and say nothing of the pod. */
export const NOT_ABOUT_THE_POD = /cannot create resource|quota|serviceaccount "[^"]+" not found/;

export async function admitPods(api: Api, run: RunPlan, options: CallOptions): Promise<Admitted> {
  const result: Omit<Admitted, "pods"> = { unknown: [], tried: true };

  async function admitted(pod: PlannedPod, role: Role): Promise<PodWithSpec> {
    try {
      return await admit(api, pod, run, options);
    } catch (error) {
      if (!(error instanceof ApiError) || error.failure.status === undefined) throw error;
      if (
        [400, 403, 422].includes(error.failure.status) && !NOT_ABOUT_THE_POD.test(error.message)
      ) {
        result.refusal ??= error.message.replace("\n", ". ");
      }
      result.tried = false;
      return await predicted(pod, role);
    }
  }

  async function predicted(pod: PodWithSpec, role: Role): Promise<PodWithSpec> {
    const path = corePath(run.namespace, "limitranges");
    const ranges = await readIfAllowed<V1LimitRangeList>(api, path, options);
    if (!ranges && role === "driver") {
      result.unknown.push(
        `To see pods' default sizes, you need the right to list limitranges in ${run.namespace}.`,
      );
    }
    const spec = withDefaults(pod.spec, ranges?.items.flatMap((it) => it.spec?.limits ?? []) ?? []);
    if (!spec.runtimeClassName) return { ...pod, spec };
    const runtime = await readIfAllowed<V1RuntimeClass>(
      api,
      `/apis/node.k8s.io/v1/runtimeclasses/${encodeURIComponent(spec.runtimeClassName)}`,
      options,
    );
    if (!runtime) result.unknown.push(`The ${role}'s RuntimeClass is missing or may not be read.`);
    spec.overhead ??= runtime?.overhead?.podFixed;
    spec.nodeSelector = { ...spec.nodeSelector, ...runtime?.scheduling?.nodeSelector };
    spec.tolerations = [...spec.tolerations ?? [], ...runtime?.scheduling?.tolerations ?? []];
    return { ...pod, spec };
  }

  // The cluster settles what the plan cannot know of a RuntimeClass, but nothing else.
  const unplanned = run.capacity.unknown.filter((why) => /template;|spark-defaults/.test(why));
  const sample = unplanned.length > 0 ? undefined : sampleExecutor(run);
  result.unknown.push(...unplanned);
  const [driver, executor] = await Promise.all([
    admitted(gated(run.pod), "driver"),
    sample && admitted(asSparkLabelsIt(sample, run.pod), "executor"),
  ]);
  return { ...result, pods: { driver, executor } };
}

/** Affinity terms select a run's pods by these. */
function asSparkLabelsIt(executor: PlannedPod, driver: PlannedPod): PlannedPod {
  const shared = Object.entries(driver.metadata.labels).filter(([key]) => /^spark-app-/.test(key));
  const labels = { ...Object.fromEntries(shared), ...executor.metadata.labels };
  return { ...executor, metadata: { ...executor.metadata, labels } };
}
