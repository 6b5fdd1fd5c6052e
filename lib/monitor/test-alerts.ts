import { callMonitor, requireInstalled } from "../history/installed.ts";
import type { Environment } from "../job/environment.ts";
import type { Connection } from "../kube/connection/connect.ts";
import { readMonitorConfig } from "./alerts/config.ts";
import { urlSources } from "./alerts/post.ts";
import { sendTestAlert } from "./alerts/test-alert.ts";
import type { AlertTest } from "./alerts/types.ts";
import type { AlertTestOptions } from "./types.ts";

export async function testAlerts(
  api: Connection,
  namespace: string,
  { config, to, signal }: AlertTestOptions,
  env: Environment,
): Promise<AlertTest[]> {
  if (config === undefined) {
    await requireInstalled(api, namespace, { action: "test_config" }, signal);
    return await callMonitor(api, namespace, "test", { to }, signal);
  }
  const sources = urlSources(api, namespace, env);
  return await sendTestAlert(readMonitorConfig(config), { namespace, to, signal }, sources);
}
