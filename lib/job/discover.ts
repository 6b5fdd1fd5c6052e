import { dirname, join } from "pathe";
import { getOwn } from "../support/data.ts";
import { type Problem, SparkOnK8SError } from "../support/errors.ts";
import { type ByteSource, FileTooLarge, readText, unreadable } from "../support/read-file.ts";
import { onlyDocument, parseDocuments } from "../support/yaml.ts";
import { JobFile } from "./job-file.ts";
import { KIND } from "./schema.ts";
import { TemplateLoader } from "./templates.ts";

/** A job file, or the reason that it could not be read. */
export interface FoundFile {
  file: string;
  jobFile?: JobFile;
  error?: SparkOnK8SError;
  /** It was named itself, and not found through a folder. */
  named?: boolean;
}

export interface SearchOptions {
  stdin?: ByteSource;
  onSkipped(problem: Problem): void;
}

/** Reads the named files, and the job files below the named folders, one at a time. */
export function* findJobFiles(
  paths: readonly string[],
  options: SearchOptions,
): Generator<FoundFile> {
  for (const path of paths) {
    const found = attempt(path, () => JobFile.read(path, options.stdin));
    if (found.error && isFolder(path)) yield* jobFilesIn(path, options);
    else yield { ...found, named: true };
  }
}

function* jobFilesIn(folder: string, { onSkipped }: SearchOptions): Generator<FoundFile> {
  const templates = new TemplateLoader();
  let count = 0;
  for (const file of yamlFilesIn(folder)) {
    const found = attempt(file, () => readIfJob(file, templates));
    // Such as a chart's bundle of CRDs. As a job it could not be submitted either.
    if (found.error instanceof FileTooLarge) {
      onSkipped({ file, message: "skipped: it is too large to be a job file" });
    } else if (found.jobFile || found.error) {
      count++;
      yield found;
    }
  }
  if (count > 0) return;
  const problem = { file: folder, message: "holds no job file" };
  yield { file: folder, error: new SparkOnK8SError("read_error", [problem]) };
}

function attempt(file: string, read: () => JobFile | undefined): FoundFile {
  try {
    return { file, jobFile: read() };
  } catch (error) {
    if (error instanceof SparkOnK8SError) return { file, error };
    throw error;
  }
}

export function isFolder(path: string): boolean {
  try {
    return Deno.statSync(path).isDirectory;
  } catch {
    // Reading it as a file will say what is wrong.
    return false;
  }
}

/** The YAML files below a folder, by name. Hidden folders and links to folders are not entered. */
export function* yamlFilesIn(folder: string): Generator<string> {
  let entries: Deno.DirEntry[];
  try {
    entries = [...Deno.readDirSync(folder)].sort((a, b) => a.name < b.name ? -1 : 1);
  } catch (cause) {
    throw unreadable(folder, cause);
  }
  for (const { name, isDirectory, isFile, isSymlink } of entries) {
    if (name.startsWith(".") || name === "node_modules") continue;
    if (isDirectory) yield* yamlFilesIn(join(folder, name));
    else if ((isFile || isSymlink) && /\.ya?ml$/i.test(name)) yield join(folder, name);
  }
}

const CLAIMS_TO_BE_A_JOB = /SparkJob|apiVersion\W+spark-on-k8s\//;

/** Undefined for YAML of another kind. A broken file that says it is a job is an error. */
function readIfJob(file: string, templates: TemplateLoader): JobFile | undefined {
  const text = readText(file);
  if (!CLAIMS_TO_BE_A_JOB.test(text)) return undefined;
  const documents = parseDocuments(text, { file });
  const isJob = documents.some(({ data }) =>
    getOwn(data, "kind") === KIND || String(getOwn(data, "apiVersion")).startsWith("spark-on-k8s/")
  );
  return isJob ? new JobFile(onlyDocument(documents, file), dirname(file), templates) : undefined;
}
