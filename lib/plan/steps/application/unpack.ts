// A ConfigMap has no folders and no compression, so an init container unpacks what needs either.
import { FILES_DIRECTORY, type ShippedItem } from "../../../job/files.ts";
import type { V1PodSpec } from "../../../pod/types.ts";
import { UNPACK_FILES_SH } from "../../../programs/embedded.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";

export const ARCHIVES_DIRECTORY = "/opt/spark/job-archives";
export const CONFIG_MAP_VOLUME = "spark-on-k8s-files";
export const UNPACKED_VOLUME = "spark-on-k8s-unpacked";

/** An item's key in the ConfigMap. */
export function archiveName({ name, isFolder }: ShippedItem): string {
  return isFolder ? `folder.${name}.tgz` : `file.${name}.gz`;
}

export function isPacked({ volumes }: BuildContext): boolean {
  return volumes.some(({ name }) => name === UNPACKED_VOLUME);
}

/** The container has the driver's size and rights, so it passes the same policies and quotas. */
export function addUnpackContainer(context: BuildContext, spec: V1PodSpec): void {
  if (!isPacked(context)) return;
  const { image, imagePullPolicy, resources, securityContext } = spec.containers[0];
  const container = compact({
    name: "spark-on-k8s-unpack",
    image,
    imagePullPolicy,
    command: ["sh", "-c", UNPACK_FILES_SH],
    resources,
    securityContext,
    volumeMounts: [
      { name: CONFIG_MAP_VOLUME, mountPath: ARCHIVES_DIRECTORY, readOnly: true },
      { name: UNPACKED_VOLUME, mountPath: FILES_DIRECTORY },
    ],
  });
  spec.initContainers = [structuredClone(container), ...spec.initContainers ?? []];
}
