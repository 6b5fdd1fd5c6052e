import { CLASS, inCode, pattern, raw, type Rule } from "./rule.ts";

/** Mistakes in the application's code. */
export const CODE: readonly Rule[] = [
  {
    cause: "master_in_code",
    pattern: /Could not parse Master URL|All masters are unresponsive|master 'yarn'/,
    message: "The code sets a master of its own",
    fix: inCode("Remove the call of master() or setMaster()"),
  },
  {
    cause: "variable_missing",
    pattern: /^KeyError: '(\w{1,100})'/m,
    frames: /(?:<frozen os>|\/os\.py)", line \d+, in __getitem__/,
    message: "An environment variable is not set",
    fix: () => ({
      setting: "env",
      suggestion: "Set it in env or env_from_secrets, which the driver and the executors both get",
    }),
  },
  {
    cause: "not_serializable",
    pattern: pattern(
      raw`NotSerializableException: (${CLASS})`,
      "Task not serializable|PicklingError: Could not serialize",
    ),
    message: "A function for the executors uses an object that cannot be sent to them",
    fix: inCode("Create the object inside the function, and use no Spark session there"),
  },
];
