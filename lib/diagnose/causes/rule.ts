import type { FindingCode } from "../../model/finding.ts";
import type { Fix, Side } from "./fixes.ts";

/** A known failure. The fields without a comment go into the `Finding`, which describes them. */
export interface Rule {
  cause: string;
  /**
   * Matches the messages of the exception that ended a process. What it captures is quoted, so it
   * may capture the name of a class, a file or a table, and never data.
   */
  pattern: RegExp;
  /** Must also match the exception's innermost frames. */
  frames?: RegExp;
  /** Must also hold for the job. */
  when?(side: Side, text: string): boolean;
  /** Whether it also matches ordinary output, because launchers fail without an exception. */
  matchesOutput?: boolean;
  /** `container_failed` unless given. */
  code?: FindingCode;
  reason?: string;
  /** Where it arises, whatever the trace says. */
  role?: Side["role"];
  message: string;
  /**
   * `text` may hold a secret, so the fix may take only numbers from it. `quotable` is what the
   * pattern captured, with secrets masked. It is undefined if the pods' Secrets cannot be read.
   */
  fix(side: Side, text: string, quotable?: string): Fix;
}

export const raw = String.raw;
export const CLASS = raw`[\w.$/]{1,200}`;
/** It ends before a URL's query, which may be a signature. */
export const PATH = raw`[^\s?'"]{0,300}[^\s?'".,:;)]`;
/** A folder in which Spark makes one of its own, under a random name. */
export const SCRATCH = raw`(/${PATH})/(?:spark|blockmgr)-[\da-f-]{36}`;
export const SQL_NAME = "(?:`[^`\\n]{1,128}`\\.?){1,4}";

export const pattern = (...choices: string[]): RegExp => new RegExp(choices.join("|"), "m");
export const inConf = (suggestion: string): Fix => ({ setting: "spark_conf", suggestion });
export const inCode = (suggestion: string) => (): Fix => ({ suggestion });
