import type { V1ResourceQuota } from "@kubernetes/client-node";
import type { RunPlan } from "../../plan/build.ts";
import { parseQuantity } from "../../pod/quantity.ts";
import type { Role } from "../../pod/template.ts";
import type { V1PodSpec } from "../../pod/types.ts";
import { MIB } from "../../support/read-file.ts";
import { inScope, podAmount, type Side, silentContainers } from "./quota-demand.ts";

/** One line of a quota, and what a run takes of it. */
export interface QuotaEntry {
  quota: string;
  key: string;
  /** The limit, as it was written. */
  written: string;
  hard: number;
  free: number;
  /** What the run takes without executors. */
  base: number;
  perExecutor: number;
  /** For each container that must state its share and does not, what to do about it. */
  unstated: string[];
  format(amount: number): string;
}

const COMPUTE =
  /^(?:(requests|limits)\.)?(cpu|memory|ephemeral-storage|hugepages-.+)$|^requests\.(.+\/.+)$/;

export function quotaEntries(
  { metadata, spec = {}, status }: V1ResourceQuota,
  run: RunPlan,
  pods: Partial<Record<Role, V1PodSpec>>,
): QuotaEntry[] {
  const quota = metadata!.name!;
  const counted = Object.entries(pods).filter(([, pod]) => pod && inScope(pod, spec));
  return Object.entries(spec.hard ?? {}).map(([key, written]) => {
    const [, given = "requests", own, extended] = key.match(COMPUTE) ?? [];
    const [side, resource, kind] = [
      given as Side,
      own ?? extended ?? "",
      key.replace(/^count\//, ""),
    ];
    const share = (role: Role): number => {
      const pod = counted.find(([name]) => name === role)?.[1];
      return !pod ? 0 : resource ? podAmount(pod, side, resource) : +(kind === "pods");
    };
    // Spark makes one ConfigMap of its own for the executors.
    const others = [...run.dependents.map(({ kind }) => kind), "ConfigMap"]
      .filter((name) => `${name.toLowerCase()}s` === kind).length;
    const unstated = counted.flatMap(([role, pod]) =>
      silentContainers(pod, side, resource).map((name) => {
        const fix = name === pod.containers[0].name
          ? `set spark.kubernetes.${role}.limit.cores`
          : `set it in ${role}_pod_template`;
        return `${quota} requires ${side}.${resource} on ${role} container ${name}; ${fix}`;
      })
    );
    const hard = parseQuantity(written, resource) ?? 0;
    const free = Math.max(0, hard - (parseQuantity(status?.used?.[key], resource) ?? 0));
    const format = (amount: number): string =>
      /^(memory|ephemeral|hugepages)/.test(resource)
        ? `${Math.round(amount / MIB)} MiB`
        : String(resource === "cpu" ? amount / 1000 : amount);
    const [base, perExecutor] = [others + share("driver"), share("executor")];
    return { quota, key, written, hard, free, base, perExecutor, unstated, format };
  });
}

/** How many executors this much of the entry allows, or -1 if it refuses the driver. */
export function executorsWithin({ base, perExecutor, unstated }: QuotaEntry, room: number): number {
  if (base > room || unstated.length > 0) return -1;
  return perExecutor ? Math.floor((room - base) / perExecutor) : Infinity;
}
