import { isAbsolute, join } from "pathe";
import { overlay, type Written } from "../pod/layers.ts";
import { readTemplate, type Role } from "../pod/template.ts";
import type { V1Pod } from "../pod/types.ts";
import { isMapping, type Path } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { describePlace, type Place, SparkOnK8SError } from "../support/errors.ts";
import { DESCRIPTOR_PATH, readText } from "../support/read-file.ts";
import { MAX_PROBLEMS, type Problems } from "../support/problems.ts";
import { scalarText } from "../support/scalars.ts";
import { hideEmbeddedSecrets } from "../secrets/text.ts";
import { parseDocument } from "../yaml/parse.ts";
import { type Layer, layerOf } from "./layers.ts";
import { type Fill, fillValues, hasPlaceholder } from "./params.ts";

export interface LoadedTemplate extends Written {
  pod?: V1Pod;
  /** Its file, or the first of its files. */
  file?: string;
  complaints: [Path, string][];
}

/** What a template is loaded for. */
interface Context {
  role: Role;
  /** The last layer that holds the setting. */
  layer: Layer;
  problems: Problems;
  place(path: Path): Place;
  fill?: Fill;
}

export function locate(directory: string, file: string): string {
  return isAbsolute(file) || directory === "." ? file : join(directory, file);
}

export function isUrl(text: string): boolean {
  return /^[a-z][a-z\d+.-]+:\/\//i.test(text);
}

const MAX_REMEMBERED = 64;
const MAX_LIST = 50;

/** Loads templates, and remembers the last few files for the next profile or job. */
export class TemplateLoader {
  readonly #files = new Map<string, LoadedTemplate>();

  load(
    value: unknown,
    role: Role,
    layers: readonly Layer[],
    problems: Problems,
    fill?: Fill,
  ): LoadedTemplate | undefined {
    const setting = `${role}_pod_template`;
    const place = (path: Path): Place => layerOf(layers, path).place("spec", path);
    const context = { role, layer: layerOf(layers, [setting]), problems, place, fill };
    warnIfReplaced(setting, layers, problems);
    if (!Array.isArray(value)) {
      const template = this.#read(value, [setting], context);
      return template && ("complaints" in template ? template : check(template, role));
    }
    if (value.length === 0 || value.length > MAX_LIST) {
      return void problems.error([setting], `a list must hold 1 to ${MAX_LIST} templates`);
    }
    const parts = value.map((item, index) => {
      const part = this.#read(item, [setting, index], context);
      const isPod = isMapping(part?.data) && (part.data.kind ?? "Pod") === "Pod";
      if (!part || isPod) return part;
      problems.add({ ...part.place([]), message: "a pod template must be a mapping of kind Pod" });
    });
    if (!parts.every((part) => part !== undefined)) return undefined;
    const [file] = parts.flatMap((part) => (part as LoadedTemplate).file ?? []);
    return { ...check(parts.reduce((base, part) => overlay(base, part)), role), file };
  }

  #read(value: unknown, at: Path, context: Context): Written | LoadedTemplate | undefined {
    const { role, problems, fill } = context;
    if (isMapping(value)) {
      const data = fill ? fillValues(value, at, fill) : value;
      return { data, place: (path) => context.place([...at, ...path]) };
    }
    if (typeof value !== "string" || value.trim() === "") {
      return void problems.error(at, "expected a Pod mapping, YAML text or a file's path");
    }
    if (isText(value)) return fromText(value, at, context);
    if (isUrl(value)) {
      const instead = role === "executor" ? ", or set executor_pod_template_path" : "";
      return void problems.error(at, `a URL is not fetched; give a local file${instead}`);
    }
    const template = this.#fromFile(scalarText(fill?.(value, at)) ?? value, at, context);
    if (fill && template) {
      fillValues(template.data, [], (text, path) => {
        const message = "a template file takes no params; list a mapping with this value after it";
        if (hasPlaceholder(text) && problems.warnings.length < MAX_PROBLEMS) {
          problems.warnings.push({ ...template.place(path), message });
        }
        return text;
      });
    }
    return template;
  }

  #fromFile(
    path: string,
    at: Path,
    { role, layer, problems }: Context,
  ): LoadedTemplate | undefined {
    const key = `${role}\0${layer.directory}\0${path}`;
    try {
      if (!this.#files.has(key)) {
        const file = locate(layer.directory, path);
        if (this.#files.size === MAX_REMEMBERED) this.#files.clear();
        // A shell's <(command) can stand for a template, but no pipe that a file names.
        const regularOnly = !DESCRIPTOR_PATH.test(file) ||
          layer.place("spec", []).file !== undefined;
        const document = parseDocument(readText(file, { regularOnly }), { file, aliases: true });
        this.#files.set(key, { ...check(document, role), file });
      }
      return this.#files.get(key);
    } catch (error) {
      reportFileError(error, layer.place("spec", at), problems);
    }
  }
}

function isText(value: string): boolean {
  return value.includes("\n") || value.trimStart().startsWith("{");
}

/** Two mappings merge, so it is a surprise that a file's tolerations and volumes are dropped. */
function warnIfReplaced(setting: string, layers: readonly Layer[], problems: Problems): void {
  let [earlier, replaced]: (Layer | undefined)[] = [];
  for (const layer of layers) {
    const [value, before] = [layer.spec?.[setting], earlier?.spec?.[setting]];
    if (value === undefined) continue;
    const wasFile = Array.isArray(before) || (typeof before === "string" && !isText(before));
    if (value === null || Array.isArray(value)) replaced = undefined;
    else if (wasFile && (value !== before || layer.directory !== earlier.directory)) {
      replaced = earlier;
    }
    earlier = layer;
  }
  if (!replaced) return;
  problems.warn(
    [setting],
    `replaces all of ${describePlace(replaced.place("spec", [setting]))}; ` +
      "to merge the two write a list, [BASE_FILE, CHANGES], and to replace it a list of one",
  );
}

/** Reports a problem at its line in the file. If it has no line, it goes where the file is named. */
export function reportFileError(error: unknown, namedAt: Place, problems: Problems): void {
  if (!(error instanceof SparkOnK8SError)) throw error;
  const [problem] = error.problems;
  const message = [problem.file && hideEmbeddedSecrets(problem.file), problem.message].join(" ");
  const unreadable = error.code === "read_error";
  problems.add(problem.line ? problem : { ...namedAt, message }, { unreadable });
}

function fromText(text: string, at: Path, { layer, problems, fill }: Context): Written | undefined {
  const outer = (inner: Place, path: Path): Place => {
    const place = layer.placeInText?.(at, inner) ?? layer.place("spec", at);
    return { ...place, path: [place.path, formatPath(path)].filter(Boolean).join(".") };
  };
  try {
    const { data, place } = parseDocument(text, { aliases: true });
    return {
      data: fill ? fillValues(data, at, fill) : data,
      place: (path) => outer(place(path), path),
    };
  } catch (error) {
    if (!(error instanceof SparkOnK8SError)) throw error;
    const [problem] = error.problems;
    problems.add({ ...outer(problem, []), message: problem.message });
  }
}

function check({ data, place }: Written, role: Role): LoadedTemplate {
  const complaints: [Path, string][] = [];
  const pod = readTemplate(data, role, (path, message) => void complaints.push([path, message]));
  return { data, place, pod, complaints };
}
