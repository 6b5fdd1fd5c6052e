// Everything in which a semicolon does not end a statement. A raw string has no escapes.
const TOKEN =
  /(?<![\w])[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"|`[^`]*`|--[^\r\n]*|\/\*|;|['"`]/g;

export interface SqlScript {
  statements: string[];
  /** A quote or comment that never closes. */
  unclosed?: { what: string; line: number };
}

/** Splits Spark SQL at its semicolons, and leaves out what holds only comments. */
export function splitSql(sql: string): SqlScript {
  const statements: string[] = [];
  const tokens = new RegExp(TOKEN);
  let [start, scanned, hasCode] = [0, 0, false];
  const unclosed = (what: string, at: number): SqlScript => (
    { statements, unclosed: { what, line: sql.slice(0, at).split("\n").length } }
  );
  while (true) {
    const match = tokens.exec(sql);
    const [token, index] = match ? [match[0], match.index] : [";", sql.length];
    hasCode ||= /\S/.test(sql.slice(scanned, index));
    if (token === ";") {
      if (hasCode) statements.push(sql.slice(start, index).trim());
      if (!match) return { statements };
      [start, hasCode] = [index + 1, false];
    } else if (token === "/*") {
      tokens.lastIndex = endOfComment(sql, index);
      if (tokens.lastIndex < 0) return unclosed("comment", index);
    } else if (token.length === 1) return unclosed(`${token} quote`, index);
    else hasCode ||= !token.startsWith("--");
    scanned = tokens.lastIndex;
  }
}

/** Block comments nest in Spark SQL. */
function endOfComment(sql: string, start: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark; (mark = marks.exec(sql));) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return -1;
}
