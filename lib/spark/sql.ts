export interface SqlToken {
  /** A `setting` is a whole `SET key=value`, whose value Spark takes as it stands. */
  kind: "space" | "comment" | "string" | "code" | "setting" | "unclosed";
  text: string;
  line: number;
}

interface SqlScript {
  statements: SqlToken[][];
  /** A quote, comment or block that never closes. */
  unclosed?: { what: string; line: number };
}

// A raw string has no escapes, and a hint is code.
const TOKEN =
  /(\s+)|(--(?:\\\n|[^\r\n])*|\/\*(?!\+))|([rR](?:'[^']*'|"[^"]*")|(?:'[^'\\]*(?:\\[^][^'\\]*)*')+|(?:"[^"\\]*(?:\\[^][^"\\]*)*")+|\$\$[^]*?\$\$)|`[^`]*`|[\w\xa1-\u1fff\u3001-\uffff]+|\$\{[^\s{}]+\}|(['"`])|[^]/y;

export const SETTING_KEY: RegExp = /SET\s+(`[^`]*`|[\w.:${}-]+)\s*=\s*/iy;
/** A value is free text, in which `it's`, `logs/*` and `--wide` open nothing. */
const SETTING_VALUE = new RegExp(
  `(?:${
    [
      /(?<==\s{0,64})(?:'[^'\n]*'|"[^"\n]*")(?=\s*(?:;|$))/,
      /(?<=[\s=(,|])(?:(?:`[^`]*`)+|(?:'(?:[^'\\\n]|\\.)*')+|"(?:[^"\\\n]|\\.)*")(?=[\s;),|]|--|$)/,
      /(?<=\s)(?:-- [^\n]*|\/\* [^\n]{0,1024}?\*\/)/,
      /(?=--|\/\*)(?<=\n[ \t]{0,64})(?:--[^\n]*|\/\*[^]{0,1024}?\*\/)/,
      /[^;]/,
    ].map(({ source }) => source).join("|")
  })*`,
  "y",
);

function readToken(sql: string, at: number, line: number, startsStatement: boolean): SqlToken {
  SETTING_KEY.lastIndex = TOKEN.lastIndex = at;
  if (startsStatement && SETTING_KEY.test(sql)) {
    SETTING_VALUE.lastIndex = SETTING_KEY.lastIndex;
    SETTING_VALUE.test(sql);
    return { kind: "setting", text: sql.slice(at, SETTING_VALUE.lastIndex).trimEnd(), line };
  }
  const [text, space, comment, string, quote] = TOKEN.exec(sql)!;
  if (quote) return { kind: "unclosed", text: `${quote} quote`, line };
  if (comment === "/*") {
    const end = endOfComment(sql, at);
    if (end < 0) return { kind: "unclosed", text: "comment", line };
    return { kind: "comment", text: sql.slice(at, end), line };
  }
  return { kind: space ? "space" : comment ? "comment" : string ? "string" : "code", text, line };
}

/** Block comments nest in Spark SQL. */
function endOfComment(sql: string, start: number): number {
  const marks = /\/\*(?!\+)|\*\//g;
  marks.lastIndex = start;
  for (let depth = 0, mark; (mark = marks.exec(sql));) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return -1;
}

export function isCode({ kind }: SqlToken): boolean {
  return kind !== "space" && kind !== "comment";
}

/** Splits Spark SQL into statements, and leaves out what holds only comments. */
export function splitSql(sql: string): SqlScript {
  const statements: SqlToken[][] = [];
  let [tokens, words, blocks]: [SqlToken[], string[], number] = [[], [], 0];
  for (let at = 0, line = 1; at <= sql.length;) {
    const token: SqlToken = at < sql.length
      ? readToken(sql, at, line, blocks === 0 && words.length === 0)
      : { kind: "code", text: ";", line };
    if (token.kind === "unclosed") return { statements, unclosed: { what: token.text, line } };
    at += token.text.length;
    line += token.text.split("\n").length - 1;
    if (token.text === ";") [blocks, words] = [blocksAfter(words, blocks), []];
    else if (isCode(token)) words.push(token.text.toUpperCase());
    if (token.text !== ";" || blocks > 0) tokens.push(token);
    else if (tokens.some(isCode)) statements.push(tokens.splice(0));
    else tokens = [];
  }
  const begin = tokens.find(isCode);
  return begin ? { statements, unclosed: { what: "BEGIN", line: begin.line } } : { statements };
}

/**
 * How many BEGIN blocks are open after the words between two semicolons. BEGIN and END are also
 * valid names, so they count only where a statement starts.
 */
function blocksAfter(words: readonly string[], open: number): number {
  for (let at = 0; at < words.length; at++) {
    const [word, next = ""] = [words[at], words[at + 1]];
    if (next === ":") at++;
    else if (word === "BEGIN" && (open > 0 || !/^(?:TRANSACTION|)$/.test(next))) open++;
    else if (open === 0) break;
    else if (word === "END") return /^(?:IF|CASE|WHILE|LOOP|FOR)$/.test(next) ? open : open - 1;
    else if (/^(?:IF|ELSEIF|CASE|WHEN|WHILE|FOR)$/.test(word)) at = endOfCondition(words, at);
    else if (word === "DECLARE" && words[at + 2] === "HANDLER") at = endOfHandled(words, at + 4);
    else if (!/^(?:NOT|ATOMIC|ELSE|LOOP|REPEAT)$/.test(word)) break;
  }
  return open;
}

const BEFORE_A_NAME =
  /^(?:IF|ELSEIF|WHILE|CASE|WHEN|THEN|ELSE|AND|OR|NOT|BETWEEN|SELECT|FROM|WHERE|BY|AS|[-+*/%=<>!&|^~,.:([])$/;

/** Finds the THEN or DO that ends a condition, past any CASE expression inside it. */
function endOfCondition(words: readonly string[], at: number): number {
  for (let depth = 0; ++at < words.length;) {
    const [before, word] = [words[at - 1], words[at]];
    if (word === "(" || (word === "CASE" && before !== ".")) depth++;
    else if (word === ")") depth--;
    else if (BEFORE_A_NAME.test(before) && before + word !== "*DO") continue;
    else if (word === "END" && depth > 0) depth--;
    else if (depth === 0 && (word === "THEN" || word === "DO")) break;
  }
  return at;
}

/** Finds the last word of a handler's list of conditions. */
function endOfHandled(words: readonly string[], at: number): number {
  while (/^(?:NOT|SQLSTATE|VALUE|[,.])$/.test(words[at]) || /^[,.]$/.test(words[at + 1])) at++;
  return at;
}

interface Marker {
  name: string;
  /** The name's token, or a `SET` whose whole value is the marker. */
  token: SqlToken;
  /** A colon also stands in a struct's type, a path into JSON and a label. */
  certain: boolean;
}

const BEFORE_A_VALUE = /^(?:[-+*/%=<>|(,]|SELECT|WHERE|AND|OR|BETWEEN|WHEN|THEN|ELSE)$/i;

/** Everything in a statement that may be a named marker, such as `:date`. */
export function markersIn(statement: readonly SqlToken[]): Marker[] {
  const code = statement.filter(isCode);
  // These take the rest of the statement as it stands.
  if (/^(?:ADD|LIST|REFRESH|RESET)$/i.test(code[0].text)) return [];
  return code.flatMap((token, at): Marker[] => {
    const text = (back: number): string => code[at - back]?.text ?? "";
    const name = token.kind === "setting"
      ? /^[^=]*=\s*:(\w+)$/.exec(token.text)?.[1]
      : text(1) === ":" && text(2) !== ":" && /^`?([a-z_]\w*)`?$/i.exec(token.text)?.[1];
    // A field may have a keyword's name, as in `t.when:a` and `struct<when: date>`.
    const isField = /^\w/.test(text(2)) && /^(?:[.,<(]|SELECT)$/i.test(text(3)) &&
      !/^SELECT$/i.test(text(2));
    return name ? [{ name, token, certain: BEFORE_A_VALUE.test(text(2)) && !isField }] : [];
  });
}

const QUERY = /^(?:SELECT|WITH|VALUES|TABLE|FROM|MAP|REDUCE|\(|SHOW|DESC|DESCRIBE|EXPLAIN|LIST)$/;
const MAY_RUN_A_QUERY = /^(?:BEGIN|EXECUTE|CALL|\$\{.*)$/;
/** A statement that starts with WITH or FROM writes only if it has one of these. */
const MAY_WRITE = /^(?:INSERT|MERGE|DELETE|UPDATE|\$\{.*)$/;
const WRITES = /^(?:WITH|FROM) .* (?:INSERT INTO|INSERT OVERWRITE|MERGE INTO) /;

/**
 * The index from which Spark is asked what each statement is, because no earlier one can be the last
 * query. It is undefined if no statement can be a query.
 */
export function firstThatMayBeLastQuery(statements: readonly SqlToken[][]): number | undefined {
  const all = statements.map((statement) =>
    statement.filter((it) => it.kind === "code").map(({ text }) => text.toUpperCase())
  );
  const sure = all.findLastIndex((words) =>
    QUERY.test(words[0]) &&
    !(/^(?:WITH|FROM)$/.test(words[0]) && words.some((word) => MAY_WRITE.test(word)))
  );
  const hasQuery = all.some((words) =>
    MAY_RUN_A_QUERY.test(words[0]) || (QUERY.test(words[0]) && !WRITES.test(words.join(" ")))
  );
  return hasQuery ? Math.max(sure, 0) : undefined;
}
