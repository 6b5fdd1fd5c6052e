import type { Json } from "./cluster.ts";
import { exited, type FakeApi } from "./fake-api.ts";

/** The date among a driver's arguments, or else its last one. */
export function dayOf({ spec: { containers: [{ args }] } }: Json): string {
  return args.find((arg: string) => /^\d{4}-\d\d-\d\d$/.test(arg)) ?? args.at(-1);
}

const isAlive = (pod: Json) => !/Succeeded|Failed/.test(pod.status.phase);

/**
 * Ends the drivers each time that `together` of them may start, and notes what ran and how many
 * were alive at once. A driver whose exit code is negative never ends.
 */
export function runDrivers(api: FakeApi, exitCode = (_day: string) => 0, together = 1) {
  const seen = { started: [] as string[], most: 0 };
  const released: Json[] = [];
  api.heal();
  api.on("PATCH pods", async ({ path, body }, proceed) => {
    if (!body.spec) return await proceed();
    const pod = api.store.find(path);
    seen.started.push(dayOf(pod));
    seen.most = Math.max(seen.most, api.pods().filter(isAlive).length);
    const answer = await proceed();
    if (released.push(pod) < together) return answer;
    for (const each of released.splice(0)) {
      const code = exitCode(dayOf(each));
      if (code >= 0) api.report(each, code ? "Failed" : "Succeeded", { driver: exited(code) });
    }
    return answer;
  });
  return seen;
}
