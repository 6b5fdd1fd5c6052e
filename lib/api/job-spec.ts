import { jobFromSettings } from "../job/environment.ts";
import { JobFile } from "../job/job-file.ts";
import type { Job } from "../job/job.ts";
import type { SubmitSettings } from "../job/setting-types.ts";
import type { CallOptions } from "../kube/requests.ts";
import { type ApplicationPlan, applicationPlan, type Manifest } from "../plan/application-plan.ts";
import { buildRun, type RunPlan } from "../plan/build.ts";
import { type Change, diffRuns } from "../plan/diff.ts";
import { explainJob, type SettingOrigin } from "../plan/explain.ts";
import { operatorKwargs } from "../plan/operator-kwargs.ts";
import { refuseFixedTimes } from "../plan/steps/pods/params.ts";
import { submitWarning } from "../runs/events.ts";
import type { SubmitOptions, SubmitReport, ValidJob } from "../runs/create/types.ts";
import { asRunError } from "../support/abort.ts";
import { isEmpty, mapValues } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { Connections } from "./connections.ts";
import { orThrow } from "./errors.ts";
import { HandlerGuard } from "./events.ts";
import { Images, withImage } from "./images.ts";
import {
  type InputOptions,
  type JobOptions,
  layersOf,
  type SettingsSource,
  type TextOptions,
} from "./sources.ts";
import { asSubmitted, submitOne } from "./submit.ts";
import { checkArgument, checkOptions } from "./option-check.ts";
import * as rule from "./option-rules.ts";

/** Options of making a job from settings. */
export interface SettingsOptions extends InputOptions {
  /** Reads a `SPARK_ON_K8S_` variable; the process's own unless given. */
  env?: (name: string) => string | undefined;
}

/** Options of rendering a job with `build`. */
export interface RenderOptions extends CallOptions {
  /** Reads the variables that name Docker's config and proxies; the process's own unless given. */
  env?: (name: string) => string | undefined;
}

/** A job as settings, which refer to no files except the ones that the job ships. */
export interface JobExport {
  /** With templates inlined, and nothing redacted. */
  settings: SubmitSettings;
  /** The template settings that named a file. */
  template_files: string[];
}

type Variant = Pick<JobOptions, "profile" | "params">;

/** For the rest of this folder: what a `JobSpec` keeps private. */
export let contentsOf: (spec: JobSpec) => ValidJob;
export let specOf: (file: JobFile, options: JobOptions) => JobSpec;

/**
 * A valid job. Loading and planning need only read permission.
 *
 * @example
 * ```ts
 * import { JobSpec } from "@spark-on-k8s/spark-on-k8s";
 *
 * const job = JobSpec.fromFile("examples/pi.yaml", {
 *   overrides: { executor_instances: { initial: 4 } },
 * });
 * console.log(job.plan().toDict());
 * ```
 */
export class JobSpec {
  readonly #load: (variant: Variant) => Job;
  readonly #variant: Variant;
  readonly #job: Job;
  readonly #preview: RunPlan;

  static {
    contentsOf = (spec) => {
      checkArgument("job", spec, [(it) => it instanceof JobSpec, "be a JobSpec"]);
      return { job: spec.#job, preview: spec.#preview };
    };
    specOf = JobSpec.#from;
  }

  private constructor(load: unknown, { profile, params }: JobOptions = {}) {
    this.#load = load as (variant: Variant) => Job;
    this.#variant = { profile, params: { ...params } };
    this.#job = this.#load(this.#variant);
    this.#preview = buildRun(this.#job);
  }

  static #from(file: JobFile, options: JobOptions): JobSpec {
    const overrides = layersOf(options.overrides ?? [], options, "overrides");
    return new JobSpec((variant: Variant) => file.job({ ...variant, overrides }), options);
  }

  /** Reads and validates a job file and its templates. The error lists everything wrong. */
  static fromFile(path: string | URL, options: JobOptions = {}): JobSpec {
    checkOptions(options, rule.JOB);
    return JobSpec.#from(readJobFile(path, options), options);
  }

  /** Like `fromFile`, for the text of a job file. */
  static fromText(text: string, options: TextOptions = {}): JobSpec {
    checkArgument("text", text, rule.TEXT);
    checkOptions(options, { ...rule.JOB, file: rule.TEXT });
    return JobSpec.#from(JobFile.parse(text, options.file ?? "<text>"), options);
  }

  /** A job from a program's settings, over the `SPARK_ON_K8S_` defaults. */
  static fromSettings(
    settings: SubmitSettings | readonly SettingsSource[],
    options: SettingsOptions = {},
  ): JobSpec {
    checkArgument("settings", settings, rule.SETTINGS);
    checkOptions(options, { ...rule.INPUT, env: rule.FUNCTION });
    const layers = layersOf(settings, options);
    return new JobSpec(({ profile, params = {} }: Variant) => {
      if (profile === undefined && isEmpty(params)) {
        return jobFromSettings(layers, options.env ?? Deno.env.get);
      }
      throw new SparkOnK8SError("invalid_job", "a job from settings has no profiles or params");
    });
  }

  /** The job's `metadata.name`. */
  get name(): string {
    return this.#job.name;
  }

  /** Null for the base definition. Several profiles are joined by commas. */
  get profile(): string | null {
    return [this.#variant.profile ?? []].flat().join(",") || null;
  }

  /** The value of every param, defaults included. */
  get params(): Record<string, string> {
    return mapValues(this.#job.params, ({ value }) => value);
  }

  /** The namespace that it runs in. */
  get namespace(): string {
    return this.#preview.namespace;
  }

  /** Whether its application is SQL statements. */
  get runsSql(): boolean {
    return this.#job.settings.sql !== undefined;
  }

  /** Whether a submit returns at once, waits, or waits and passes on the log. */
  get waiter(): "no_wait" | "wait" | "log" {
    return this.#job.settings.app_waiter ?? "no_wait";
  }

  /** The same file and overrides with another profile. Without one, it gives the base definition. */
  withProfile(profile?: string | readonly string[]): JobSpec {
    checkOptions({ profile }, rule.VARIANT);
    return new JobSpec(this.#load, { ...this.#variant, profile });
  }

  /** The same job with other values for these params. The job file is not read again. */
  withParams(params: Readonly<Record<string, string | number>>): JobSpec {
    checkArgument("params", params, rule.PARAMS);
    const { profile, params: earlier } = this.#variant;
    return new JobSpec(this.#load, { profile, params: { ...earlier, ...params } });
  }

  /**
   * What differs in the other job's objects and capacity. Values are redacted as in a plan. It
   * refuses a job from a pipe that names other files, because their old versions are not known.
   */
  diff(other: JobSpec): Change[] {
    const piped = [this.#job, contentsOf(other).job].find((job) => job.isPipedWithFiles);
    if (piped && this.#load !== other.#load) {
      const message = "names other files, and a pipe does not bring their old versions, " +
        "so a change to them would be missed";
      throw new SparkOnK8SError("invalid_job", [{ file: piped.place([]).file, message }], {
        advice: [{ action: "diff_with_commit" }],
      });
    }
    return diffRuns(this.#preview, other.#preview);
  }

  /** What a submit would create, without a connection to any cluster. */
  plan(): ApplicationPlan {
    return applicationPlan(this.#preview);
  }

  /** Whether it has `schedule` or `restart: always`, and so can be deployed. */
  get deployable(): boolean {
    return this.#preview.root.kind === "CronJob";
  }

  /**
   * The job's objects for kubectl or a GitOps tool, the same for the same input. Throws if they
   * would show a credential. For a job with `build`, it looks up the image in its registry, and throws
   * if that has not been built.
   */
  async render(options: RenderOptions = {}): Promise<Manifest[]> {
    checkOptions(options, { ...rule.CALL, env: rule.FUNCTION });
    refuseFixedTimes(this.#job);
    const { renderJob } = await import("../plan/render.ts");
    const valid = contentsOf(this);
    const image = await new Images(new Connections({ env: options.env })).find(valid, options)
      .catch((error: unknown) => Promise.reject(asRunError(error, options.signal)));
    const { job, preview } = image ? withImage(valid, image) : valid;
    return await renderJob(job, preview) as Manifest[];
  }

  /** Where each value of the job was set. Values are redacted as in a plan. */
  explain(): SettingOrigin[] {
    return explainJob(this.#job, this.#preview);
  }

  /**
   * Creates a run and, if `app_waiter` says so, waits for it. Throws a `RunError` unless all went
   * well. Progress and the driver's log go to `on_event`.
   */
  async submit(options: SubmitOptions = {}): Promise<SubmitReport> {
    checkOptions(options, rule.SUBMIT);
    const guard = new HandlerGuard(options);
    const on_warning = (message: string): unknown =>
      guard.on_event(submitWarning("Connection", message));
    using connections = new Connections({ use_defaults: false, on_warning });
    const report = await submitOne(contentsOf(this), guard.options, connections);
    return orThrow(await guard.settle(report));
  }

  /**
   * The job as settings for an Airflow operator or for `SparkOnK8S`, with its templates inlined.
   * They are not redacted. A job with a `kubernetes` section is refused.
   */
  toOperatorKwargs(): SubmitSettings {
    return operatorKwargs(asSubmitted(contentsOf(this)).job);
  }

  /** The same settings, and which templates came from files. */
  export(): JobExport {
    return { settings: this.toOperatorKwargs(), template_files: [...this.#job.templateFiles] };
  }
}

export function readJobFile(path: string | URL, { stdin }: InputOptions): JobFile {
  checkArgument("path", path, rule.PATH);
  return JobFile.read(path instanceof URL ? filePathOf(path) : path, stdin);
}

function filePathOf(url: URL): string {
  try {
    return process.getBuiltinModule("node:url").fileURLToPath(url);
  } catch (cause) {
    const message = `a ${url.protocol} URL is not fetched; give a local file`;
    throw new SparkOnK8SError("read_error", message, { cause });
  }
}
