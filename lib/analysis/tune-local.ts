// Finds jobs whose tasks are too little work to be worth starting executors for.
import type { Role } from "../pod/template.ts";
import { formatMs } from "../support/amounts.ts";
import { plural } from "../support/text.ts";
import { executorsOf } from "./log/application.ts";
import { most } from "./numbers.ts";
import { coreTime, timeInTasks, timeWithoutExecutors } from "./occupancy.ts";
import { type ObservedRun, ranThrough } from "./run.ts";
import type { Size } from "../spark/run-size.ts";
import type { SizeAdvice } from "./tune-memory.ts";
import type { LocalModeAdvice } from "./types.ts";

/** What fits in a pod that is still small. */
const [CORES, MOST_MIB] = [[1, 2, 4], 8192];
/** More work than this may well grow, and then wants a cluster. */
const MOST_BUSY_MS = 120_000;

/** `advice` has the sizes that the job should have on executors. */
export function suggestLocalMode(
  runs: readonly ObservedRun[],
  sizes: Record<Role, Size>,
  advice: readonly SizeAdvice[],
): LocalModeAdvice | null {
  const apps = runs.flatMap((run) =>
    ranThrough(run) && !run.local && run.app?.stages.length && !run.app.hasGaps ? [run.app] : []
  );
  const busy = most(apps, (app) => coreTime(app).busy);
  const ranOut = runs.some(({ shortages }) => shortages.length > 0);
  if (apps.length === 0 || ranOut || busy > MOST_BUSY_MS) return null;

  // The wait for executors goes, and the tasks may take that much longer.
  const needed = CORES.find((cores) =>
    apps.every((app) => coreTime(app).busy / cores <= timeInTasks(app) + timeWithoutExecutors(app))
  );
  if (!needed) return null;
  const advised = (setting: string): number =>
    most(advice.filter((it) => it.setting === setting), (it) => it.advised);
  const cpu = Math.max(needed, sizes.driver.cores);
  // Whatever the executors cached now has to fit in one heap.
  const cached = apps.some((app) =>
    executorsOf(app).some(({ peaks }) => peaks && peaks.storage > 2 ** 26)
  );
  const executors = Math.max(
    Math.ceil(cpu / sizes.executor.cores),
    cached ? most(apps, (app) => executorsOf(app).length) : 1,
  );
  const [memory, memory_overhead] = ["memory", "memory_overhead"].map((part) =>
    advised(`driver_resources.${part}`) + executors * advised(`executor_resources.${part}`)
  );
  if (memory + memory_overhead > MOST_MIB) return null;
  return {
    settings: { local_mode: true, driver_resources: { cpu, memory, memory_overhead } },
    reason:
      `All tasks together are ${
        formatMs(busy)
      } of work, which the driver could finish as quickly ` +
      `by itself, on ${plural(cpu, "core")}`,
  };
}
