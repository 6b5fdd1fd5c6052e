// Cuts a uv.lock down to what a project needs. Only the pod can tell which markers hold there.
import { dirname, join, resolve } from "pathe";
import * as v from "valibot";
import { canonicalJson } from "../../support/data.ts";
import type { Place } from "../../support/errors.ts";
import { tryStat } from "../../support/read-file.ts";
import { below, checkUrl, type Inputs, localPath, NO_SOURCE_FOLDERS, Refusal } from "./inputs.ts";
import { firstStale, LOCKED_REQUIREMENTS, type Project } from "./stale-lock.ts";
import { readToml, type TomlFile } from "./toml.ts";

const text = v.optional(v.string());
const SOURCE = v.record(v.string(), v.string());
const EDGES = v.array(v.object({
  name: v.string(),
  version: text,
  source: v.optional(SOURCE),
  extra: v.optional(v.array(v.string()), []),
  marker: text,
}));
const ARTIFACT = v.object({ hash: text, path: text });
const PACKAGE = v.object({
  name: v.string(),
  version: text,
  source: SOURCE,
  dependencies: v.optional(EDGES, []),
  "optional-dependencies": v.optional(v.record(v.string(), EDGES), {}),
  sdist: v.optional(ARTIFACT, {}),
  wheels: v.optional(v.array(ARTIFACT), []),
  metadata: v.optional(v.object({ "requires-dist": LOCKED_REQUIREMENTS }), {}),
});
const LOCK = v.object({
  version: v.literal(1),
  "requires-python": v.optional(v.string(), ""),
  manifest: v.optional(
    v.object({ constraints: LOCKED_REQUIREMENTS, overrides: LOCKED_REQUIREMENTS }),
    {},
  ),
  package: v.optional(v.array(PACKAGE), []),
});

type Package = v.InferOutput<typeof PACKAGE>;
type Edge = v.InferOutput<typeof EDGES>[number];
interface Lock extends TomlFile<v.InferOutput<typeof LOCK>> {
  /** The project's own entry. */
  root?: Package;
  isOfWorkspace: boolean;
}

/** The lock beside a project, or that of the workspace that it is a member of. */
export function findLock(directory: string, name: string): Lock | undefined {
  const project = resolve(Deno.cwd(), directory);
  for (let [folder, full] = [directory, project];; folder = join(folder, "..")) {
    const file = join(folder, "uv.lock");
    if (tryStat(file)) {
      const lock = readToml(file, LOCK);
      const root = lock.data.package.find(({ name: each, source: { editable, virtual } }) =>
        each === name && resolve(full, editable ?? virtual ?? "/") === project
      );
      const isOfWorkspace = full !== project;
      return root || !isOfWorkspace ? { ...lock, root, isOfWorkspace } : undefined;
    }
    if (full === dirname(full)) return undefined;
    full = dirname(full);
  }
}

export function addLock(lock: Lock, project: Project, inputs: Inputs): void {
  const { file, data, root } = lock;
  const outOfDate = (reason: string): never => {
    throw new Refusal(`${file} is out of date: ${reason}; run \`uv lock\``);
  };
  if (!root) return outOfDate(`it does not have the project of ${project.file}`);
  const stale = firstStale(project, root.metadata["requires-dist"], {
    ...lock.isOfWorkspace ? undefined : data.manifest,
  });
  if (stale) return outOfDate(`it differs from ${project.file} about ${stale}`);

  const byName = Map.groupBy(data.package, ({ name }) => name);
  const targetOf = ({ name, version, source }: Edge): Package =>
    byName.get(name)?.find((each) =>
      (!version || each.version === version) &&
      (!source || canonicalJson(each.source) === canonicalJson(source))
    ) ?? outOfDate(`it needs ${name}, and does not have it`);
  // The edges of each package that is reached, by extra. Its own are under "".
  const reached = new Map([[root, new Map([["", root.dependencies]])]]);
  const edges = [...root.dependencies];
  for (const edge of edges) {
    const target = targetOf(edge);
    const needs = reached.get(target) ?? new Map<string, Edge[]>();
    reached.set(target, needs);
    for (const extra of ["", ...edge.extra].filter((extra) => !needs.has(extra))) {
      const more = extra ? target["optional-dependencies"][extra] ?? [] : target.dependencies;
      needs.set(extra, more);
      edges.push(...more);
    }
  }
  if (edges.length === 0) return;

  const order = [...reached.keys()];
  const packages = [...reached].map(([each, needs]) => {
    const place = (): Place => lock.placeOf(`name = "${each.name}"`);
    const pin = each === root
      ? undefined
      : inputs.at(place, () => pinOf(each, dirname(file), inputs));
    if (pin) inputs.lines.push(`${pin.requirement} (locked)`);
    const written = [...needs].map(([extra, edges]) => [
      extra,
      edges.map((edge) => ({
        package: order.indexOf(targetOf(edge)),
        extras: edge.extra,
        marker: edge.marker,
      })),
    ]);
    return { name: pin && each.name, ...pin, needs: Object.fromEntries(written) };
  });
  const declared = project.dependencies.map((line) => line.trim()).sort();
  const overridden = data.manifest.overrides.map(({ name }) => name);
  const python = data["requires-python"];
  inputs.write("lock.json", canonicalJson({ python, declared, overridden, packages }));
}

interface Pin {
  requirement: string;
  hashes: string[];
  index?: string;
  /** Whether it is among the wheels that the pod is given. */
  is_local?: boolean;
}

function pinOf(each: Package, directory: string, inputs: Inputs): Pin {
  const { name, version, source: { registry, url, git, path, subdirectory } } = each;
  const artifacts = [each.sdist, ...each.wheels];
  const hashes = artifacts.flatMap(({ hash }) => hash ?? []).sort();
  if (registry) {
    const requirement = `${name}==${version}`;
    const folder = localPath(registry, directory);
    if (!folder) return { requirement, hashes, index: registry };
    for (const { path } of artifacts) if (path) inputs.addArchive(below(folder, path));
    return { requirement, hashes, is_local: true };
  }
  if (path) return { requirement: inputs.addArchive(below(directory, path)), hashes };
  if (url) {
    const fragment = subdirectory ? `#subdirectory=${subdirectory}` : "";
    return { requirement: `${name} @ ${checkUrl(url)}${fragment}`, hashes };
  }
  if (!git) throw new Refusal(`the project needs ${name}, but ${NO_SOURCE_FOLDERS}`);
  const [, repository, query = "", commit] = /^([^?#]*)(\?[^#]*)?#?(.*)/.exec(checkUrl(git)) ?? [];
  const folder = new URLSearchParams(query).get("subdirectory");
  const fragment = folder ? `#subdirectory=${folder}` : "";
  return { requirement: `${name} @ git+${repository}@${commit}${fragment}`, hashes };
}
