import { isMapping } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import type { Capacity } from "./capacity.ts";

/** The most that a run may ever request. */
export interface BudgetLimits {
  /** CPU in cores. */
  cpu_cores?: number | null;
  /** Memory in MiB. */
  memory_mib?: number | null;
}

/** Whether a run's maximum requests fit. */
export interface Budget {
  /** The limits that were checked; null for one that was not given. */
  limits: { cpu_cores: number | null; memory_mib: number | null };
  /** True if there are no violations. */
  passed: boolean;
  /** Each limit that is exceeded or cannot be checked, with the reason. */
  violations: string[];
}

const RESOURCES = [["cpu_cores", "CPU", "cores"], ["memory_mib", "memory", "MiB"]] as const;

export const LIMITS_MUST = "be an object with the numbers cpu_cores and memory_mib, or one of them";

/** A misspelled limit would let every job pass. */
export function areLimits(given: unknown): boolean {
  return isMapping(given) &&
    Object.entries(given).every(([key, limit = null]) =>
      RESOURCES.some(([field]) => field === key) &&
      (limit === null || (typeof limit === "number" && limit >= 0))
    );
}

export function checkBudget(capacity: Capacity, given: BudgetLimits): Budget {
  if (!areLimits(given)) {
    throw new SparkOnK8SError("operation_error", `a budget must ${LIMITS_MUST}`);
  }
  const limits = { cpu_cores: given.cpu_cores ?? null, memory_mib: given.memory_mib ?? null };
  const violations = RESOURCES.flatMap(([field, name, unit]) => {
    const [limit, most] = [limits[field], capacity.total_requests.maximum[field]];
    if (limit === null || (most !== null && most <= limit)) return [];
    return most === null
      ? `The maximum ${name} request is unknown. ${capacity.unknown.join(" ")}`
      : `The maximum ${name} request, ${most} ${unit}, is over the budget of ${limit} ${unit}.`;
  });
  return { limits, passed: violations.length === 0, violations };
}

/** Undefined if the budget holds, or if there is none. */
export function budgetError(
  budget: Budget | undefined,
  file?: string,
): SparkOnK8SError | undefined {
  if (!budget || budget.passed) return undefined;
  const problems = budget.violations.map((message) => ({ file, message }));
  return new SparkOnK8SError("budget_exceeded", problems);
}
