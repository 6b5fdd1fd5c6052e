import { DEPLOYED_LABEL, LABELS } from "../../job/run-identity.ts";
import { type Api, hasStatus, pathOf } from "../../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../../kube/requests.ts";
import type { LiveCronJob } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { isFinal } from "../../model/outcome.ts";
import { listLiveRuns } from "../../model/read.ts";
import type { ValidJob } from "../create/types.ts";

/**
 * A second driver would write to the checkpoint of the deployed one. The cluster decides this, since
 * `restart` may have come from a profile or a flag that this submit lacks.
 */
export async function refuseIfAlwaysOn(
  api: Api,
  { job: { name, settings }, preview: { namespace } }: ValidJob,
  options: CallOptions,
): Promise<void> {
  const kind = await deployedAs(api, namespace, name, options);
  if (!kind || (kind !== "always" && settings.restart !== "always")) return;
  const message = `Job ${name} is deployed, and this run would be its second driver\n` +
    "To run beside it, use another name and another checkpoint";
  throw new SparkOnK8SError("run_conflict", message, {
    advice: [{ action: "undeploy", namespace, name }],
  });
}

async function deployedAs(
  api: Api,
  namespace: string,
  name: string,
  options: CallOptions,
): Promise<string | undefined> {
  const retries = briefRetries(options);
  try {
    const path = pathOf("cronjobs", namespace, name);
    const cronJob = await unlessAbsent(send<LiveCronJob>(api, { path }, retries));
    return cronJob?.metadata.labels?.[DEPLOYED_LABEL];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  // A submitter who may not read CronJobs can still see the driver.
  const labelSelector = `${LABELS.appName}=${name},${DEPLOYED_LABEL}=always`;
  const drivers = listLiveRuns(api, { namespace, labelSelector, jobs: false }, retries);
  const isAlive = (await unlessForbidden(drivers))?.some(({ summary }) => !isFinal(summary));
  return isAlive ? "always" : undefined;
}
