// The table of settings, from which the command line makes its flags. Scripts have `jobSchema`.
export { describeSettings, explainSetting, settingAt, type SettingInfo } from "../job/schema.ts";
export { formatPath } from "../secrets/path.ts";
