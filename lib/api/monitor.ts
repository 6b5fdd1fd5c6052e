// The client's calls about a monitor. Each loads only its own part, so a dry run stays offline.
import type { CallOptions } from "../kube/requests.ts";
import type { AlertTest } from "../monitor/alerts/types.ts";
import type { InstallOptions, InstallReport, UninstallOptions } from "../monitor/install/types.ts";
import type {
  AlertTestOptions,
  Backup,
  MonitorHealth,
  MonitorOptions,
  MonitorStatus,
} from "../monitor/types.ts";
import type { Connections } from "./connections.ts";
import { ALERT_TEST_RULES, INSTALL_RULES, MONITOR_RULES } from "./monitor-rules.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** The monitor of one namespace. */
export class MonitorCalls {
  constructor(readonly connections: Connections, readonly namespace: string) {}

  async run(options: MonitorOptions): Promise<MonitorHealth> {
    checkOptions(options, MONITOR_RULES);
    checkArgument("history", options.history, rule.NOT_EMPTY);
    return await this.connections.call(options, async (_, api) => {
      const { runMonitor } = await import("../monitor/run.ts");
      return await runMonitor(api, this.namespace, options, this.connections.env);
    });
  }

  async sendTestAlerts(options: AlertTestOptions): Promise<AlertTest[]> {
    checkOptions(options, ALERT_TEST_RULES);
    return await this.connections.call(options, async (_, api) => {
      const { testAlerts } = await import("../monitor/test-alerts.ts");
      return await testAlerts(api, this.namespace, options, this.connections.env);
    });
  }

  async install(options: InstallOptions): Promise<InstallReport> {
    checkOptions(options, INSTALL_RULES);
    const { givenIn, planInstall } = await import("../monitor/install/plan.ts");
    if (options.dry_run) return await planInstall(this.namespace, options);
    const given = givenIn(options);
    return await this.connections.call(options, async (_, api) => {
      const { applyMonitor } = await import("../monitor/install/install.ts");
      const { awaitMonitor } = await import("../monitor/status.ts");
      const report = await applyMonitor(api, this.namespace, given, options);
      await awaitMonitor(api, this.namespace, options);
      return report;
    });
  }

  async status(options: CallOptions): Promise<MonitorStatus> {
    checkOptions(options, rule.CALL);
    const { monitorStatus } = await import("../monitor/status.ts");
    return await this.connections.call(
      options,
      (_, api) => monitorStatus(api, this.namespace, options),
    );
  }

  /** `history` is the client's folder, which stands in for the installed monitor. */
  async backUp(
    folder: string,
    options: Pick<CallOptions, "signal">,
    history?: string,
  ): Promise<Backup> {
    checkArgument("folder", folder, rule.NOT_EMPTY);
    checkOptions(options, { signal: rule.CALL.signal });
    const { backUpFolder, backUpMonitor } = await import("../monitor/backup.ts");
    if (history !== undefined) return await backUpFolder(history, folder);
    return await this.connections.call(
      options,
      (_, api) => backUpMonitor(api, this.namespace, folder, options.signal),
    );
  }

  async uninstall(options: UninstallOptions): Promise<InstallReport> {
    checkOptions(options, { ...rule.CALL, delete_history: rule.BOOLEAN });
    const { uninstallMonitor } = await import("../monitor/install/install.ts");
    return await this.connections.call(
      options,
      (_, api) => uninstallMonitor(api, this.namespace, options),
    );
  }
}
