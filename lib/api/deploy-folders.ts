// Compares the folders of a deploy with the cluster. It decides from origins alone, so a job with no
// known repository is never stale and never in the way.
import { join } from "pathe";
import type { TracedJob } from "../deploy/stale.ts";
import { isSearched } from "../job/discover.ts";
import { JobFile } from "../job/job-file.ts";
import { cleanName } from "../job/run-identity.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { Connection } from "../kube/connection/connect.ts";
import type { Origin } from "../model/types.ts";
import { getOwn } from "../support/data.ts";
import { orError } from "../support/errors.ts";
import { gitText } from "../support/git.ts";
import { remember } from "../support/text.ts";
import { traceJobs } from "./cluster.ts";
import type { Connections } from "./connections.ts";
import { contentsOf, type JobSpec } from "./job-spec.ts";
import { type GitPath, isNamespaceGiven, type Origins } from "./origins.ts";
import { type JobOptions, layersOf } from "./sources.ts";

export interface Comparison {
  /** Each with the folder that it came from, and the way to its cluster. */
  stale: { job: TracedJob; folder: GitPath; api: Connection }[];
  /** The deployed jobs that have the name of one of these jobs, but belong to another place. */
  foreign: Map<JobSpec, TracedJob>;
  /** Null if every namespace that matters was searched. */
  searched: string[] | null;
}

/** `jobs` has those without a schedule too, since they tell where the folders deploy to. */
export async function compareFolders(
  folders: readonly GitPath[],
  jobs: readonly JobSpec[],
  options: JobOptions & CallOptions,
  { connections, origins }: { connections: Connections; origins: Origins },
): Promise<Comparison> {
  const given = layersOf(options.overrides ?? [], {}, "overrides")
    .map(({ spec }) => getOwn(spec, "namespace")).findLast((it) => it !== undefined);
  const own = new Set(jobs.map(({ namespace }) => namespace));
  if (typeof given === "string") own.add(given);
  // Two deploys that choose their namespaces, as with staging and production, are not one that moved.
  const followsFiles = given === undefined && !jobs.some(isNamespaceGiven);
  const profile = [options.profile ?? []].flat().join(",") || null;

  const wanted = jobs.filter(({ deployable }) => deployable);
  const clusters = new Map<Connection, JobSpec[]>();
  for (const spec of wanted.length > 0 ? wanted : jobs.length > 0 ? jobs : [undefined]) {
    const api = await connections.to(spec && contentsOf(spec).job, options.signal);
    clusters.set(api, [...clusters.get(api) ?? [], ...spec?.deployable ? [spec] : []]);
  }

  const result: Comparison = { stale: [], foreign: new Map(), searched: null };
  // By UID, because two contexts may lead to one cluster.
  const [others, kept] = [new Map<string, [TracedJob, Connection]>(), new Set<string>()];
  for (const [api, specs] of clusters) {
    let found = followsFiles ? await traceJobs(api, null, options) : undefined;
    if (!found) {
      const lists = await Promise.all([...own].map((each) => traceJobs(api, each, options)));
      const searched = [...own].filter((_, index) => lists[index]);
      if (followsFiles || searched.length < own.size) {
        result.searched = [...new Set([...result.searched ?? [], ...searched])];
      }
      found = lists.flatMap((list) => list ?? []);
    }
    const byPlace = new Map(specs.map((it) => [`${it.namespace}/${cleanName(it.name)}`, it]));
    for (const job of found) {
      const spec = byPlace.get(`${job.namespace}/${job.name}`);
      if (!spec) others.set(job.uid, [job, api]);
      else kept.add(job.uid);
      if (spec && isForeign(job, origins.fileOf(spec), folders)) result.foreign.set(spec, job);
    }
  }
  const sparse = remember(leftOutOfCheckout);
  for (const [job, api] of others.values()) {
    const { origin } = job;
    const folder = folders.find((each) => holds(each, origin));
    const isOurs = origin.profile === profile &&
      (own.has(job.namespace) || (followsFiles && !origin.namespace_given));
    if (!folder || !isOurs || kept.has(job.uid) || sparse(folder.root).has(origin.path)) continue;
    result.stale.push({ job, folder, api });
  }
  return result;
}

/** Whether a search of the folder would read the job's file, if that file were still there. */
function holds(folder: GitPath, { repository, path }: Origin): boolean {
  const prefix = folder.path && `${folder.path}/`;
  return repository === folder.repository && path !== null && path.startsWith(prefix) &&
    isSearched(path.slice(prefix.length));
}

/** A job of another folder has moved here if its old file no longer defines it. */
function isForeign(
  { name, origin }: TracedJob,
  own: GitPath | undefined,
  folders: readonly GitPath[],
): boolean {
  if (!own?.repository) return false;
  if (origin.repository !== own.repository) return true;
  if (origin.path === own.path || folders.some((each) => holds(each, origin))) return false;
  const old = orError(() => JobFile.read(join(own.root, origin.path ?? "")));
  return old instanceof JobFile && cleanName(old.name) === name;
}

/** The files that a sparse checkout lacks have not been deleted. */
function leftOutOfCheckout(root: string): Set<string | null> {
  const lines = gitText(root, "ls-files", "-z", "-t").split("\0");
  return new Set(lines.filter((line) => line.startsWith("S ")).map((line) => line.slice(2)));
}
