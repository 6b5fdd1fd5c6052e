import type { Role } from "../../../pod/template.ts";
import type { V1Container, V1VolumeMount } from "../../../pod/types.ts";
import type { BuildContext } from "../context.ts";

export const TMP_MOUNT: Readonly<V1VolumeMount> = { name: "spark-on-k8s-tmp", mountPath: "/tmp" };

export function addDriverTmpVolume(context: BuildContext): void {
  const container = context.templateContainer;
  const { name, mountPath } = TMP_MOUNT;
  if (
    container &&
    needsTmpVolume(context, "driver", container, context.driverMountAt(mountPath)?.mount)
  ) {
    context.mountVolume({ name, emptyDir: {} }, { mountPath }, []);
  }
}

/** The JVM needs a temporary folder, which a read-only root lacks. `mounted` already holds /tmp. */
export function needsTmpVolume(
  context: BuildContext,
  role: Role,
  container: V1Container,
  mounted?: V1VolumeMount,
): boolean {
  if (!container.securityContext?.readOnlyRootFilesystem) return false;
  const other = role === "driver" ? /^spark\.executor/ : /^spark\.(?:kubernetes\.)?driver/;
  const texts = [
    context.job.settings.app_path ?? "",
    ...context.conf.entries().filter(({ key }) => !other.test(key)).map(({ value }) => value),
    ...container.env?.map(({ value }) => value ?? "") ?? [],
  ];
  if (mounted && !mounted.readOnly) return false;
  if (texts.some((text) => text.includes("-Djava.io.tmpdir="))) return false;
  // A volume would hide what the image has there.
  if (mounted || texts.some((text) => text.includes("local:///tmp/"))) {
    context.problems.warn(
      [...context.pathOf(container.securityContext), "readOnlyRootFilesystem"],
      `leaves the ${role} nothing writable at /tmp; set -Djava.io.tmpdir to a writable volume`,
    );
    return false;
  }
  return true;
}
