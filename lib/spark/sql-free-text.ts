import { isCode, type SqlToken } from "./sql.ts";

/** The first words of statements, with those that table formats add. */
const QUERY_START = "SELECT|WITH|FROM|VALUES|TABLE|MAP|REDUCE";
const COMMAND_START = "ADD|ALTER|ANALYZE|BEGIN|CACHE|CALL|CLEAR|COMMENT|CONVERT|CREATE|DECLARE|" +
  "DELETE|DESC|DESCRIBE|DROP|EXECUTE|EXPLAIN|INSERT|LIST|LOAD|MERGE|MSCK|OPTIMIZE|REFRESH|REORG|" +
  "REPAIR|REPLACE|RESET|RESTORE|SET|SHOW|TRUNCATE|UNCACHE|UPDATE|USE|VACUUM";
/** Within one query, a SELECT follows only a set operator, a WITH clause or a pipe. */
const SECOND_SELECT =
  "(?<!(?:\\b(?:UNION|EXCEPT|INTERSECT|MINUS|ALL|DISTINCT)|\\|>|^\\s*WITH\\b[^]*\\))[\\s(]*)SELECT";

/**
 * The statement that starts inside the free text of a SET, ADD or LIST which lacks its semicolon.
 * Spark would take it for a part of that text, and never run it.
 */
export function swallowedBy(
  statement: readonly SqlToken[],
): { word: string; line: number } | undefined {
  const start = statement.findIndex(isCode);
  const text = statement.slice(start).map(({ text }) => text).join("");
  const [head] = /^(?:SET\s+(?:`[^`]*`|[\w.:${}-]+)\s*=|(?:ADD|LIST)\s+\w+)/i.exec(text) ?? [];
  if (head === undefined) return undefined;
  const value = text.slice(head.length).replace(
    /(?<=[\s=(,|]|^)(?:`[^`]*`|'[^'\n]*'|"[^"\n]*")|(?<=\s)(?:--[^\n]*|\/\*[^]{0,1024}?\*\/)/g,
    (part) => part.replace(/[^\n]/g, /^[-/]/.test(part) ? " " : "?"),
  );
  // A variable may hold a query, or a part of one, which goes on over several lines.
  const holdsQuery = new RegExp(`^[ \\t(]*(?:SELECT\\s|(?:${QUERY_START}) +\\S)`, "i").test(value);
  const words = `${COMMAND_START}|${holdsQuery ? SECOND_SELECT : QUERY_START}`;
  const onNextLine = new RegExp(`\\n[ \\t(]*(${words})(?=\\s|[(*]\\s|$)`, "gi");
  // A description or a sort order has such words too, so on the same line only few count.
  const onSameLine =
    /^\s*[^\s,]+[ \t]+(SELECT(?=\s)|INSERT(?= (?:INTO|OVERWRITE) )|SET(?= \S+ ?=)|(?:CREATE|DROP|ALTER)(?= (?:OR|TABLE|TEMP\w*|VIEW) )|MERGE(?= INTO )|DELETE(?= FROM )|UPDATE(?= \S+ SET )|WITH(?= \w+ AS ))/i;
  const early = holdsQuery ? null : onSameLine.exec(value);
  const isMeant = early && (/^[A-Z]+$/.test(early[1]) || /^\s*(?:\d|true|false)/i.test(value));
  const isInParentheses = (at: number): boolean => {
    const [before, after] = [value.slice(0, at), value.slice(at)].map((it) =>
      it.split("(").length - it.split(")").length
    );
    return before > 0 && after < 0;
  };
  const found = isMeant
    ? early
    : value.matchAll(onNextLine).find((it) => !isInParentheses(it.index));
  if (!found) return undefined;
  const before = text.slice(0, head.length + found.index + found[0].length);
  return { word: found[1], line: statement[start].line + before.split("\n").length - 1 };
}
