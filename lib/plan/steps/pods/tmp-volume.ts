import type { Role } from "../../../pod/template.ts";
import type { V1Container, V1Volume, V1VolumeMount } from "../../../pod/types.ts";
import { driverMountAt, holdsPath } from "../conf/pod-conf.ts";
import type { BuildContext } from "../context.ts";

export function addDriverTmpVolume(context: BuildContext): void {
  const mount = context.templateContainer && driverMountAt(context, "/tmp")?.mount;
  const tmp = tmpVolume(context, "driver", context.templateContainer, mount ? [mount] : []);
  if (!tmp) return;
  context.volumes.push(tmp.volume);
  context.mounts.push(tmp.mount);
}

/** The JVM cannot do without a temporary folder, so a read-only root gets an empty one. */
export function tmpVolume(
  context: BuildContext,
  role: Role,
  container: V1Container | undefined,
  mounts: readonly V1VolumeMount[],
): { volume: V1Volume; mount: V1VolumeMount } | undefined {
  if (!container?.securityContext?.readOnlyRootFilesystem) return undefined;
  const mounted = mounts.find((mount) => holdsPath(mount, "/tmp"));
  const other = role === "driver" ? /^spark\.executor/ : /^spark\.(?:kubernetes\.)?driver/;
  const texts = [
    context.job.settings.app_path ?? "",
    ...context.conf.entries().filter(({ key }) => !other.test(key)).map(({ value }) => value),
    ...container.env?.map(({ value }) => value ?? "") ?? [],
  ];
  if (mounted && !mounted.readOnly) return undefined;
  if (texts.some((text) => text.includes("-Djava.io.tmpdir="))) return undefined;
  // A volume would hide what the image has there.
  if (mounted || texts.some((text) => text.includes("local:///tmp/"))) {
    context.problems.warn(
      [...context.pathOf(container.securityContext), "readOnlyRootFilesystem"],
      `leaves the ${role} nothing writable at /tmp; set -Djava.io.tmpdir to a writable volume`,
    );
    return undefined;
  }
  const name = "spark-on-k8s-tmp";
  return { volume: { name, emptyDir: {} }, mount: { name, mountPath: "/tmp" } };
}
