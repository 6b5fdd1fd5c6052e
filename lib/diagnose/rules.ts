import { CLASS_PATH } from "./causes/class-path.ts";
import { CODE } from "./causes/code.ts";
import { CONTAINER } from "./causes/container.ts";
import { EXECUTORS } from "./causes/executors.ts";
import { LAUNCH } from "./causes/launch.ts";
import { MEMORY } from "./causes/memory.ts";
import { NETWORK } from "./causes/network.ts";
import { PYTHON } from "./causes/python.ts";
import type { Rule } from "./causes/rule.ts";
import { SQL } from "./causes/sql.ts";
import { STORAGE } from "./causes/storage.ts";

/** The first rule that matches wins, so the more exact ones come first. */
export const RULES: readonly Rule[] = [
  ...MEMORY,
  ...CONTAINER,
  ...LAUNCH,
  ...CLASS_PATH,
  ...PYTHON,
  ...CODE,
  ...EXECUTORS,
  ...STORAGE,
  ...NETWORK,
  ...SQL,
];
