import type { Job } from "../job/job.ts";
import type { PlannedCronJob, PlannedJob, PlannedPod, PodWithSpec } from "../pod/types.ts";
import { checkConf } from "../spark/check.ts";
import { countExecutors } from "../spark/counts.ts";
import { sizeDriver, sizeExecutor } from "../spark/sizing.ts";
import type { Path } from "../support/data.ts";
import type { Problem } from "../support/errors.ts";
import { type Capacity, measureCapacity } from "./capacity.ts";
import type { ImageRecipe } from "../job/image-recipe.ts";
import { BuildContext } from "./steps/context.ts";
import { declaredId, type RunId } from "../job/run-identity.ts";
import { addApplication } from "./steps/application/application.ts";
import { useBuiltImage } from "./steps/application/image.ts";
import {
  buildCommand,
  checkCommand,
  driverArguments,
  type DriverCommand,
} from "./steps/conf/command.ts";
import { addAttemptIdentity } from "./steps/pods/attempts.ts";
import { addBuildVariables } from "./steps/pods/build-variables.ts";
import { buildController, checkController } from "./steps/pods/controllers.ts";
import { addDefaults } from "./steps/conf/defaults.ts";
import {
  buildDependents,
  type Dependent,
  objectLabels,
  readServiceMetadata,
  type ServiceMetadata,
} from "./steps/pods/dependents.ts";
import { refuseUnappliedKeys } from "./steps/conf/driver-keys.ts";
import { buildDriverPod } from "./steps/pods/driver-pod.ts";
import { warnOfWhatExecutorsLack } from "./steps/warnings/executor-gaps.ts";
import { addExecutorPod } from "./steps/pods/executor-pod.ts";
import { reserveGang } from "./steps/pods/gang.ts";
import { addIdentity } from "./steps/conf/identity.ts";
import {
  adoptIndirectConf,
  bringsDefaultsFile,
  checkInitialHeap,
  pinExecutorSize,
} from "./steps/conf/indirect-conf.ts";
import { addLocalMode, warnOfWhatTasksLack } from "./steps/conf/local-mode.ts";
import { checkPitfalls } from "./steps/warnings/pitfalls.ts";
import { checkPython } from "./steps/warnings/python-pitfalls.ts";
import { addScheduledParams } from "./steps/pods/params.ts";
import { joinQueue } from "./steps/pods/queue.ts";
import { addRecorder } from "./steps/pods/recording.ts";
import { routeSecrets } from "./steps/routing/route-secrets.ts";
import { addServer, shareWithFunctions } from "./steps/conf/server.ts";
import { speedUpStart } from "./steps/conf/start-up.ts";
import { addUserConf } from "./steps/conf/user-conf.ts";
import { addDriverTmpVolume } from "./steps/pods/tmp-volume.ts";

/**
 * Everything that a run consists of, secrets included. Parts of it are the job's own objects, so
 * copy before changing. The submitter adds only owner references and its own annotations and gate.
 */
export interface RunPlan {
  readonly appId: string;
  readonly namespace: string;
  /** Its first container runs the driver. */
  readonly pod: PlannedPod;
  /** What is created first and owns the rest: that pod, or the controller whose template it is. */
  readonly root: PlannedPod | PlannedJob | PlannedCronJob;
  /** What that container's arguments were made from. */
  readonly command: DriverCommand;
  /** The Service, the Secret and the ConfigMaps, as far as the run has them. */
  readonly dependents: readonly Dependent[];
  /** The conf keys whose values are in the Secret. */
  readonly credentialKeys: readonly string[];
  /** The credentials that were found in the job. */
  readonly credentials: ReadonlySet<string>;
  /** An executor pod's containers and volumes; undefined if only Spark can read its template. */
  readonly executorPod: PodWithSpec | undefined;
  /** The settings that lost to a later layer's value for the same thing. */
  readonly overruled: readonly Path[];
  /** What the job's image is built from, if it has `build`. */
  readonly recipe?: ImageRecipe;
  readonly capacity: Capacity;
  readonly warnings: readonly Problem[];
}

/** The one builder behind plan and submit. It is pure, and throws all of a job's errors at once. */
export function buildRun(job: Job, id: RunId = declaredId(job.name)): RunPlan {
  const { context, appPath, pod, service, executorPod, measure } = runSteps(job, id);
  const command = buildCommand(context, appPath);
  pod.spec.containers[0].args = driverArguments(command);
  return {
    appId: id.appId,
    namespace: context.namespace,
    pod,
    root: context.controlledFor ? buildController(context, pod, objectLabels(context, pod)) : pod,
    command,
    dependents: buildDependents(context, pod, service),
    credentialKeys: context.credentialKeys,
    credentials: context.credentials,
    executorPod,
    overruled: context.overruled,
    recipe: context.recipe,
    capacity: measure(),
    warnings: context.problems.warnings,
  };
}

/** Whether the driver runs the tasks, and so needs no executor and no rights. */
export function runsAlone({ capacity }: RunPlan): boolean {
  return capacity.executor_counts.maximum === 0;
}

/** Throws what `buildRun` would, without writing out the run's objects. */
export function checkRun(job: Job): Pick<RunPlan, "warnings" | "recipe"> & Pick<Parts, "measure"> {
  const { context, measure } = runSteps(job, declaredId(job.name));
  return { warnings: context.problems.warnings, recipe: context.recipe, measure };
}

interface Parts {
  context: BuildContext;
  appPath: string;
  pod: PlannedPod;
  service: ServiceMetadata;
  executorPod: PodWithSpec | undefined;
  measure(): Capacity;
}

/** Every step that can find a problem. */
function runSteps(job: Job, id: RunId): Parts {
  const context = new BuildContext(job, id);
  const { conf, problems } = context;
  addUserConf(context);
  joinQueue(context);
  refuseUnappliedKeys(context);
  addIdentity(context);
  addLocalMode(context);
  addServer(context);
  useBuiltImage(context);
  addDefaults(context);
  adoptIndirectConf(context);
  checkConf(conf);
  const [executor, counts] = [sizeExecutor(conf), countExecutors(conf)];
  const runsTasks = job.settings.local_mode && counts.maximum === 0;
  const driver = sizeDriver(conf, runsTasks ? executor.memory : undefined);
  checkInitialHeap(context, driver);
  pinExecutorSize(context, executor);
  speedUpStart(context, counts);
  const hasDefaultsFile = bringsDefaultsFile(context);

  const appPath = addApplication(context);
  checkPython(context, appPath);
  shareWithFunctions(context);
  if (runsTasks) warnOfWhatTasksLack(context);
  addRecorder(context);
  routeSecrets(context);
  checkPitfalls(context, { driver, executor });
  addDriverTmpVolume(context);
  const executorPod = addExecutorPod(context, executor.resources);
  checkCommand(context);
  const { controlledFor } = context;
  if (controlledFor) addAttemptIdentity(context, controlledFor);
  const pod = buildDriverPod(context, driver.resources);
  addBuildVariables(context, pod);
  if (controlledFor) checkController(context, pod, controlledFor);
  addScheduledParams(context, pod, executorPod);
  if (executorPod && counts.maximum !== 0) {
    warnOfWhatExecutorsLack(context, { driver: pod.spec, executor: executorPod.spec }, appPath);
  }
  const service = readServiceMetadata(context);
  const measure = (): Capacity =>
    measureCapacity(pod.spec, executorPod?.spec, executor, counts, hasDefaultsFile);
  reserveGang(context, pod, executorPod, measure);
  problems.throwIfFailed();
  return { context, appPath, pod, service, executorPod, measure };
}
