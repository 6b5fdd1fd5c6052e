import { basename, isAbsolute, join } from "pathe";
import { orError, type Place, type Problem, SparkOnK8SError } from "../../support/errors.ts";
import { MAX_PROBLEMS } from "../../support/problems.ts";
import { tryStat } from "../../support/read-file.ts";
import { contentsOfText, sha256Of } from "../../support/sha256.ts";
import { ARCHIVE, holdsCredential } from "./syntax.ts";
import type { RequirementInput, Requirements } from "./types.ts";

export const WHEELS = "wheels";
export const NO_SOURCE_FOLDERS = "a pod cannot install a folder of this machine; " +
  "ship that code with files, or build a wheel and name it here";

/** A reason to refuse the line that is being read. */
export class Refusal extends SparkOnK8SError {
  constructor(message: string) {
    super("invalid_job", message);
  }
}

/** Collects what the build pod is given, and what is wrong with it. */
export class Inputs {
  readonly lines: string[] = [];
  readonly failures: [SparkOnK8SError, Place][] = [];
  readonly warnings: Problem[] = [];
  readonly #texts = new Map<string, string[]>();
  readonly #archives = new Map<string, RequirementInput>();

  constructor(readonly open: (name: string, path: string, size: number) => RequirementInput) {}

  /** Notes for `place` what goes wrong in `read`, and goes on. */
  at<Result>(place: () => Place, read: () => Result): Result | undefined {
    if (this.failures.length > MAX_PROBLEMS) return undefined;
    const result = orError(read);
    if (!(result instanceof SparkOnK8SError)) return result;
    this.failures.push([result, place()]);
  }

  write(name: "requirements.txt" | "constraints.txt" | "lock.json", line: string): void {
    const lines = this.#texts.get(name) ?? [];
    lines.push(line);
    this.#texts.set(name, lines);
  }

  /** Takes a local wheel or source archive along, and returns its path in the pod. */
  addArchive(path: string): string {
    if (!ARCHIVE.test(path)) throw new Refusal(NO_SOURCE_FOLDERS);
    if (!/^\w[\w.+!-]*$/.test(basename(path))) {
      throw new Refusal(
        "pip reads a package's name and version from its file's name; restore that",
      );
    }
    const name = `${WHEELS}/${basename(path)}`;
    const { size = 0, isFile = true } = tryStat(path) ?? {};
    if (!isFile) throw new Refusal(`${path} is not a regular file`);
    const [file, known] = [this.open(name, path, size), this.#archives.get(name)];
    if (known && known.sha256() !== file.sha256()) {
      throw new Refusal(`a second file is named ${basename(path)}; keep one`);
    }
    if (!known) this.lines.push(`${name} (sha256:${file.sha256().slice(0, 12)})`);
    this.#archives.set(name, file);
    return `./${name}`;
  }

  finish(): Requirements | undefined {
    if (!this.#texts.has("requirements.txt") && !this.#texts.has("lock.json")) return undefined;
    const texts = [...this.#texts].map(([name, lines]) => ({
      name,
      ...contentsOfText(`${lines.join("\n")}\n`),
    }));
    const inputs = [...texts, ...this.#archives.values()];
    const hash = sha256Of(inputs.map((file) => `${file.name} ${file.sha256()}`).sort().join("\n"));
    return { lines: this.lines, inputs, hash };
  }
}

/** The path on this machine that a location names. Undefined for a URL that the pod fetches. */
export function localPath(location: string, directory: string): string | undefined {
  if (/^(?!file:)[\w+]+:\/\/|^\$\{/i.test(location)) return void checkUrl(location);
  const decode = (bytes: string): string =>
    new TextDecoder().decode(Uint8Array.fromHex(bytes.replaceAll("%", "")));
  const path = /^file:/i.test(location)
    ? location.replace(/^file:(?:\/\/(?:localhost)?)?(?:\/(?=[a-z]:))?|#.*/gi, "")
      .replace(/(?:%[\da-f]{2})+/gi, decode)
    : location;
  return below(directory, path);
}

export function below(directory: string, path: string): string {
  return isAbsolute(path) ? path : join(directory, path);
}

export function checkUrl(url: string): string {
  if (!holdsCredential(url)) return url;
  throw new Refusal(
    "this URL holds a credential; write ${NAME} in its place, " +
      "and keep NAME in the Secret that build.secret names",
  );
}
