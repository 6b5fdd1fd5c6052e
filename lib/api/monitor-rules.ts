import type { Retention } from "../history/limits.ts";
import type { InstallOptions } from "../monitor/install/types.ts";
import type { AlertTestOptions, MonitorOptions } from "../monitor/types.ts";
import { DNS_SUBDOMAIN } from "../pod/names.ts";
import type { Rule, Rules } from "./option-check.ts";
import * as rule from "./option-rules.ts";

const RETENTION: Rules<Retention> = {
  keep_for: rule.COUNT,
  keep_logs_for: rule.COUNT,
  max_size: rule.COUNT,
};

export const MONITOR_RULES: Rules<MonitorOptions> = {
  ...RETENTION,
  history: rule.NOT_EMPTY,
  once: rule.BOOLEAN,
  config: rule.NOT_EMPTY,
  metrics_address: [
    (address) => {
      const port = /^(?:[\w.-]+|\[[\da-f:]+\]):(\d+)$/i.exec(String(address))?.[1];
      return typeof address === "string" && Number(port) > 0 && Number(port) <= 65535;
    },
    "be a host and a port, such as 127.0.0.1:9464",
  ],
  token_file: rule.NOT_EMPTY,
  signal: rule.CALL.signal,
  on_event: rule.FUNCTION,
};

export const ALERT_TEST_RULES: Rules<AlertTestOptions> = {
  config: rule.NOT_EMPTY,
  to: rule.NOT_EMPTY,
  signal: rule.CALL.signal,
};

const NAME: Rule = [
  (name) => typeof name === "string" && DNS_SUBDOMAIN.pattern.test(name),
  "be the name of a Kubernetes object",
];

export const INSTALL_RULES: Rules<InstallOptions> = {
  ...rule.CALL,
  ...RETENTION,
  image: [(image) => typeof image === "string" && /^[\w./:@-]+$/.test(image), "be an image"],
  image_pull_secret: NAME,
  storage_class: NAME,
  config: rule.NOT_EMPTY,
  dry_run: rule.BOOLEAN,
  timeout: rule.COUNT,
  on_progress: rule.FUNCTION,
};
