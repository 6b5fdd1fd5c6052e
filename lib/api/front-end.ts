// What front ends need besides the use cases, to read what users type and to show results safely.
export { isFolder } from "../job/discover.ts";
export { describeSettings, explainSetting, settingAt, type SettingInfo } from "../job/schema.ts";
export { budgetError } from "../plan/budget.ts";
export { SQL_APP_PATH } from "../plan/steps/application/application.ts";
export { podOf } from "../pod/template.ts";
export {
  duration,
  figure,
  formatBytes,
  formatMib,
  formatMs,
  formatShare,
  timeBetween,
} from "../support/amounts.ts";
export { anySignal, sleep } from "../support/abort.ts";
export { Changes } from "../support/changes.ts";
export { getOwn, mapValues, setPath } from "../support/data.ts";
export { formatPath } from "../secrets/path.ts";
export { describePlace, describeProblem, joinErrors } from "../support/errors.ts";
export { LineSplitter } from "../support/lines.ts";
export { listenError } from "../support/listen.ts";
export { systemReason } from "../support/read-file.ts";
export { closest } from "../support/suggest.ts";
export { plural, printable, splitList, withReason } from "../support/text.ts";
export { parseTime, parseWithUnit, type Unit, UNITS } from "../support/units.ts";
export { toYaml } from "../yaml/output.ts";
export { parseDocument } from "../yaml/parse.ts";
export { RUN_STATUSES as STATUSES } from "./option-rules.ts";
export { checkPort, parseStatuses } from "./submit-options.ts";
