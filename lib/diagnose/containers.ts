import type { V1ContainerStateTerminated, V1ContainerStatus } from "@kubernetes/client-node";
import { allStatuses, hasNativeSidecar } from "../kube/pod-status.ts";
import type { Role } from "../pod/template.ts";
import type { LivePod, V1Container } from "../pod/types.ts";
import type { Advice } from "../support/errors.ts";
import { driverContainer, runOf } from "../model/driver.ts";
import { executorContainer } from "../model/executors.ts";
import type { Cause } from "../model/finding.ts";
import { raiseOverhead } from "./causes/fixes.ts";

interface Subject {
  pod: LivePod;
  role: Role;
  container: V1Container;
  kind: "spark" | "init container" | "sidecar";
  /** How a message starts, such as `The driver's sidecar proxy`. */
  title: string;
}

const PULL_ERROR = /^(?:ErrImage|ImagePullBackOff|ImageInspect|RegistryUnavail|SignatureValid)/;
const START_ERROR = /^(?:CreateContainer|RunContainer|PreStartHook|PreCreateHook|PostStartHook)/;

/** Why containers do not start. */
export function waitingCauses(pod: LivePod, role: Role): Cause[] {
  const initializing = new Set(pod.spec.initContainers?.map(({ name }) => name));
  return causes(pod, role, (subject, status) => {
    const cause = whyWaiting(subject, status);
    const blocks = subject.kind === "spark" || initializing.has(status.name);
    return cause && { ...cause, severity: blocks ? "error" : "warning" };
  });
}

/** Why containers failed. */
export function exitCauses(pod: LivePod, role: Role, driver: LivePod): Cause[] {
  return causes(pod, role, (subject, { name, state }) => {
    const exit = state?.terminated;
    // The kubelet itself ends a native sidecar with a signal.
    const expected = hasNativeSidecar(pod, name) && exit?.reason !== "OOMKilled";
    if (!exit?.exitCode || expected) return undefined;
    const severity = subject.kind === "sidecar" ? "warning" : "error";
    return { ...whyExited(subject, exit, driver), severity };
  });
}

function causes(
  pod: LivePod,
  role: Role,
  explain: (subject: Subject, status: V1ContainerStatus) => Cause | undefined,
): Cause[] {
  return allStatuses(pod).flatMap((status) => {
    const cause = explain(subjectOf(pod, role, status.name), status);
    return cause ? [{ ...cause, container: status.name }] : [];
  });
}

function subjectOf(pod: LivePod, role: Role, name: string): Subject {
  const { containers, initContainers = [] } = pod.spec;
  const spark = role === "driver" ? driverContainer(pod) : executorContainer(pod);
  const container = [...containers, ...initContainers].find((each) => each.name === name)!;
  if (name === spark) return { pod, role, container, kind: "spark", title: `The ${role}` };
  const ordinaryInit = initContainers.includes(container) && !hasNativeSidecar(pod, name);
  const kind = ordinaryInit ? "init container" : "sidecar";
  return { pod, role, container, kind, title: `The ${role}'s ${kind} ${name}` };
}

function whyWaiting(subject: Subject, { state }: V1ContainerStatus): Cause | undefined {
  const { role, kind, title, container } = subject;
  const { reason = "", message: words = reason } = state?.waiting ?? {};
  const template = `${role}_pod_template`;
  if (reason === "InvalidImageName" || PULL_ERROR.test(reason)) {
    const setting = kind === "spark" ? "image" : template;
    const message = `${title} cannot get the image ${container.image}: ${words}`;
    const suggestion = reason === "InvalidImageName"
      ? `Correct the name in ${setting}`
      : `Check ${setting}, image_pull_policy and spark.kubernetes.container.image.pullSecrets`;
    return { code: "image_pull_failed", reason, message, setting, suggestion };
  }
  if (reason === "CrashLoopBackOff") {
    const suggestion = `Read that container's log, and correct it in ${template}`;
    const message = `${title} keeps crashing`;
    return { code: "crash_loop", reason, message, setting: template, suggestion };
  }
  if (!START_ERROR.test(reason)) return undefined;
  const message = `${title} cannot start: ${words}`;
  return {
    cause: "cannot_start",
    reason,
    message,
    ...startAdvice(subject, words),
  };
}

function startAdvice(
  { role, container }: Subject,
  words: string,
): Pick<Cause, "setting" | "suggestion"> {
  const template = `${role}_pod_template`;
  if (words.includes("runAsNonRoot")) {
    const suggestion =
      `Set runAsUser beside runAsNonRoot in ${template}; in Spark's images it is 185`;
    return { setting: template, suggestion };
  }
  const secret = /secret "([^"]+)" not found|in Secret [^/]+\/(\S+)/.exec(words)?.slice(1).join("");
  if (!secret) {
    return { setting: template, suggestion: `Create what it lacks, or fix ${template}` };
  }
  const asWhole = container.envFrom?.some(({ secretRef }) => secretRef?.name === secret);
  const setting = asWhole ? "driver_env_vars_from_secrets" : "spark_conf_from_secrets";
  const named = asWhole ? setting : `env_from_secrets, ${setting}`;
  const suggestion = `Create the Secret ${secret} and its keys, or correct ${named} or ${template}`;
  return { setting, suggestion };
}

function whyExited(subject: Subject, exit: V1ContainerStateTerminated, driver: LivePod): Cause {
  const { pod, role, kind, title, container } = subject;
  const { reason = "Error", exitCode } = exit;
  if (reason === "OOMKilled") return outOfMemory(subject, driver);
  // Only the runtime's own words: a termination message is the application's, and may be secret.
  const words = reason === "StartError" ? `: ${exit.message}` : "";
  const message = `${title} exited with code ${exitCode}${words}`;
  const advice: Advice | null = role === "driver"
    ? { action: "logs", run: runOf(pod), container: kind === "spark" ? undefined : container.name }
    : null;
  const suggestion = advice ? "Its log should say why" : "The driver's log should say why";
  const setting = kind === "spark" ? null : `${role}_pod_template`;
  const cause = reason === "StartError"
    ? "cannot_start"
    : kind === "spark"
    ? "exit_code"
    : "other_container_failed";
  return { cause, reason, message, setting, suggestion, advice };
}

function outOfMemory({ role, kind, title, container }: Subject, driver: LivePod): Cause {
  const limit = container.resources?.limits?.memory;
  const setting = `${role}_pod_template`;
  return {
    code: "oom_killed",
    cause: "memory_limit",
    reason: "OOMKilled",
    message: `${title} was killed for using ${
      limit ? `more than its ${limit} of memory` : "more memory than its node had"
    } (OOMKilled)`,
    ...kind === "spark"
      ? raiseOverhead({ driver, role })
      : { setting, suggestion: `Raise its memory limit in ${setting}` },
  };
}
