import pLimit from "p-limit";
import type { DeployOptions, FoundJob } from "../deploy/types.ts";
import { findJobFiles, isFolder } from "../job/discover.ts";
import { CONCURRENT_REQUESTS } from "../kube/requests.ts";
import { submitWarning } from "../runs/events.ts";
import { asRunError } from "../support/abort.ts";
import { joinErrors, SparkOnK8SError, withLine } from "../support/errors.ts";
import { STDIN } from "../support/read-file.ts";
import { loadValidJobs } from "./batch.ts";
import { pruneJob } from "./cluster.ts";
import type { Connections } from "./connections.ts";
import { compareFolders, type Comparison } from "./deploy-folders.ts";
import { deployOne } from "./deploy-one.ts";
import {
  checkDeploys,
  DeployAllError,
  type DeployAllOptions,
  type DeployAllReport,
  type DeployResult,
  notDeployable,
} from "./deploy.ts";
import { Images } from "./images.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { type GitPath, Origins } from "./origins.ts";

const UNCOMPARED: Comparison = { stale: [], foreign: new Map(), searched: [] };

/**
 * Every job and folder is checked before the first change. Builds and dry runs come first only if a
 * stale job is to be removed, so otherwise the cluster may refuse one job and accept the others.
 */
export async function deployAll(
  paths: readonly string[],
  options: DeployAllOptions,
  connections: Connections,
): Promise<DeployAllReport> {
  const { prune, keep, dry_run, signal, api_timeout, on_event } = options;
  const origins = new Origins();
  const { jobs, stale, foreign, searched } = await survey(paths, options, { connections, origins });
  const report: DeployAllReport = {
    results: [],
    stale: stale.map(({ job: { uid: _, paused: __, ...job } }) => ({ ...job, removed: false })),
    searched_namespaces: searched,
  };
  const stopIf = (errors: SparkOnK8SError[], otherwise?: string): void => {
    if (errors.length === 0) return;
    const gone = report.stale.flatMap(({ name, removed }) => removed ? name : []).join(", ");
    const note = gone
      ? `Already removed: ${gone}. A renamed job may run under neither name until you deploy again`
      : otherwise;
    const error = joinErrors(errors);
    throw new DeployAllError(note ? withLine(error, note) : error, report);
  };
  stopIf([
    ...Array.from(foreign.values(), refuseForeign),
    ...prune || keep ? [] : stale.map(({ job }) => refuseStale(job)),
  ]);

  const [limit, images] = [pLimit(CONCURRENT_REQUESTS), new Images(connections)];
  const deployEach = (optionsOf: (job: JobSpec) => DeployOptions): Promise<DeployResult[]> =>
    limit.map(
      jobs,
      (job) =>
        deployOne(job, { signal, api_timeout, ...optionsOf(job) }, connections, { origins, images })
          .then(
            (report) => ({ job, report, error: null }),
            (why) => ({ job, report: null, error: asRunError(why, signal) }),
          ),
    );
  const errorsOf = (results: DeployResult[]): SparkOnK8SError[] =>
    results.flatMap(({ error }) => error ?? []);
  const removes = prune && !dry_run && stale.length > 0;
  if (removes) {
    const unbuilt = await limit.map(
      jobs,
      (job) =>
        images.ensure(contentsOf(job), {
          signal,
          api_timeout,
          on_event: (it) => on_event?.(it, job),
        })
          .then(() => [], (why) => [asRunError(why, signal)]),
    );
    stopIf(unbuilt.flat(), "Nothing was changed");
  }
  // Nothing tells a renamed job from a new one, so any new job may be the one that was paused.
  const paused = stale.flatMap(({ job }) => prune && job.paused ? job : []);
  if (removes || paused.length > 0) {
    const trials = await deployEach(() => ({ dry_run: "server" }));
    stopIf(errorsOf(trials), "Nothing was changed");
    const starting = trials.flatMap(({ job, report }) =>
      report?.action === "created" && !contentsOf(job).job.settings.schedule?.suspend ? job : []
    );
    if (starting.length > 0) stopIf(paused.map((job) => refuseLostPause(job, starting)));
  }
  // A renamed job goes before its successor comes, so that the two never run side by side.
  if (removes) {
    const failures = await limit.map(
      stale,
      ({ api, job }, index) =>
        pruneJob(api, job, options).then(() => {
          report.stale[index].removed = true;
          return [];
        }, (why) => [asRunError(why, signal)]),
    );
    stopIf(failures.flat(), "No job was deployed");
  }
  report.results = await deployEach((job) => ({
    dry_run,
    on_event: on_event && ((event) => on_event(event, job)),
  }));
  stopIf(errorsOf(report.results));
  return report;
}

/** Loads the jobs to deploy, and compares their folders with the cluster. It changes nothing. */
async function survey(
  paths: readonly string[],
  options: DeployAllOptions,
  tools: { connections: Connections; origins: Origins },
): Promise<Comparison & { jobs: JobSpec[] }> {
  const { prune } = options;
  const folders = locateFolders(paths, options, tools.origins);
  const empty = new Map(paths.flatMap((path) => folders.has(path) ? whyEmpty(path) : []));
  const loaded = loadValidJobs(paths.filter((path) => !empty.has(path)), {
    ...options,
    on_event: undefined,
  });
  const [all, named] = [loaded, loaded.filter(({ file }) => paths.includes(file))]
    .map((list) => list.map(({ job }) => job));
  const jobs = all.filter(({ deployable }) => deployable);
  checkDeploys(all.filter((job) => job.deployable || named.includes(job)));

  // A folder with nothing to deploy is a mistake, unless its last job has just been taken out.
  const idle = [...empty.values(), ...jobs.length > 0 ? [] : all.map(notDeployable)];
  const { stale, foreign, searched } = folders.size === 0 ? UNCOMPARED : await compareFolders(
    [...folders.values()],
    all,
    options,
    tools,
  ).catch((why) => Promise.reject(idle.length > 0 && !prune ? joinErrors(idle) : why));
  const emptied = (path: string): boolean =>
    stale.some(({ folder }) => folder === folders.get(path)) || Boolean(prune && isFolder(path));
  const mistakes = [...empty].flatMap(([path, error]) => emptied(path) ? [] : error);
  if (mistakes.length > 0) throw joinErrors(mistakes);
  if (idle.length > 0 && stale.length === 0 && !prune) throw joinErrors(idle);
  if (prune && searched?.length === 0) {
    const message = "Cannot prune, as you may list CronJobs neither in every namespace nor in " +
      "one that these jobs name. For a folder with no job left, give its namespace";
    throw new SparkOnK8SError("api_error", message);
  }
  // Naming a job's file is the way to take a job over.
  for (const job of named) foreign.delete(job);
  return { jobs, stale, foreign, searched };
}

/** The paths that are folders of a known repository, or may have been until their last file went. */
function locateFolders(
  paths: readonly string[],
  { prune, keep, on_event }: DeployAllOptions,
  origins: Origins,
): Map<string, GitPath> {
  const folders = new Map<string, GitPath>();
  const candidates = paths.filter((path) => isFolder(path) || isGoneFolder(path));
  if (prune && candidates.length === 0) {
    throw new SparkOnK8SError("operation_error", "Only the deploy of a folder can prune");
  }
  for (const file of candidates) {
    const found = origins.folderAt(file);
    if (!(found instanceof SparkOnK8SError) && found.repository) {
      folders.set(file, found);
      continue;
    }
    const why = found instanceof SparkOnK8SError
      ? found.problems[0].message
      : "its repository needs a remote named origin";
    const message = `cannot tell which deployed jobs came from this folder (${why})`;
    if (prune) throw new SparkOnK8SError("read_error", [{ file, message }]);
    if (!keep && isFolder(file)) on_event?.(submitWarning("Origin", `${file}: ${message}`), null);
  }
  return folders;
}

function isGoneFolder(path: string): boolean {
  try {
    return !Deno.lstatSync(path);
  } catch (error) {
    return error instanceof Deno.errors.NotFound && path !== STDIN && !/^$|\.ya?ml$/i.test(path);
  }
}

/** The error about the folder itself. A file in it that fails to load does not make it empty. */
function whyEmpty(folder: string): [string, SparkOnK8SError][] {
  const [{ file, error }] = findJobFiles([folder], {});
  return error && file === folder ? [[folder, error]] : [];
}

function refuseStale({ namespace, name, origin }: FoundJob): SparkOnK8SError {
  const message = `Job ${name} in namespace ${namespace} came from ${origin.path}, ` +
    "and this folder no longer deploys it";
  return new SparkOnK8SError("run_conflict", message, { advice: [{ action: "prune_or_keep" }] });
}

function refuseLostPause({ namespace, name }: FoundJob, starting: JobSpec[]): SparkOnK8SError {
  const names = starting.map((job) => job.name).join(", ");
  const canSuspend = starting.every((job) => contentsOf(job).job.settings.schedule);
  const message = `Job ${name} in namespace ${namespace} is paused, and this deploy would remove ` +
    `it and start ${names}, which may be the same work under a new name. Nothing was changed\n` +
    `Resume or undeploy ${name} first` +
    (canSuspend ? `, or deploy ${names} with schedule.suspend set to true` : "");
  return new SparkOnK8SError("run_conflict", message, {
    advice: [{ action: "resume", namespace, name }, { action: "undeploy", namespace, name }],
  });
}

function refuseForeign({ namespace, name, origin }: FoundJob): SparkOnK8SError {
  const message = `Job ${name} in namespace ${namespace} belongs to ${origin.path} in ` +
    `${origin.repository}. Rename your job, or deploy its file by name to take that job over`;
  return new SparkOnK8SError("run_conflict", message);
}
