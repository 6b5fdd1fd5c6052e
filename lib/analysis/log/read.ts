import { basename, dirname } from "pathe";
import { SparkOnK8SError } from "../../support/errors.ts";
import { MIB } from "../../support/read-file.ts";
import type { Application } from "./application.ts";
import { ByteReader, type Chunks, LogError } from "./byte-reader.ts";
import { decompress } from "./codecs.ts";
import { Collector } from "./collector.ts";
import { forEachLine } from "./lines.ts";

/** A file of a log, on a disk or in an archive. */
export interface LogFile {
  name: string;
  open(): Chunks;
}

const MAX_ZIP_MIB = 1024;
const ROLLED = /^events_(\d+)_/;
/** Databricks writes to `eventlog`, and moves what it has to `eventlog-DATE--TIME.gz`. */
const DATABRICKS = /^eventlog(?:-\d{4}-\d\d-\d\d--[\d-]+)?(?:\.gz)?$/;
const NO_LOG = "is not a Spark event log: expected a JSON object with an Event on each line";

function refusal(file: string, message: string, line?: number): SparkOnK8SError {
  return new SparkOnK8SError("read_error", [{ file, ...line && { line }, message }]);
}

/** Reads one log: a file, a zip archive, or the files of a folder that is called `name`. */
export async function readApplication(
  name: string,
  files: readonly LogFile[],
  inArchive = false,
): Promise<Application> {
  const notes: string[] = [];
  const collector = new Collector();
  const chosen = files[0]?.name === name
    ? files
    : databricksParts(files) ?? chooseFiles(name, files, notes);
  for (const file of chosen) {
    try {
      await using input = new ByteReader(file.open());
      if (!inArchive && chosen.length === 1 && await input.startsWith("PK\x03\x04")) {
        return await readZip(file.name, input);
      }
      await readEvents(decompress(input.rest()), collector);
    } catch (error) {
      throw error instanceof LogError ? refusal(file.name, error.message, error.line) : error;
    }
  }
  if (collector.events === 0) throw refusal(name, "is not a Spark event log: it has no events");
  if (collector.lacksStart) {
    throw refusal(name, "lacks the start of its application; give the folder with all its parts");
  }
  const application = collector.finish();
  application.notes.push(...notes);
  application.hasGaps ||= chosen.some(isCompacted);
  return application;
}

function readEvents(chunks: Chunks, collector: Collector): Promise<void> {
  // Only the last line may be cut, so a bad line is an error once another follows it.
  let bad: LogError | undefined;
  return forEachLine(chunks, (line, number) => {
    if (bad) throw bad;
    try {
      collector.add(line);
    } catch (error) {
      if (collector.events === 0) throw new LogError(NO_LOG, number);
      if (error instanceof RangeError) throw new LogError(error.message, number);
      bad = new LogError("the log is damaged: this line is not a whole Spark event", number);
    }
  });
}

async function readZip(name: string, input: ByteReader): Promise<Application> {
  const bytes = await input.take(MAX_ZIP_MIB * MIB + 1);
  if (bytes.length > MAX_ZIP_MIB * MIB) {
    throw new LogError(`is larger than the limit of ${MAX_ZIP_MIB} MiB for a zip file; unpack it`);
  }
  const { filesOfZip } = await import("./zip.ts");
  return readApplication(name, await filesOfZip(name, bytes), true);
}

function isCompacted({ name }: LogFile): boolean {
  return name.endsWith(".compact");
}

/** Undefined unless these are the parts of one log of Databricks. */
function databricksParts(files: readonly LogFile[]): LogFile[] | undefined {
  const parts = files.filter(({ name }) => DATABRICKS.test(basename(name)));
  if (new Set(parts.map(({ name }) => dirname(name))).size !== 1) return undefined;
  const timeOf = ({ name }: LogFile): string => /-[\d-]+/.exec(basename(name))?.[0] ?? "latest";
  if (parts.every((part) => timeOf(part) === "latest")) return undefined;
  return parts.sort((left, right) => timeOf(left) < timeOf(right) ? -1 : 1);
}

/** The files of the one application among these, in the order in which they were written. */
function chooseFiles(folder: string, files: readonly LogFile[], notes: string[]): LogFile[] {
  const indexOf = ({ name }: LogFile): number => Number(ROLLED.exec(basename(name))?.[1]);
  const logs = Map.groupBy(
    files.filter(({ name }) => !/^(?:\.|appstatus_)/.test(basename(name))),
    (file) => indexOf(file) >= 0 ? dirname(file.name) : file.name,
  );
  const rolled = [...logs.keys()].filter((name) => indexOf(logs.get(name)![0]) >= 0);
  const names = (rolled.length === 1 && rolled[0] === folder ? rolled : [...logs.keys()])
    .sort((left, right) => left.localeCompare(right, "en", { numeric: true }));
  if (names.length === 0) throw refusal(folder, "holds no Spark event log");
  if (names.length > 1) {
    const applications = names.map((name) =>
      /application_\d+_\d+(?=_\d)/.exec(basename(name))?.[0]
    );
    if (!applications[0] || new Set(applications).size > 1) {
      const example = basename(names.at(-1)!);
      throw refusal(
        folder,
        `holds ${names.length} logs or other files; give one, such as ${example}`,
      );
    }
    notes.push(
      `The application had ${names.length} attempts, and these figures are for the last one.`,
    );
  }
  const parts = logs.get(names.at(-1)!)!
    .sort((a, b) => indexOf(a) - indexOf(b) || Number(isCompacted(a)) - Number(isCompacted(b)));
  const compacted = parts.findLastIndex(isCompacted);
  if (compacted >= 0) {
    notes.push("The History Server compacted this log, which drops finished jobs.");
  }
  const kept = parts.slice(Math.max(0, compacted));
  const first = compacted >= 0 ? indexOf(kept[0]) : 1;
  const gap = kept.findIndex((file, position) => indexOf(file) > first + position);
  if (gap >= 0) throw refusal(folder, `lacks part ${first + gap} of its rolling log`);
  return kept;
}
