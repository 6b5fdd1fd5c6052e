import type { RunPlan } from "../../plan/build.ts";
import { driverConf } from "../../model/driver.ts";
import { K8S } from "../../spark/keys.ts";
import { plural } from "../../support/text.ts";
import type { Admitted } from "./admission.ts";
import type { Cluster } from "./cluster.ts";
import { seeks } from "./filters.ts";

/** The constraints that a fit does not count: this run's own, and then those of any run. */
export function leftOut(
  run: RunPlan,
  { admitted, waiting }: Cluster & { admitted: Admitted },
): string[] {
  const own = Object.entries(admitted.pods).flatMap(([role, pod]) => {
    if (!pod?.spec) return [];
    const { spec } = pod;
    const scheduler = driverConf(run.pod, `${K8S}${role}.scheduler.name`) ??
      driverConf(run.pod, `${K8S}scheduler.name`) ?? spec.schedulerName ?? "default-scheduler";
    const terms = [
      ...seeks(spec),
      ...spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
    ];
    const constraints = {
      "topology spread constraints": spec.topologySpreadConstraints
        ?.some(({ whenUnsatisfiable }) => whenUnsatisfiable === "DoNotSchedule"),
      "volume claims, with their zones, attach limits and quota": spec.volumes
        ?.some((volume) => volume.persistentVolumeClaim ?? volume.ephemeral),
      "resource claims": spec.resourceClaims?.length,
      "namespace selectors in pod affinity": terms.some((term) => term.namespaceSelector),
      "affinity to other executors": role === "executor" && seeks(spec).length,
      [`scheduler ${scheduler}, with its own rules and queues`]: scheduler !== "default-scheduler",
    };
    return Object.keys(constraints).filter((name) => constraints[name])
      .map((name) => `the ${role}'s ${name}`);
  });
  const queue = Object.keys(run.pod.metadata.labels).some((key) => key.startsWith("kueue."));
  return [
    ...own,
    ...queue ? ["Kueue's quotas"] : [],
    ...admitted.tried ? [] : ["what webhooks add to pods, as the server would not try them"],
    ...waiting ? [`${plural(waiting, "pod")} waiting for a node`] : [],
    "preemption",
    "nodes that an autoscaler would add",
  ];
}
