// The objects of an installed monitor. This is pure, so that a dry run prints what an install sends.
import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { withDefaults } from "../../history/limits.ts";
import { MONITOR_NAME, TOKEN_KEY } from "../../history/names.ts";
import { LABELS, MANAGER, shortHash } from "../../job/run-identity.ts";
import { account, grant } from "../../namespace/objects.ts";
import type { Permissions } from "../../namespace/roles.ts";
import { canonicalJson } from "../../support/data.ts";
import { configInPod, type MonitorConfig, NO_CONFIG } from "../alerts/config.ts";
import { START_JS } from "./embedded.ts";
import type { MonitorObject, MonitorSettings } from "./types.ts";

export const DEFAULT_IMAGE = "denoland/deno:distroless-2.9.6";
export const PROGRAM_NAME = `${MONITOR_NAME}-program`;
/** On the claim, so that an install after an uninstall does not drop runs by a shorter retention. */
export const SETTINGS_ANNOTATION = "spark-on-k8s.io/monitor-settings";
/** On the pod. It changes with the code and the config, which replaces the pod. */
export const REVISION_ANNOTATION = "spark-on-k8s.io/monitor-revision";

/** It reads no Secret. ConfigMaps hold the executors' template, which a diagnosis looks at. */
const PERMISSIONS: Permissions = {
  pods: ["get", "list", "watch"],
  "pods/log": ["get"],
  jobs: ["get", "list", "watch"],
  cronjobs: ["list"],
  configmaps: ["get"],
  events: ["list"],
};

const SELECTOR = { "app.kubernetes.io/name": MONITOR_NAME };
const USER = 65532;
const METRICS_PORT = 9464;
/** A volume also holds the file system's own data, the write-ahead log and the reserve. */
const [VOLUME_FACTOR, LEAST_EXTRA_MIB] = [1.25, 128];
const MOUNTS = {
  program: "/opt/spark-on-k8s",
  config: "/etc/spark-on-k8s/config",
  urls: "/etc/spark-on-k8s/urls",
  token: "/etc/spark-on-k8s/token",
  history: "/history",
  tmp: "/tmp",
};

export interface Installation extends MonitorSettings {
  config?: MonitorConfig;
}

export function metadataIn(namespace: string, name = MONITOR_NAME): MonitorObject["metadata"] {
  return { name, namespace, labels: { ...SELECTOR, [LABELS.managedBy]: MANAGER } };
}

export function volumeMib(settings: MonitorSettings): number {
  const { max_size } = withDefaults(settings);
  return Math.ceil(Math.max(max_size * VOLUME_FACTOR, max_size + LEAST_EXTRA_MIB));
}

/** As the server writes it, so that a GitOps tool sees no difference. */
function asQuantity(mib: number): string {
  return mib % 1024 === 0 ? `${mib / 1024}Gi` : `${mib}Mi`;
}

/** In the order of creation. */
export async function monitorObjects(
  namespace: string,
  installation: Installation,
  bundle: Uint8Array,
): Promise<MonitorObject[]> {
  const metadata = metadataIn(namespace);
  const config = configInPod(installation.config ?? NO_CONFIG, MOUNTS.urls);
  const program = {
    data: { "start.js": START_JS },
    binaryData: { "bundle.json.gz": bundle.toBase64() },
  };
  const annotations = {
    [REVISION_ANNOTATION]: await shortHash(canonicalJson([program, config, installation])),
    "prometheus.io/scrape": "true",
    "prometheus.io/port": String(METRICS_PORT),
  };
  const template = {
    metadata: { labels: metadata.labels, annotations },
    spec: podSpec(namespace, installation, config.secrets),
  };
  const { storage_class } = installation;
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: {
        ...metadata,
        annotations: { [SETTINGS_ANNOTATION]: canonicalJson(installation) },
      },
      spec: {
        accessModes: ["ReadWriteOnce"],
        resources: { requests: { storage: asQuantity(volumeMib(installation)) } },
        ...storage_class && { storageClassName: storage_class },
      },
    },
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    ...grant(namespace, "monitor", PERMISSIONS, [account(namespace, MONITOR_NAME)])
      .map((object) => ({ ...object, metadata })),
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: metadataIn(namespace, PROGRAM_NAME),
      ...program,
    },
    { apiVersion: "v1", kind: "ConfigMap", metadata, data: { "monitor.json": config.text } },
    {
      // Unlike a Deployment, it never has two pods, and its pod has a name that commands know.
      apiVersion: "apps/v1",
      kind: "StatefulSet",
      metadata,
      spec: {
        replicas: 1,
        serviceName: MONITOR_NAME,
        // Otherwise a pod that cannot start is never replaced by one that can.
        podManagementPolicy: "Parallel",
        selector: { matchLabels: SELECTOR },
        template,
      },
    },
  ];
}

function podSpec(
  namespace: string,
  installation: Installation,
  urls: { name: string; key: string; path: string }[],
): V1PodSpec {
  const { image_pull_secret } = installation;
  // A missing URL or token must not keep runs from being stored.
  const sources = urls.map(({ name, ...item }) => ({
    secret: { name, items: [item], optional: true },
  }));
  return {
    serviceAccountName: MONITOR_NAME,
    enableServiceLinks: false,
    ...image_pull_secret && { imagePullSecrets: [{ name: image_pull_secret }] },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      fsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(namespace, installation)],
    volumes: [
      { name: "program", configMap: { name: PROGRAM_NAME } },
      { name: "config", configMap: { name: MONITOR_NAME } },
      { name: "urls", projected: sources.length > 0 ? { sources } : {} },
      { name: "token", secret: { secretName: MONITOR_NAME, optional: true } },
      { name: "history", persistentVolumeClaim: { claimName: MONITOR_NAME } },
      { name: "tmp", emptyDir: {} },
    ],
  };
}

function container(namespace: string, installation: Installation): V1Container {
  const options = {
    namespace,
    history: MOUNTS.history,
    config: `${MOUNTS.config}/monitor.json`,
    token_file: `${MOUNTS.token}/${TOKEN_KEY}`,
    metrics_address: `0.0.0.0:${METRICS_PORT}`,
    ...withDefaults(installation),
  };
  return {
    name: "monitor",
    image: installation.image ?? DEFAULT_IMAGE,
    command: [
      ...["deno", "run", "--no-prompt", "--no-remote", "--no-npm"],
      // A small young generation saves about 40 MiB.
      "--v8-flags=--max-semi-space-size=2",
      ...["read", "env", "net", "sys"].map((name) => `--allow-${name}`),
      `--allow-write=${MOUNTS.history},${MOUNTS.tmp}`,
      `${MOUNTS.program}/start.js`,
    ],
    args: [
      ...["monitor", "run"],
      ...Object.entries(options).map(([name, value]) => `--${name.replaceAll("_", "-")}=${value}`),
    ],
    env: [
      { name: "DENO_DIR", value: `${MOUNTS.tmp}/deno` },
      { name: "DENO_NO_UPDATE_CHECK", value: "1" },
    ],
    ports: [{ name: "metrics", containerPort: METRICS_PORT }],
    resources: { requests: { cpu: "100m", memory: "256Mi" }, limits: { cpu: "1", memory: "1Gi" } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: Object.entries(MOUNTS).map(([name, mountPath]) => ({ name, mountPath })),
  };
}
