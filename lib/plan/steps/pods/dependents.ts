import type {
  Planned,
  PlannedPod,
  PodGroup,
  V1ConfigMap,
  V1ObjectMeta,
  V1Secret,
  V1Service,
} from "../../../pod/types.ts";
import { K8S } from "../../../spark/keys.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext, Named } from "../context.ts";
import { LABELS } from "../../../job/run-identity.ts";
import { driverPorts, runLabels } from "./driver-pod.ts";
import { readAnnotations, readLabels } from "../conf/pod-conf.ts";

export type Dependent =
  | Planned<V1Service>
  | Planned<V1Secret>
  | Planned<V1ConfigMap>
  | Planned<PodGroup>;

const SERVICE = `${K8S}driver.service.`;
const [SERVICE_LABELS, SERVICE_ANNOTATIONS] = [`${SERVICE}label.`, `${SERVICE}annotation.`];

export type ServiceMetadata = Pick<V1ObjectMeta, "labels" | "annotations">;

export function readServiceMetadata(context: BuildContext): ServiceMetadata {
  const labels = readLabels(context, SERVICE_LABELS, "driver");
  if (context.job.settings.ui_reverse_proxy) labels[LABELS.uiProxy] = "true";
  return { labels, annotations: readAnnotations(context, SERVICE_ANNOTATIONS) };
}

/** The labels of every object of the run but its pods. */
export function objectLabels(context: BuildContext, pod: PlannedPod): Record<string, string> {
  return { ...runLabels(context), [LABELS.managedBy]: pod.metadata.labels[LABELS.managedBy] };
}

/** The objects that the driver pod, or its controller, will own. */
export function buildDependents(
  context: BuildContext,
  pod: PlannedPod,
  own: ServiceMetadata,
): Dependent[] {
  const { id: { appId: name }, namespace, secretData } = context;
  const labels = objectLabels(context, pod);
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    type: "Opaque",
    stringData: Object.fromEntries(secretData),
  };
  const objects: Named<V1Service | V1Secret | V1ConfigMap | PodGroup>[] = [
    // Under a Job, executors find the driver by its address.
    ...context.controlledFor ? [] : [service(context, own)],
    ...secretData.size > 0 ? [secret] : [],
    ...context.configMaps,
    ...context.podGroup ? [context.podGroup] : [],
  ];
  return objects.map(({ apiVersion, kind, metadata, ...rest }) => ({
    apiVersion,
    kind,
    metadata: { ...metadata, namespace, labels: { ...labels, ...metadata.labels } },
    ...rest,
  }));
}

function service(
  context: BuildContext,
  { labels, annotations }: ServiceMetadata,
): Named<V1Service> {
  const { conf, id: { appId } } = context;
  const ports = driverPorts(context);
  // A service mesh lets through only the declared ports of a headless Service.
  const port = conf.number("spark.driver.blockManager.port") ??
    conf.number("spark.blockManager.port");
  if (port && !ports.some((each) => each.port === port)) ports.push({ name: "blockmanager", port });
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: compact({ name: appId, labels, annotations }),
    spec: compact({
      clusterIP: "None",
      // Executors look the driver up before any readiness probe could pass.
      publishNotReadyAddresses: true,
      ipFamilyPolicy: conf.get(`${SERVICE}ipFamilyPolicy`),
      ipFamilies: conf.list(`${SERVICE}ipFamilies`),
      selector: { [LABELS.appId]: appId, [LABELS.role]: "driver" },
      ports: ports.map(({ name, port }) => ({ name, port, targetPort: port })),
    }),
  };
}
