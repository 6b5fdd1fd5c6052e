// Deno runs a script without checking its types, so the library checks what it is given.
import { getOwn } from "../support/data.ts";
import { suggest } from "../support/suggest.ts";
import { OptionError } from "./errors.ts";

/** `must` completes a sentence that starts with the option's name and "must". */
export type Rule = readonly [test: (value: unknown) => boolean, must: string];

/** The compiler refuses a table that lacks an option of its type. */
export type Rules<Options> = Readonly<Record<keyof Options, Rule>>;

/** What people try as an option of a submit, and the setting that does it. */
const SETTING_FOR: Record<string, string> = {
  wait: 'app_waiter: "wait"',
  logs: 'app_waiter: "log"',
  app_waiter: "app_waiter",
  startup_timeout: "startup_timeout",
};

export function checkArgument(name: string, value: unknown, [test, must]: Rule): void {
  if (!test(value)) throw new OptionError((nameOf) => `${nameOf(name)} must ${must}`);
}

/** An option that is undefined counts as not given. */
export function checkOptions<Options>(options: Options, rules: Rules<NoInfer<Options>>): void {
  checkArgument("options", options, [isObject, "be an object"]);
  for (const [key, value] of Object.entries(options as object)) {
    if (value === undefined) continue;
    const rule = getOwn(rules, key) as Rule | undefined;
    if (rule) {
      checkArgument(key, value, rule);
      continue;
    }
    const setting = "run_key" in rules && getOwn(SETTING_FOR, key);
    const hint = setting
      ? `; give the job the setting ${setting}`
      : suggest(key, Object.keys(rules));
    throw new OptionError(() => `unknown option ${JSON.stringify(key)}${hint}`);
  }
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
