import { UNSUMMED_LABELS } from "../history/stored/usage-sums.ts";
import { QUALIFIED_NAME } from "../pod/names.ts";
import type { JobHistoryOptions, UsageOptions } from "../runs/trends/types.ts";
import type { Rule, Rules } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** More runs than this would keep a monitor from its other work for too long. */
const MOST_RUNS = 10_000;

export const LIMIT: Rule = [
  (limit) => rule.COUNT[0](limit) && Number(limit) <= MOST_RUNS,
  `be a whole number from 1 to ${MOST_RUNS}`,
];

const SHARED = {
  ...rule.CALL,
  since: rule.FILTER.since,
  cpu_price: rule.AMOUNT,
  memory_price: rule.AMOUNT,
};

export const JOB_HISTORY: Rules<JobHistoryOptions> = {
  ...SHARED,
  namespace: rule.TEXT,
  limit: LIMIT,
};

export const USAGE: Rules<UsageOptions> = {
  ...SHARED,
  by_label: [
    (key) =>
      typeof key === "string" && QUALIFIED_NAME.pattern.test(key) && !UNSUMMED_LABELS.includes(key),
    "be the key of a label that groups runs, such as team",
  ],
};
