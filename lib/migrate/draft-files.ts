import { join } from "pathe";
import { printable } from "../support/text.ts";
import { writeNewFile, writing } from "../support/write-file.ts";
import { toYaml } from "../yaml/output.ts";
import type { Assessment } from "./assessment.ts";
import { MERGE_THEM } from "./conversion.ts";

/** The text of a draft's file, which starts with a list of what is left to do. */
export function renderDraft({ draft, findings, notes, draft_error }: Assessment): string {
  const todo = [
    ...draft_error?.split("\n") ?? [],
    ...notes,
    ...findings.filter(({ status }) => status === "unsupported")
      .map(({ path, alternative }) => `${path} did not carry over. ${alternative}`),
    ...findings.filter(({ alternative }) => alternative === MERGE_THEM)
      .map(({ path, note, alternative }) => `${path}: ${note} ${alternative}`),
  ];
  return todo.map((line) => `# TODO: ${printable(line)}\n`).join("") + toYaml(draft);
}

/** Writes drafts into one folder, and never over a file. */
export class DraftFolder {
  readonly #directory: string;
  readonly #stems = new Set<string>();

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Returns the draft's path. A second application of one name becomes `NAME-2.yaml`. */
  write(assessment: Assessment): string {
    let stem = assessment.name;
    for (let number = 2; this.#stems.has(stem); number++) stem = `${assessment.name}-${number}`;
    this.#stems.add(stem);
    const file = join(this.#directory, `${stem}.yaml`);
    writing(this.#directory, () => Deno.mkdirSync(this.#directory, { recursive: true }));
    writeNewFile(file, renderDraft(assessment));
    return file;
  }
}
