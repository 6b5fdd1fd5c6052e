import { type Cause, podSecurityAdvice } from "../model/finding.ts";

/** Why the API server refuses the driver. Each pattern picks out only Kubernetes' own words. */
const REFUSALS: [RegExp, (match: string[]) => Cause][] = [
  [/(?:exceeded|failed) quota: [\w.-]+[,:] [\w.,:= /-]{1,400}?(?=\. |\.?$| for:)/m, ([words]) => ({
    code: "insufficient_resources",
    cause: "quota_exceeded",
    reason: "QuotaExceeded",
    message: `The namespace's quota refuses executors: ${words}`,
    ...(words.includes("must specify limits.cpu")
      ? { setting: "spark_conf", suggestion: "Set spark.kubernetes.executor.limit.cores" }
      : {
        setting: "executor_resources",
        suggestion: "Lower executor_resources or executor_instances, or raise the quota",
      }),
  })],
  [/(?:max|min)imum [\w-]{1,40} usage per (?:Container|Pod) is \w+, but \w+ is \w+/, ([words]) => ({
    code: "insufficient_resources",
    cause: "limit_range",
    reason: "LimitRange",
    message: `The namespace's LimitRange refuses executors: ${words}`,
    setting: "executor_resources",
    suggestion: "Bring executor_resources within that limit",
  })],
  [
    /User "system:serviceaccount:([\w.-]+):([\w.-]+)" cannot (?!deletec)(\w+) resource "(\w+)"/,
    (match) => {
      const [, namespace, service_account, verb, resource] = match;
      return {
        code: "permission_denied",
        cause: "rbac_denied",
        reason: "Forbidden",
        message: `The driver's account ${namespace}/${service_account} may not ${verb} ${resource}`,
        setting: "service_account",
        suggestion: "Give it that right, or correct service_account",
        advice: { action: "setup", namespace, service_account },
      };
    },
  ],
  [/violates PodSecurity "[\w:.]+"/, ([words]) => ({
    code: "permission_denied",
    cause: "pod_security",
    reason: "PodSecurity",
    message: `An executor pod is refused: it ${words}`,
    setting: "executor_pod_template",
    suggestion: podSecurityAdvice("executor"),
  })],
  [/(?:admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+')(?=.{0,300} denied)/, (
    [words],
  ) => ({
    code: "permission_denied",
    cause: "admission_denied",
    reason: "AdmissionDenied",
    message: `An executor pod is refused by the ${words}`,
    setting: "executor_pod_template",
    suggestion: "The driver's log has its reason. Meet it in executor_pod_template",
  })],
];

export function refusalIn(text = ""): Cause | undefined {
  for (const [pattern, explain] of REFUSALS) {
    const match = pattern.exec(text);
    if (match) return explain(match);
  }
}
