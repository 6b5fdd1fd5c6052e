import type { Retention } from "../history/limits.ts";
import type { MonitorOptions } from "../monitor/types.ts";
import type { Rules } from "./option-check.ts";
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
  token_file: rule.NOT_EMPTY,
  signal: rule.CALL.signal,
  on_event: rule.FUNCTION,
};
