/**
 * Check Apache Spark jobs offline, and run them on Kubernetes with no operator, JVM or Python.
 *
 * @example
 * ```ts
 * import { JobSpec } from "@spark-on-k8s/spark-on-k8s";
 *
 * const job = JobSpec.fromFile("examples/pi.yaml");
 * console.log(job.plan().capacity.total_requests.maximum);
 * ```
 *
 * @module
 */
export { type JobOptions, JobSpec } from "./lib/api/job-spec.ts";
export type {
  ClusterChoice,
  ExecutorInstances,
  JobSettings,
  PodResources,
  PodTemplate,
  SubmitSettings,
  Text,
  TextMap,
} from "./lib/job/settings.ts";
export type { ApplicationPlan, PlanDocument } from "./lib/plan/application-plan.ts";
export type { Budget, BudgetLimits } from "./lib/plan/budget.ts";
export type {
  Capacity,
  ContainerRequests,
  ExecutorRequests,
  Requests,
} from "./lib/plan/capacity.ts";
export type { RunResource } from "./lib/pod/types.ts";
export type { ExecutorCounts } from "./lib/spark/counts.ts";
export { type ErrorCode, type Place, type Problem, SparkOnK8SError } from "./lib/support/errors.ts";
