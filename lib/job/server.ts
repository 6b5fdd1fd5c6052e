// Turns a job into a Spark Connect server with the job's image, conf, templates, secrets and files.
import type { Job } from "./job.ts";
import { type Layer, plainLayer } from "./layers.ts";
import { cleanName, randomPart, type RunId, shortHash } from "./run-identity.ts";

/** On a server's driver pod. Its value is the protocol, `connect`. */
export const SERVER_LABEL = "spark-on-k8s.io/server";

/** Names the user who started the server. */
export const OWNER_ANNOTATION = "spark-on-k8s.io/owner";

/** Set once a server was seen to take its token, and to refuse a client without it. */
export const SERVING_ANNOTATION = "spark-on-k8s.io/serving";

export const SERVER_PORT = 15002;

/** Spark reads this variable. It is also the token's key in the run's Secret. */
export const TOKEN_VARIABLE = "SPARK_CONNECT_AUTHENTICATE_TOKEN";

const DEFAULT_RUNTIME_SECONDS = 8 * 3600;

/** Leaves room for `-connect-abcdefgh` and `-driver` within 63 characters. */
const MAX_NAME_IN_ID = 35;

/** Replaces the job's application, and removes all that says when and how often that runs. */
export const SERVER_LAYER: Layer = plainLayer({
  app_path: "spark-internal",
  class_name: "org.apache.spark.sql.connect.service.SparkConnectServer",
  app_arguments: null,
  sql: null,
  sql_file: null,
  schedule: null,
  restart: null,
  retries: null,
  ttl_after_finished: null,
  app_waiter: null,
  alerts: null,
});

/** Takes a job that was loaded with `SERVER_LAYER`. A plan has no token yet. */
export function asServer(job: Job, token = ""): Job {
  const { max_runtime = DEFAULT_RUNTIME_SECONDS } = job.settings;
  return { ...job, settings: { ...job.settings, max_runtime }, server: { token } };
}

/** One ID for each job, owner and choice of profiles, so that Kubernetes allows only one server. */
export async function serverId(
  name: string,
  owner: string,
  profiles: readonly string[],
): Promise<RunId> {
  const hash = (await shortHash(JSON.stringify([name, owner, profiles]))).slice(0, 8);
  const appId = `${cleanName(name, MAX_NAME_IN_ID)}-connect-${hash}`;
  return { appId, sparkAppId: `${appId}-${randomPart()}` };
}
