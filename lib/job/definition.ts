import { dirname, resolve } from "pathe";
import * as v from "valibot";
import { getOwn, isMapping, type Mapping, type Path } from "../support/data.ts";
import { type Place, type Problem, SparkOnK8SError } from "../support/errors.ts";
import { fileSystem, readText, unreadable } from "../support/read-file.ts";
import { readWithSchema } from "../support/read-with-schema.ts";
import { MAX_PROBLEMS, Problems } from "../support/problems.ts";
import { scalarText } from "../support/scalars.ts";
import { parseDocument, type YamlDocument } from "../yaml/parse.ts";
import type { Layer, Section } from "./layers.ts";
import { DEFAULTS_KIND, jobFileSchema, KIND, profileSchema } from "./schema.ts";
import { isUrl, locate, reportFileError } from "./templates.ts";

const MAX_LEVELS = 10;

const ANY = v.unknown();
const PARTS = { spec: ANY, kubernetes: ANY, profile: ANY, params: ANY, parents: ANY };
const FRAMES = { job: jobFileSchema(PARTS), defaults: jobFileSchema(PARTS, DEFAULTS_KIND) };
const PROFILE_FRAME = profileSchema(ANY, ANY);

/** The parents that were read, by path, so that jobs which share one read it once. */
export type Parents = Map<string, Definition>;

/** What one file says, and which files it extends. */
export class Definition {
  readonly document: YamlDocument;
  readonly isDefaults: boolean;
  readonly profiles: readonly string[];
  /** Parents before their children, each once, and this file last. */
  readonly lineage: readonly Definition[];
  readonly #directory: string;
  readonly #complaints: [Path, string][] = [];
  /** The length of the longest chain of parents. */
  #levels = 0;

  /** `chain` holds the real path and the name of each parent that is being read. */
  constructor(
    document: YamlDocument,
    directory: string,
    known: Parents,
    chain: readonly [string, string][] = [],
  ) {
    refuseOtherKinds(document);
    this.document = document;
    this.#directory = directory;
    this.isDefaults = this.at(["kind"]) === DEFAULTS_KIND;
    this.profiles = Object.keys(this.#mappingAt(["profiles"]) ?? {});
    const complain = (path: Path, message: string): void =>
      void this.#complaints.push([path, message]);
    readWithSchema(this.isDefaults ? FRAMES.defaults : FRAMES.job, document.data, complain);
    for (const root of this.profiles.map((name) => ["profiles", name])) {
      readWithSchema(PROFILE_FRAME, this.at(root) ?? {}, complain, root);
    }
    if (!isMapping(this.at(["params"]) ?? {})) complain(["params"], "expected a mapping");

    const written = this.at(["extends"]) ?? [];
    const paths = Array.isArray(written) ? written.map((_, i) => ["extends", i]) : [["extends"]];
    const ancestors = paths.flatMap((path) => this.#parent(path, known, chain).lineage);
    this.lineage = [...new Set(ancestors), this];
  }

  at(path: Path): unknown {
    return path.reduce(getOwn, this.document.data);
  }

  /** The base, or a profile. */
  layer(profile?: string): Layer {
    const root = rootOf(profile);
    return {
      spec: this.#mappingAt([...root, "spec"]),
      kubernetes: this.#mappingAt([...root, "kubernetes"]),
      params: this.#mappingAt([...root, "params"]),
      directory: this.#directory,
      takesParams: true,
      isBase: profile === undefined,
      place: (section, path) => this.document.place([...root, section, ...path]),
      placeInText: (path, inner) => this.document.placeInText([...root, "spec", ...path], inner),
    };
  }

  /** What is wrong around the settings of the base and these profiles. */
  problems(profiles: readonly string[]): Problem[] {
    const complaints = this.#complaints.slice(0, MAX_PROBLEMS + 1);
    for (const profile of [undefined, ...profiles]) {
      for (const section of ["spec", "kubernetes"] satisfies Section[]) {
        const path = [...rootOf(profile), section];
        if (!isMapping(this.at(path) ?? {})) complaints.push([path, "expected a mapping"]);
      }
    }
    return complaints.map(([path, message]) => ({ ...this.document.place(path), message }));
  }

  #mappingAt(path: Path): Mapping | undefined {
    const value = this.at(path);
    return isMapping(value) ? value : undefined;
  }

  #parent(at: Path, known: Parents, chain: readonly [string, string][]): Definition {
    const place = (): Place => this.document.place(at);
    const refuse = (message: string): never => {
      throw new SparkOnK8SError("invalid_job", [{ ...place(), message }]);
    };
    const written = scalarText(this.at(at)) || refuse("expected a file's path, or a list of them");
    if (isUrl(written)) refuse("a URL is not fetched; give a local file");
    const file = locate(this.#directory, written);
    let parent = known.get(file);
    if (!parent) {
      const real = whereNamed(place, () => realPath(file));
      const start = chain.findIndex(([each]) => each === real);
      if (start >= 0) {
        const cycle = [...chain.slice(start).map(([, name]) => name), file];
        refuse(`is a cycle: ${cycle.join(" extends ")}`);
      }
      if (chain.length === MAX_LEVELS) refuse(TOO_DEEP);
      parent = known.get(real) ?? new Definition(
        whereNamed(place, () => parseDocument(readText(file, { regularOnly: true }), { file })),
        dirname(file),
        known,
        [...chain, [real, file]],
      );
      known.set(file, parent).set(real, parent);
    }
    this.#levels = Math.max(this.#levels, parent.#levels + 1);
    if (this.#levels > MAX_LEVELS) refuse(TOO_DEEP);
    return parent;
  }
}

const TOO_DEEP = `passes the limit of ${MAX_LEVELS} levels of parents`;

function rootOf(profile?: string): Path {
  return profile === undefined ? [] : ["profiles", profile];
}

function realPath(file: string): string {
  try {
    return fileSystem.realPathSync(resolve(Deno.cwd(), file));
  } catch (cause) {
    throw unreadable(file, cause);
  }
}

function whereNamed<T>(place: () => Place, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const problems = new Problems(place);
    reportFileError(error, place(), problems);
    problems.throwIfFailed();
    throw error;
  }
}

/** Gives one error for a file of another kind, in place of one for each of its fields. */
function refuseOtherKinds({ data, place }: YamlDocument): void {
  const kind = getOwn(data, "kind");
  if (isMapping(data) && (kind === undefined || kind === KIND || kind === DEFAULTS_KIND)) return;
  const isManifest = /SparkApplication$/.test(scalarText(kind) ?? "");
  const other = /default/i.test(scalarText(kind) ?? "") ? ` or ${DEFAULTS_KIND}` : "";
  const message = `is not a job file: expected a mapping with kind: ${KIND}${other}`;
  const { path: _, ...position } = place(["kind"]);
  throw new SparkOnK8SError("invalid_job", [{ ...position, message }], {
    advice: isManifest ? [{ action: "assess_operator" }] : [],
  });
}
