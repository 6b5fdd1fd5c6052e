import type {
  PodGroup,
  V1ConfigMap,
  V1ObjectMeta,
  V1Pod,
  V1Secret,
  V1Service,
} from "../../../pod/types.ts";
import { K8S } from "../../../spark/keys.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { LABELS } from "../../../job/run-identity.ts";
import { driverPorts, runLabels } from "./driver-pod.ts";
import { readAnnotations, readLabels } from "../conf/pod-conf.ts";

export type Dependent = V1Service | V1Secret | V1ConfigMap | PodGroup;

const SERVICE = `${K8S}driver.service.`;
const [SERVICE_LABELS, SERVICE_ANNOTATIONS] = [`${SERVICE}label.`, `${SERVICE}annotation.`];

export type ServiceMetadata = Pick<V1ObjectMeta, "labels" | "annotations">;

export function readServiceMetadata(context: BuildContext): ServiceMetadata {
  const labels = readLabels(context, SERVICE_LABELS, "driver");
  if (context.job.settings.ui_reverse_proxy) labels[LABELS.uiProxy] = "true";
  return { labels, annotations: readAnnotations(context, SERVICE_ANNOTATIONS) };
}

/** The labels of every object of the run but its pods. */
export function objectLabels(context: BuildContext, pod: V1Pod): Record<string, string> {
  return { ...runLabels(context), [LABELS.managedBy]: pod.metadata!.labels![LABELS.managedBy] };
}

/** The objects that the driver pod, or its controller, will own. */
export function buildDependents(
  context: BuildContext,
  pod: V1Pod,
  own: ServiceMetadata,
): Dependent[] {
  const { id: { appId: name }, namespace, secretData } = context;
  const labels = objectLabels(context, pod);
  const secret: V1Secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    type: "Opaque",
    stringData: Object.fromEntries(secretData),
  };
  return [
    // Under a Job, executors find the driver by its address.
    ...context.controlledFor ? [] : [service(context, own)],
    ...secretData.size > 0 ? [secret] : [],
    ...context.configMaps,
    ...context.podGroup ? [context.podGroup] : [],
  ].map(
    (
      { metadata, ...object },
    ) => ({
      apiVersion: object.apiVersion,
      kind: object.kind,
      metadata: { ...metadata, namespace, labels: { ...labels, ...metadata!.labels } },
      ...object,
    }),
  );
}

function service(context: BuildContext, { labels, annotations }: ServiceMetadata): V1Service {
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
