import { appPath, className } from "./fixes.ts";
import type { Rule } from "./rule.ts";

/** The application's main file, main class and arguments. */
export const LAUNCH: readonly Rule[] = [
  {
    cause: "app_missing",
    pattern: /python[\d.]*: can't open file|Local jar \S+ does not exist/,
    matchesOutput: true,
    reason: "AppNotFound",
    message: "The application's file is not in the driver's container",
    fix: (side) => ({
      setting: "app_path",
      suggestion: `Correct ${appPath(side)}, or ship a local file with \`files\``,
    }),
  },
  {
    cause: "main_class_missing",
    pattern:
      /^Error: Failed to load (?:main )?class|No main class set in JAR|specify one with --class/m,
    matchesOutput: true,
    reason: "ClassNotFound",
    message: "Spark cannot load the application's main class",
    fix: (side) => ({
      setting: "class_name",
      suggestion: `Set ${className(side)} to a class that is in ${appPath(side)}`,
    }),
  },
  {
    cause: "arguments_invalid",
    pattern: /^[\w.-]{1,100}\.py: error: |^Error: (?:Missing|No such) (?:option|argument)/m,
    matchesOutput: true,
    message: "The application refuses its arguments",
    fix: () => ({ setting: "app_arguments", suggestion: "Correct app_arguments" }),
  },
];
