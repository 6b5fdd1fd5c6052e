import { jobReference } from "../job/run-identity.ts";
import {
  readScheduledParams,
  SCHEDULED_PARAMS_ANNOTATION,
  valuesAt,
} from "../job/scheduled-params.ts";
import { podOf } from "../pod/template.ts";
import type { V1CronJob } from "../pod/types.ts";
import type { Problem } from "../support/errors.ts";
import { type Budget, type BudgetLimits, checkBudget } from "./budget.ts";
import type { RunPlan } from "./build.ts";
import type { Capacity } from "./capacity.ts";
import { type ImagePlan, planImage } from "./image-plan.ts";
import { redact, redactCommand, resourcesOf } from "./redact.ts";
import type { DriverCommand } from "./steps/conf/command.ts";
import { dueTimes } from "./steps/pods/controllers.ts";

/** A Kubernetes object as plain JSON. */
export interface Manifest {
  /** Its group and version. */
  apiVersion: string;
  /** What kind of object it is. */
  kind: "Pod" | "Job" | "CronJob" | "Service" | "Secret" | "ConfigMap";
  /** Its name, place and labels. */
  metadata: {
    name: string;
    namespace: string;
    labels: Record<string, string>;
    annotations?: Record<string, string>;
  };
  /** The other fields of that kind, such as `spec`. */
  // deno-lint-ignore no-explicit-any
  [field: string]: any;
}

/** A plan as plain data that is safe to show. */
export interface PlanDocument {
  /** Always true: a submit uses another ID. */
  preview: true;
  /** The run's namespace. */
  namespace: string;
  /** The job's name and `-preview`. */
  app_id: string;
  /** The name of the driver pod, or `job/ID` where Kubernetes will name it. */
  driver_pod: string;
  /** The run's objects, redacted, with the driver pod or its Job or CronJob first. */
  resources: Manifest[];
  /** For a job with a schedule, the next three times at which it is due. */
  next_times?: string[];
  /** For each of those times, the values of the params that the schedule gives. */
  next_params?: Record<string, string>[];
  /** For a job with `build`. The objects name the image with a digest of zeros, as none is known yet. */
  image?: ImagePlan;
  /** What the run asks of the cluster. */
  capacity: Capacity;
  /** Settings that are valid but probably not what was meant. */
  warnings: Problem[];
}

/**
 * The objects that a submit would create, and what they request. Printing or serializing a plan
 * shows no secret.
 *
 * @example
 * ```ts
 * import { JobSpec } from "@spark-on-k8s/spark-on-k8s";
 *
 * const plan = JobSpec.fromFile("examples/pi.yaml").plan();
 * console.log(plan.capacity.total_requests.maximum);
 * console.log(plan.checkBudget({ cpu_cores: 4 }).passed);
 * ```
 */
export interface ApplicationPlan {
  /** The objects as they are sent, secrets included. Use `toDict()` to show them. */
  readonly resources: Manifest[];
  /** The driver's conf, main file and arguments, redacted. */
  readonly command: DriverCommand;
  /** What the run asks of the cluster. */
  readonly capacity: Capacity;
  /** Settings that are valid but probably not what was meant. */
  readonly warnings: Problem[];
  /** Compares the run's maximum requests with limits. An unknown maximum fails. */
  checkBudget(limits: BudgetLimits): Budget;
  /** The whole plan, redacted. */
  toDict(): PlanDocument;
  /** The same as `toDict()`, for `JSON.stringify`. */
  toJSON(): PlanDocument;
}

function planDocument(run: RunPlan): PlanDocument {
  const next_times = dueTimes(run.root as V1CronJob, 3);
  const scheduled = readScheduledParams(
    podOf(run.root).metadata?.annotations?.[SCHEDULED_PARAMS_ANNOTATION],
  );
  const next_params = scheduled && next_times?.map((time) => valuesAt(scheduled, Date.parse(time)));
  return {
    preview: true,
    namespace: run.namespace,
    app_id: run.appId,
    driver_pod: run.root === run.pod ? run.pod.metadata.name : jobReference(run.appId),
    resources: redact(run).resources as Manifest[],
    ...next_times && { next_times },
    ...next_params && { next_params },
    ...run.recipe && { image: planImage(run.recipe) },
    capacity: run.capacity,
    warnings: [...run.warnings],
  };
}

export function applicationPlan(run: RunPlan): ApplicationPlan {
  const toDict = (): PlanDocument => planDocument(run);
  const plan = { capacity: run.capacity, warnings: [...run.warnings] };
  // Not enumerable, so that neither a spread nor a logger comes upon the raw objects.
  return Object.defineProperties(plan, {
    resources: { get: () => structuredClone(resourcesOf(run)) },
    command: { get: () => redactCommand(run) },
    checkBudget: { value: (limits: BudgetLimits) => checkBudget(run.capacity, limits) },
    toDict: { value: toDict },
    toJSON: { value: toDict },
    [Symbol.for("nodejs.util.inspect.custom")]: { value: toDict },
  }) as ApplicationPlan;
}
