import { JobFile, type JobSelection } from "../job/job-file.ts";
import type { Job } from "../job/job.ts";
import { API_VERSION, DEFAULTS_KIND } from "../job/schema.ts";
import { DEFAULT_NAMESPACE } from "../job/settings.ts";
import { type ApplicationPlan, applicationPlan } from "../plan/application-plan.ts";
import { buildRun } from "../plan/build.ts";
import { serverJob } from "../plan/server-job.ts";
import { JOB_NAME } from "../pod/names.ts";
import type { ServerJob, ServerName } from "../connect/types.ts";
import { SparkOnK8SError, withLine } from "../support/errors.ts";
import { tryStat } from "../support/read-file.ts";
import { OptionError } from "./errors.ts";
import { readJobFile } from "./job-spec.ts";
import { type JobOptions, layersOf, type TextOptions } from "./sources.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** Whose server it is. */
export interface OwnerOptions {
  /** Users who give the same owner share a server. By default `SPARK_ON_K8S_OWNER`, or the login name. */
  owner?: string;
  /** Reads a variable; the process's own unless given. */
  env?: (name: string) => string | undefined;
}

const SERVER_RULES = { ...rule.JOB, owner: rule.TEXT, env: rule.FUNCTION };
const OWNER_VARIABLES = ["SPARK_ON_K8S_OWNER", "USER", "LOGNAME", "USERNAME"];

/** The places of the settings that say which server is meant, and where it is. */
const LOCATES =
  /^(?:profiles\.[^.]+\.)?(?:metadata|kubernetes|spec\.namespace)\b|^(?:--(?:set )?|overrides\.)namespace$/;
const BY_NAME = "To stop the server without this file, give the job's name and its namespace";

/** For the rest of this folder: what a `ServerSpec` keeps private. */
export let serverJobOf: (spec: ServerSpec) => ServerJob;

/**
 * A job file as a Spark Connect server. Any application, schedule and retries in the file are
 * ignored. Each owner has one server for each job and choice of profiles.
 *
 * @example
 * ```ts
 * import { ServerSpec, SparkOnK8S } from "@spark-on-k8s/spark-on-k8s";
 *
 * const server = ServerSpec.fromFile("examples/pi.yaml");
 * console.log(server.plan().capacity);
 *
 * export async function runTests(): Promise<Deno.CommandStatus> {
 *   using spark = new SparkOnK8S();
 *   await using tunnel = await spark.openServer(server);
 *   return await new Deno.Command("pytest", { env: tunnel.env }).spawn().status;
 * }
 * ```
 */
export class ServerSpec {
  readonly #served: ServerJob;

  static {
    serverJobOf = (spec) => {
      checkArgument("server", spec, [(it) => it instanceof ServerSpec, "be a ServerSpec"]);
      return spec.#served;
    };
  }

  private constructor(file: unknown, options: JobOptions & OwnerOptions) {
    const job = serverJob(file as JobFile, selectionOf(options));
    const { env = Deno.env.get } = options;
    this.#served = { ...nameOf(job, options), job, preview: buildRun(job), env };
  }

  /**
   * Finds which server a job file stands for, so that it can be stopped. The file may be invalid,
   * except in its name, namespace and cluster. If no such file exists, `job` is the job's name.
   */
  static locate(job: string | URL, options: JobOptions & OwnerOptions = {}): ServerName {
    checkArgument("job", job, rule.PATH);
    checkOptions(options, SERVER_RULES);
    const isName = typeof job === "string" && JOB_NAME.pattern.test(job) && !tryStat(job)?.isFile;
    const selection = { ...selectionOf(options), forServer: true };
    let found: Job;
    try {
      found = isName
        ? onlyNamed(job, [options.profile ?? []].flat()).job({ ...selection, params: {} })
        : readJobFile(job, options).job(selection);
    } catch (error) {
      throw error instanceof SparkOnK8SError ? withLine(error, BY_NAME) : error;
    }
    try {
      found.problems.throwIfFailed();
    } catch (error) {
      const { code, problems } = error as SparkOnK8SError;
      const fatal = problems.filter(({ path = "" }) => LOCATES.test(path));
      if (fatal.length > 0) throw new SparkOnK8SError(code, fatal);
    }
    return nameOf(found, options);
  }

  /** Reads and validates a job file and its templates. The error lists everything wrong. */
  static fromFile(path: string | URL, options: JobOptions & OwnerOptions = {}): ServerSpec {
    checkOptions(options, SERVER_RULES);
    return new ServerSpec(readJobFile(path, options), options);
  }

  /** Like `fromFile`, for the text of a job file. */
  static fromText(text: string, options: TextOptions & OwnerOptions = {}): ServerSpec {
    checkArgument("text", text, rule.TEXT);
    checkOptions(options, { ...SERVER_RULES, file: rule.TEXT });
    return new ServerSpec(JobFile.parse(text, options.file ?? "<text>"), options);
  }

  /** The job's `metadata.name`. */
  get name(): string {
    return this.#served.job.name;
  }

  /** The namespace that it runs in. */
  get namespace(): string {
    return this.#served.preview.namespace;
  }

  /** Whose server it is. */
  get owner(): string {
    return this.#served.owner;
  }

  /** What a start would create, without a connection to any cluster. It has no token. */
  plan(): ApplicationPlan {
    return applicationPlan(this.#served.preview);
  }
}

function selectionOf(options: JobOptions): JobSelection {
  const { profile, params, overrides = [] } = options;
  return { profile, params, overrides: layersOf(overrides, options, "overrides") };
}

function nameOf(job: Job, options: JobOptions & OwnerOptions): ServerName {
  const { profile = [], env = Deno.env.get } = options;
  const owner = options.owner ?? OWNER_VARIABLES.map((name) => env(name)).find(Boolean) ?? "user";
  // An unset variable in a script must not select a server that others share.
  if (!/^[^\p{C}]{1,100}$/u.test(owner)) {
    throw new OptionError((name) => `${name("owner")} must be a name of 1 to 100 characters`);
  }
  const { name, cluster, settings: { namespace = DEFAULT_NAMESPACE } } = job;
  return { name, namespace, owner, profiles: [profile].flat(), cluster };
}

/** A job file with nothing but a name and empty profiles. */
function onlyNamed(name: string, profiles: readonly string[]): JobFile {
  const data = {
    apiVersion: API_VERSION,
    kind: DEFAULTS_KIND,
    metadata: { name },
    profiles: Object.fromEntries(profiles.map((profile) => [profile, {}])),
  };
  return JobFile.parse(JSON.stringify(data), name);
}
