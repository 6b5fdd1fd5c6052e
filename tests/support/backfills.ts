import type { Json } from "./cluster.ts";
import { exited, type FakeApi } from "./fake-api.ts";

/** The date among a driver's arguments, or else its last one. */
export function dayOf({ spec: { containers: [{ args }] } }: Json): string {
  return args.find((arg: string) => /^\d{4}-\d\d-\d\d$/.test(arg)) ?? args.at(-1);
}

const isAlive = (pod: Json) => !/Succeeded|Failed/.test(pod.status.phase);

/** Ends each driver soon after it may start, and notes what ran and how many were alive at once. */
export function runDrivers(api: FakeApi, exitCode = (_day: string) => 0) {
  const seen = { started: [] as string[], most: 0 };
  api.heal();
  api.on("PATCH pods", async ({ path, body }, proceed) => {
    if (!body.spec) return await proceed();
    const pod = api.pods().find(({ metadata }) => path.endsWith(metadata.name));
    seen.started.push(dayOf(pod));
    seen.most = Math.max(seen.most, api.pods().filter(isAlive).length);
    const code = exitCode(dayOf(pod));
    if (code >= 0) {
      setTimeout(
        () => api.report(pod, code ? "Failed" : "Succeeded", { driver: exited(code) }),
        30,
      );
    }
    return await proceed();
  });
  return seen;
}
