import type {
  V1ConfigMap,
  V1CronJob,
  V1Job,
  V1ObjectMeta,
  V1Pod,
  V1Secret,
  V1Service,
} from "@kubernetes/client-node";

// Types only: nothing offline may load the Kubernetes client.
export type {
  V1ConfigMap,
  V1Container,
  V1ContainerPort,
  V1ContainerState,
  V1ContainerStatus,
  V1CronJob,
  V1EnvVar,
  V1HostAlias,
  V1Job,
  V1ObjectMeta,
  V1Pod,
  V1PodSpec,
  V1ResourceRequirements,
  V1Secret,
  V1Service,
  V1Toleration,
  V1Volume,
  V1VolumeMount,
} from "@kubernetes/client-node";

/** An object as the API server returns it, which always has these fields. */
export type Live<Object> = Omit<Object, "metadata"> & { metadata: LiveMetadata };
export type LiveMetadata = Having<V1ObjectMeta, "name" | "namespace" | "uid" | "creationTimestamp">;
export type LivePod = Live<PodWithSpec>;
export type LiveJob = Live<Having<V1Job, "spec">>;
export type LiveCronJob = Live<Having<V1CronJob, "spec">>;
export type LiveConfigMap = Live<V1ConfigMap>;
export type LiveSecret = Live<V1Secret>;

/** An object as the builder makes it, which always has these fields. */
export type Planned<Object> = Omit<Object, "kind" | "metadata"> & {
  kind: string;
  metadata: Having<V1ObjectMeta, "name" | "namespace" | "labels">;
};
export type PodWithSpec = Having<V1Pod, "spec">;
export type PlannedPod = Planned<PodWithSpec>;
export type PlannedJob = Planned<Having<V1Job, "spec">>;
export type PlannedCronJob = Planned<Having<V1CronJob, "spec">>;

/** The type, with these optional fields required. */
export type Having<Object, Field extends keyof Object> = Object & Required<Pick<Object, Field>>;

/** What Volcano schedules as one. */
export interface PodGroup {
  /** Volcano's API. */
  apiVersion: string;
  /** `PodGroup`. */
  kind: string;
  /** Its name, labels and owner. */
  metadata: V1ObjectMeta;
  /** Its queue, and what to reserve. */
  spec: object;
}

/** An object that a run consists of, as the plain JSON that the API server receives. */
export type RunResource = V1Pod | V1Job | V1CronJob | V1Service | V1Secret | V1ConfigMap | PodGroup;
