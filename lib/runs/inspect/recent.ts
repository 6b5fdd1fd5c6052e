// Chooses the runs that tuning goes by when nobody names any.
import type { ObservedRun } from "../../analysis/run.ts";
import type { WithHistories } from "../../history/histories.ts";
import { cleanName } from "../../job/run-identity.ts";
import type { Api } from "../../kube/api.ts";
import type { CallOptions } from "../../kube/requests.ts";
import { identityOf } from "../../model/driver.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { timeOf } from "../list/filter.ts";
import { listRuns } from "../list/list.ts";
import { observeRun } from "./observe.ts";

const [DAYS, LATEST, COMPARED] = [30, 5, 1000];

/** A job's latest runs that have ended, and the largest that its history has from the last month. */
export async function observeRecentRuns(
  api: Api,
  { namespace, name }: { namespace: string; name: string },
  { histories, signal, api_timeout }: CallOptions & WithHistories,
): Promise<ObservedRun[]> {
  const [since, options] = [DAYS * 86_400, { histories, signal, api_timeout }];
  const filter = { name, since, status: ["Succeeded", "Failed"] as const, on_cut: (): void => {} };
  const latest = (await Array.fromAsync(listRuns(api, namespace, { ...filter, ...options })))
    .filter((run) => run.server_of === null && (run.has_pod || run.from_history)).slice(-LATEST);
  const question = { job: cleanName(name), since_ms: timeOf(since), limit: COMPARED };
  const [largest] = await histories?.ask(namespace, "largest_runs", question, signal) ?? [];
  const runs = new Map([...largest?.answer ?? [], ...latest].map((run) => [run.driver_uid, run]));
  const observed: ObservedRun[] = [];
  for (const run of runs.values()) {
    await observeRun(api, identityOf(run), options).then((it) => observed.push(it), (error) => {
      if (!(error instanceof SparkOnK8SError) || error.code !== "not_found") throw error;
    });
  }
  if (observed.length > 0) return observed;
  const message = `Job ${name} has no run to go by in namespace ${namespace}: ` +
    `none that ended in the last ${DAYS} days still has its metrics`;
  throw new SparkOnK8SError("not_found", message);
}
