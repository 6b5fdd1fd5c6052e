// What an install needs that contacts no cluster.
import { checkNamespace } from "../../pod/names.ts";
import { compact } from "../../support/data.ts";
import { configInPod, readMonitorConfig } from "../alerts/config.ts";
import { packOwnBundle } from "./bundle.ts";
import { type Installation, monitorObjects } from "./objects.ts";
import type { InstallOptions, InstallReport } from "./types.ts";

/** Reads and checks what the options give. */
export function givenIn(options: InstallOptions): Installation {
  const { image, image_pull_secret, storage_class, keep_for, keep_logs_for, max_size } = options;
  const config = options.config === undefined ? undefined : readMonitorConfig(options.config);
  if (config) configInPod(config, "");
  return compact({
    image,
    image_pull_secret,
    storage_class,
    keep_for,
    keep_logs_for,
    max_size,
    config,
  });
}

export async function planInstall(
  namespace: string,
  options: InstallOptions,
): Promise<InstallReport> {
  checkNamespace(namespace);
  const resources = await monitorObjects(
    namespace,
    givenIn(options),
    await packOwnBundle(options.signal),
  );
  return { namespace, changes: [], resources };
}
