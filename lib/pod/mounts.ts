import type { V1Volume, V1VolumeMount } from "./types.ts";

export interface MountedVolume {
  mount: V1VolumeMount;
  volume?: V1Volume;
}

/** Whether a path is this folder, or is inside it. */
export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.replace(/\/?$/, "/"));
}

/** The innermost of the mounts that hold a path, with its volume. */
export function mountHolding(
  path: string,
  mounts: readonly V1VolumeMount[] = [],
  volumes: readonly V1Volume[] = [],
): MountedVolume | undefined {
  const [mount] = mounts.filter(({ mountPath }) => isWithin(path, mountPath))
    .sort((left, right) => right.mountPath.length - left.mountPath.length);
  return mount && { mount, volume: volumes.find(({ name }) => name === mount.name) };
}
