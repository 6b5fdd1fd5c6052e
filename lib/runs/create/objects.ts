import {
  LABELS,
  PARAMS_ANNOTATION,
  SUBMISSION_ANNOTATION,
  SUBMITTING_GATE,
} from "../../job/run-identity.ts";
import { SERVER_LABEL } from "../../job/server.ts";
import { type Addressed, type Api, ApiError, saving } from "../../kube/api.ts";
import { send } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import { type RunPlan, runsAlone } from "../../plan/build.ts";
import { scrubberFor } from "../../plan/redact.ts";
import { shownParams } from "../../secrets/params.ts";
import type { Having, Live, LiveMetadata, PlannedPod, V1ObjectMeta } from "../../pod/types.ts";
import { KEYS } from "../../spark/keys.ts";
import type { Advice } from "../../support/errors.ts";
import { isEmpty } from "../../support/data.ts";
import { podSecurityAdvice } from "../../model/finding.ts";
import { submitterSetup } from "../../model/rights.ts";
import type { ValidJob } from "./types.ts";

/** The labels and annotations that a submit adds to the plan's. */
export type Marks = Pick<V1ObjectMeta, "labels" | "annotations">;

export interface Sendable extends Addressed {
  metadata: Having<V1ObjectMeta, "name" | "namespace">;
}

/** A pod that was read in a list does not say its kind. */
export interface Owner {
  kind?: string;
  metadata: LiveMetadata;
}

/** Adds the job's params to the marks, except for those that hold a credential. */
export function withParams(added: Marks, { job, preview }: ValidJob): Marks {
  const shown = shownParams(job, preview);
  if (isEmpty(shown)) return added;
  const params = { [PARAMS_ANNOTATION]: JSON.stringify(shown) };
  return { ...added, annotations: { ...added.annotations, ...params } };
}

/** The driver pod, its Job or its CronJob, held back and marked as this submission's. */
export function gated<Held extends RunPlan["root"]>(object: Held, added: Marks = {}): Held {
  const isPod = object.kind === "Pod";
  const { metadata, spec } = object as PlannedPod;
  const marks = {
    [SUBMISSION_ANNOTATION]: crypto.randomUUID(),
    ...!isPod && { [SUBMITTING_GATE]: "true" },
  };
  const schedulingGates = [...spec.schedulingGates ?? [], { name: SUBMITTING_GATE }];
  return {
    ...object,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, ...added.labels },
      annotations: { ...metadata.annotations, ...added.annotations, ...marks },
    },
    spec: { ...spec, ...isPod ? { schedulingGates } : { suspend: true } },
  };
}

export function ownedBy(
  { kind = "Pod", metadata: { name, uid } }: Owner,
  resource: Sendable,
): Sendable {
  // No blockOwnerDeletion: some clusters ask for a permission on pods/finalizers for it.
  const apiVersion = kind.endsWith("Job") ? "batch/v1" : "v1";
  const owner = { apiVersion, kind, name, uid, controller: true };
  return { ...resource, metadata: { ...resource.metadata, ownerReferences: [owner] } };
}

/** Creates an object or, if it has a UID, replaces it. A refusal says how to fix it. */
export function writeObject<Sent extends Sendable>(
  api: Api,
  body: Sent,
  plan: RunPlan,
  retries: RetryOptions,
  dryRun?: "All",
): Promise<Live<Sent>> {
  return send<Live<Sent>>(api, { ...saving(body), query: { dryRun } }, retries)
    .catch((error: unknown) => Promise.reject(explainRefusal(error, body, plan)));
}

/** Names the object and the fix. A server echoes what it refuses, so secrets are masked. */
export function explainRefusal(error: unknown, resource: Sendable, plan: RunPlan): unknown {
  if (!(error instanceof ApiError)) return error;
  const { kind, metadata: { namespace, name, uid } } = resource;
  const [fix, ...advice] = kind === "Secret" && error.failure.status === 403
    ? [secretFix(plan)]
    : kind === "PodGroup" && error.failure.status === 404
    ? [`This cluster has no ${resource.apiVersion}: install Volcano, or change queue`]
    : fixFor(error.message, resource, plan);
  const action = `${uid ? "update" : "create"} ${kind} ${namespace}/${name}`;
  const message = `Cannot ${action}: ${scrubberFor(plan)(error.message)}`;
  return new ApiError(fix ? `${message}\n${fix}` : message, error.failure, advice);
}

function fixFor(refusal: string, { metadata }: Sendable, plan: RunPlan): [string?, ...Advice[]] {
  const { namespace, pod } = plan;
  const role = metadata.labels?.[LABELS.role] === "executor" ? "executor" : "driver";
  if (/(?:namespaces|serviceaccount) "[^"]+" not found/.test(refusal)) {
    const service_account = pod.spec.serviceAccountName;
    const any = runsAlone(plan) ? ". A driver that runs alone can use the account default" : "";
    return [`Create it, or correct namespace or service_account${any}`, {
      action: "setup",
      namespace,
      service_account,
    }];
  }
  if (/must specify limits\.cpu/.test(refusal)) return [`Set ${KEYS[role].cpuLimit}`];
  if (/exceeded quota: .*(?:cpu|memory)/.test(refusal)) {
    return [`Lower ${role}_resources, or raise the quota`];
  }
  if (/exceeded quota/.test(refusal)) {
    return ["Raise the quota, or free it", { action: "prune", namespace }];
  }
  if (/violates PodSecurity/.test(refusal)) return [podSecurityAdvice(role)];
  if (!/cannot \w+ resource/.test(refusal)) return [];
  return [
    "You lack that right",
    /API group "[^"]/.test(refusal) ? submitterSetup(namespace) : { action: "doctor", namespace },
  ];
}

function secretFix({ credentialKeys, pod }: RunPlan): string {
  if (pod.metadata.labels[SERVER_LABEL]) return "A server needs that Secret for its token";
  return credentialKeys.length > 0
    ? `The Secret would hold ${credentialKeys.join(", ")}; to take that from a Secret that ` +
      "exists, use spark_conf_from_secrets or driver_env_vars_from_secrets"
    : "The Secret would hold secret_values; to use a Secret that exists, use " +
      "driver_env_vars_from_secrets or spark_conf_from_secrets";
}
