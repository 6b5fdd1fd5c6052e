// Reads the mounts and variables that the driver and the executors have.
import type { V1Container, V1Pod } from "../../pod/types.ts";
import { driverConf, sparkContainer } from "../../model/driver.ts";
import { executorContainer } from "../../model/executors.ts";
import type { Side } from "./fixes.ts";
import { type MountedVolume, mountHolding } from "../../pod/mounts.ts";

export function podAt({ driver, executor, role }: Side): V1Pod | undefined {
  return role === "driver" ? driver : executor;
}

export function containerAt(side: Side): V1Container | undefined {
  const pod = podAt(side);
  if (!pod || side.role === "driver") return pod && sparkContainer(pod);
  return pod.spec?.containers.find(({ name }) => name === executorContainer(pod));
}

/** The innermost mount that holds a path. */
export function mountAt(side: Side, path: string): MountedVolume | undefined {
  return mountHolding(path, containerAt(side)?.volumeMounts, podAt(side)?.spec?.volumes);
}

/** The paths on a pod's own file system that a message is about. */
export function localPaths(text: string): string[] {
  // Hadoop adds the working directory, and Spark the line of the code.
  const paths = text.replace(/cwd=\S*|(?<!\S)\S+\.py:\d+/g, "").matchAll(
    /(?:(?<![\w/:.])|(?<=file:))(?:\/\/)?(\/[^\s'"():;,]{1,300})/g,
  );
  return [...paths].map(([, path]) => path);
}

/** The mount that holds a path which a text names. */
export function mountIn(side: Side, text: string): ReturnType<typeof mountAt> {
  return localPaths(text).map((path) => mountAt(side, path)).find(Boolean);
}

/** The entries of a conf key that holds a list. */
export function listAt({ driver }: Side, key: string, separator = ","): string[] {
  return driverConf(driver, key)?.split(separator).map((it) => it.trim()).filter(Boolean) ?? [];
}

/** Whether the job already gives a key this value. */
export function isSet({ driver }: Side, key: string, value: string): boolean {
  return driverConf(driver, key)?.trim().toLowerCase() === value;
}
