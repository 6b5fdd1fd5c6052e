import type { SettingsSource } from "../../api/mod.ts";
import {
  describeSettings,
  explainSetting,
  formatPath,
  settingAt,
  type SettingInfo,
} from "../../api/setting-table.ts";
import { setPath } from "../../support/data.ts";
import { splitList } from "../../support/text.ts";
import { type Flag, flagKey, type Pair } from "../parsing/flags.ts";
import * as flag from "../parsing/flags.ts";

type WithFlag = SettingInfo & Required<Pick<SettingInfo, "flag">>;

const WITH_FLAGS = describeSettings().filter((setting): setting is WithFlag =>
  Boolean(setting.flag)
);

function flagOf(setting: WithFlag): Flag {
  const { type, choices, flag: { placeholder = "VALUE" } } = setting;
  const brief = explainSetting(setting).slice(0, -1);
  if (choices) return flag.choice(choices, brief);
  if (type === "boolean") return flag.toggle(brief);
  if (type === "map") return flag.pairs(brief);
  if (type === "list") return flag.texts(placeholder, brief);
  if (type !== "integer" && type !== "number") return flag.text(placeholder, brief);
  return flag.number(placeholder, brief, { whole: type === "integer" });
}

function flagsOf(settings: WithFlag[]): Record<string, Flag> {
  return Object.fromEntries(
    settings.map((setting) => [flagKey(setting.flag.name), flagOf(setting)]),
  );
}

const namesMain = ({ name }: SettingInfo): boolean => name === "app_path" || name === "class_name";

export const APP_FLAGS = flagsOf(WITH_FLAGS.filter(namesMain));

/** What `app submit` and `sql submit` share. */
export const SETTING_FLAGS = {
  ...flagsOf(WITH_FLAGS.filter((setting) => !namesMain(setting))),
  settings: flag.text(
    "FILE",
    "Read settings from this JSON file, or - for standard input; flags override them",
  ),
};

/** The settings that flags give, each under its flag's name. */
export function settingsOf(flags: Record<string, unknown>): SettingsSource {
  const data: Record<string, unknown> = {};
  for (const { name, type, commas, flag } of WITH_FLAGS) {
    let value = flags[flagKey(flag.name)];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) continue;
    if (type === "map") value = Object.fromEntries(value as Pair[]);
    if (commas) value = (value as string[]).flatMap(splitList);
    setPath(data, name.split("."), value);
  }
  return { settings: data, nameOf: nameFlag };
}

function nameFlag(path: readonly (string | number)[]): string {
  const [setting, rest] = settingAt(WITH_FLAGS, path);
  if (!setting?.flag) return formatPath(path);
  const key = rest.length === 1
    ? rest.filter((step) => typeof step === "string")
    : [formatPath(rest)];
  return [`--${setting.flag.name}`, ...key].join(" ").trim();
}
