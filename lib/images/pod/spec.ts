import { DEFAULT_CONTAINER_ANNOTATION, LABELS, MANAGER } from "../../job/run-identity.ts";
import type { ImageRecipe } from "../../job/image-recipe.ts";
import { parseQuantity } from "../../pod/quantity.ts";
import { escapeForKubelet } from "../../pod/references.ts";
import type { PlannedPod, V1Container, V1EnvVar } from "../../pod/types.ts";
import { BUILD_LAYERS_SH, TRANSFER_JAVA } from "../../programs/build/embedded.ts";
import {
  BUILD_DIRECTORY,
  BUILD_SECRET_DIRECTORY,
  REQUIREMENTS_DIRECTORY,
} from "../../programs/contract.ts";
import { compact } from "../../support/data.ts";
import { MIB } from "../../support/read-file.ts";
import type { RunPlan } from "../../plan/build.ts";

export const BUILD_LABEL = "spark-on-k8s.io/build";
export const BUILD_CONTAINER = "build";

const DEADLINE_SECONDS = 3600;
const LEAST_MEMORY_MIB = 1536;

/** What makes a pod a run's driver, or a member of its gang. */
const DRIVER_MARK = /^spark-|^scheduling\.|^yunikorn\.|pod-group/;

export interface BuildPodRequest {
  plan: RunPlan;
  recipe: ImageRecipe;
  /** The base image, by its digest. */
  image: string;
  architecture: string;
}

/**
 * The pod is placed, labelled and sized as the job's driver, so the same policies admit it. It has
 * none of the driver's volumes, secrets or rights, because a package may run code as it installs.
 */
export function buildPodSpec(request: BuildPodRequest, args: string[]): PlannedPod {
  const { plan: { pod: { metadata, spec }, namespace }, recipe: { secret }, image } = request;
  const [driver] = spec.containers;
  const scratch = { build: BUILD_DIRECTORY, python: REQUIREMENTS_DIRECTORY, tmp: "/tmp" };
  const container = compact({
    name: BUILD_CONTAINER,
    image,
    args: ["bash", "-c", escapeForKubelet(BUILD_LAYERS_SH), "build-layers.sh", ...args],
    env: variables(request.recipe),
    envFrom: secret ? [{ secretRef: { name: secret } }] : undefined,
    resources: resources(driver),
    securityContext: {
      ...driver.securityContext,
      privileged: false,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [
      ...Object.entries(scratch).map(([name, mountPath]) => ({ name, mountPath })),
      ...secret ? [{ name: "secret", mountPath: BUILD_SECRET_DIRECTORY, readOnly: true }] : [],
    ],
  });
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `spark-on-k8s-build-${crypto.randomUUID().slice(0, 8)}`,
      namespace,
      labels: { ...unmarked(metadata.labels), [LABELS.managedBy]: MANAGER, [BUILD_LABEL]: "true" },
      annotations: {
        ...unmarked(metadata.annotations),
        [DEFAULT_CONTAINER_ANNOTATION]: BUILD_CONTAINER,
      },
    },
    spec: compact({
      restartPolicy: "Never",
      activeDeadlineSeconds: DEADLINE_SECONDS,
      terminationGracePeriodSeconds: 1,
      serviceAccountName: spec.serviceAccountName,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      imagePullSecrets: spec.imagePullSecrets,
      securityContext: spec.securityContext,
      nodeSelector: { ...spec.nodeSelector, "kubernetes.io/arch": request.architecture },
      affinity: spec.affinity?.nodeAffinity && { nodeAffinity: spec.affinity.nodeAffinity },
      tolerations: spec.tolerations,
      priorityClassName: spec.priorityClassName,
      runtimeClassName: spec.runtimeClassName,
      hostAliases: spec.hostAliases,
      dnsPolicy: spec.dnsPolicy,
      dnsConfig: spec.dnsConfig,
      containers: [container],
      volumes: [
        ...Object.keys(scratch).map((name) => ({ name, emptyDir: {} })),
        ...secret ? [{ name: "secret", secret: { secretName: secret } }] : [],
      ],
    }),
  };
}

function unmarked(marks: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(marks).filter(([name]) => !DRIVER_MARK.test(name)));
}

function variables(recipe: ImageRecipe): V1EnvVar[] {
  const own = {
    TRANSFER_JAVA,
    BUILD_PYTHON: recipe.python ?? "",
    MAVEN_LOGIN_URLS: recipe.packages.repositories.join(","),
  };
  return [
    ...recipe.variables,
    ...Object.entries(own).map(([name, value]) => ({ name, value: escapeForKubelet(value) })),
  ];
}

/** A driver's GPU is left out, and a small driver's memory would not make an archive. */
function resources({ resources }: V1Container): V1Container["resources"] {
  const bytes = parseQuantity(resources?.limits?.memory, "memory") ?? 0;
  const memory = `${Math.max(Math.ceil(bytes / MIB), LEAST_MEMORY_MIB)}Mi`;
  const sized = (given: Record<string, string> = {}): Record<string, string> =>
    compact({ cpu: given.cpu, "ephemeral-storage": given["ephemeral-storage"], memory });
  return { requests: sized(resources?.requests), limits: sized(resources?.limits) };
}
