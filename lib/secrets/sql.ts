import { isCode, SETTING_KEY, type SqlToken } from "../spark/sql.ts";
import { credentialsIn, hideEmbeddedSecrets } from "./text.ts";
import { namesASecret } from "./names.ts";

/** After these, parentheses hold pairs of a name and a value. */
const PAIRS = /^(?:OPTIONS|(?:TBL|DB|SERDE)?PROPERTIES|WITH|MAP|NAMED_STRUCT)$/i;
/** Elsewhere a name is a column's, and columns such as `token` hold plain data. */
const SECRET_COLUMN = /(?:passw(?:or)?d|secret|(?:api|access|secret|private)_?key|_token)`?$/i;

/** Functions that build a text from their arguments. */
const BUILDS_TEXT = /^(?:concat|concat_ws|cast|string|trim|upper|lower|reverse|unbase64|unhex)$/i;
const BEFORE_A_STATEMENT = /^(?:|;|BEGIN|ATOMIC|THEN|ELSE|DO|LOOP|REPEAT)$/i;

interface Call {
  name: string;
  commas: number;
  /** The credential that its result is, as in `password concat('a', 'b')`. */
  gives?: string;
}

export interface SqlValue {
  token: SqlToken;
  /** The option, variable or column that it is given to, or the empty string. */
  name: string;
  value: string;
  /** A later statement can read it as `${name}`. */
  isSetting?: true;
}

/** The string literals and the SET value of a statement. */
export function valuesIn(statement: readonly SqlToken[]): SqlValue[] {
  const code = statement.filter(isCode);
  const values: SqlValue[] = [];
  const calls: Call[] = [];
  let variable = "";
  code.forEach((token, at) => {
    const { kind, text } = token;
    const call = calls.at(-1);
    if (text === "(") {
      const name = code[at - 1]?.text ?? "";
      const names = PAIRS.test(call?.name ?? "")
        ? [nameOf(code, at - 1, call), nameOf(code, at, call)]
        : BUILDS_TEXT.test(name)
        ? [nameOf(code, at - 1, call), call ? "" : variable]
        : [];
      calls.push({ name, commas: 0, gives: call?.gives ?? names.find(namesASecret) });
    } else if (text === ")") calls.pop();
    else if (text === "," && call) call.commas++;
    else if (text === ";") variable = "";
    else if (/^(?:DECLARE|REPLACE|VAR|VARIABLE)$/i.test(text)) variable = code[at + 1]?.text ?? "";
    else if (startsSet(code, at)) variable = code[at + 1]?.text ?? "";
    else if (text.startsWith("`")) values.push({ token, name: "", value: text.slice(1, -1) });
    else if (kind === "setting") values.push(...settingIn(token));
    else if (kind === "string" || (/^\d+$/.test(text) && PAIRS.test(call?.name ?? ""))) {
      const isCipherKey = /^(?:try_)?aes_(?:en|de)crypt$/i.test(call?.name ?? "") &&
        call!.commas === 1;
      const name = isCipherKey
        ? "secret"
        : (/\w/.test(text) && call?.gives) || nameFromPart(code, at, values.at(-1)) ||
          nameOf(code, at, call) || (call ? "" : variable);
      values.push({ token, name, value: text.replace(/^(?:r?['"]|\$\$)|(?:['"]|\$\$)$/gi, "") });
    }
  });
  // ADD JAR and its like take a URL without quotes.
  if (/^(?:ADD|LIST|REFRESH)$/i.test(code[0].text)) {
    values.push({ token: code[0], name: "", value: statement.map(({ text }) => text).join("") });
  }
  return values.concat(looseSettings(statement, code));
}

function startsSet(code: SqlToken[], at: number): boolean {
  return /^SET$/i.test(code[at].text) && BEFORE_A_STATEMENT.test(code[at - 1]?.text ?? "");
}

function settingIn(token: SqlToken): SqlValue[] {
  SETTING_KEY.lastIndex = 0;
  const [lead, name] = SETTING_KEY.exec(token.text) ?? [];
  if (!lead) return [];
  const value = token.text.slice(lead.length).replace(/^(['"`])([^]*)\1$/, "$2");
  return [{ token, name: name.replaceAll("`", ""), value, isSetting: true }];
}

/** Each `SET key=value` that is not one token, as in a block or with a comment before its `=`. */
function looseSettings(statement: readonly SqlToken[], code: SqlToken[]): SqlValue[] {
  const starts = new Set(code.filter((_, at) => startsSet(code, at)));
  const found: SqlToken[] = [];
  let open: SqlToken | undefined;
  for (const token of statement) {
    if (token.text === ";") open = undefined;
    else if (open) open.text += token.kind === "comment" ? " " : token.text;
    else if (starts.has(token)) found.push(open = { ...token, text: "SET " });
  }
  // A block also counts and computes in its variables, as in `SET tokens = 0`.
  return found.flatMap((token) => settingIn({ ...token, text: token.text.trimEnd() }))
    .filter(({ name, value }) =>
      starts.has(code[0]) || name.includes(".") || !/^(?:-?\d{1,5}|null)$|[\s(]/i.test(value)
    );
}

/** The name of a literal that continues the one before, as in `'password=' || 'x'`. */
function nameFromPart(code: SqlToken[], at: number, last: SqlValue | undefined): string {
  const gap = code.slice(Math.max(0, at - 3), at);
  const index = last ? gap.indexOf(last.token) : -1;
  if (!last || index < 0) return "";
  const between = gap.slice(index + 1).map(({ text }) => text).join("");
  const isJoined = between === "" || between === "||";
  if (isJoined && namesASecret(last.name)) return last.name;
  return isJoined || between === "," ? /([\w.-]+)=$/.exec(last.value.slice(-64))?.[1] ?? "" : "";
}

function nameOf(code: SqlToken[], at: number, call?: Call): string {
  const text = (index: number): string => code[index]?.text ?? "";
  if (/^IDENTIFIED BY$/i.test(`${text(at - 2)} ${text(at - 1)}`)) return "password";
  if (/^AS$/i.test(text(at + 1)) && SECRET_COLUMN.test(text(at + 2))) return text(at + 2);
  const isArgument = text(at - 2) + text(at - 1) === "=>";
  const isMap = /^(?:MAP|NAMED_STRUCT)$/i.test(call?.name ?? "");
  const linked = text(at - 1) === "=" || (isMap && call!.commas % 2 === 1);
  let start = at - (isArgument ? 3 : linked ? 2 : 1);
  let name = text(start);
  for (; text(start - 1) === "."; start -= 2) name = `${text(start - 2)}.${name}`;
  const counts = isArgument || PAIRS.test(call?.name ?? "") || SECRET_COLUMN.test(name);
  return counts ? name.replace(/['"`]/g, "") : "";
}

export const VARIABLE: RegExp = /\$\{([^\s{}]+)\}/g;

/** The conf key that `${name}` or `SET name` means. */
export function confKeyOf(name: string): string {
  return name.replace(/^(?:spark|sparkconf|hivevar|hiveconf):/, "");
}

interface SqlCredentials {
  secrets: Set<string>;
  /** The variables that stand where a credential does. */
  variables: Set<string>;
  /** The tokens that hold either. */
  tokens: Set<SqlToken>;
}

export function findCredentials(values: readonly SqlValue[]): SqlCredentials {
  const found: SqlCredentials = { secrets: new Set(), variables: new Set(), tokens: new Set() };
  // A variable is passed off as text, to learn whether its value will be a credential.
  const asText = (text: string): string =>
    text.replace(VARIABLE, (_, name) => `\0${name.replace(":", "%3A")}\0`);
  const take = (token: SqlToken, secret: string): void => {
    found.tokens.add(token);
    secret.split("\0").forEach((part, index) => {
      if (index % 2 === 1) found.variables.add(confKeyOf(part.replace("%3A", ":")));
      else if (/\w/.test(part) || part === secret) found.secrets.add(part);
    });
  };
  for (const { token, name, value } of values) {
    const unescaped = value.replace(/\\(['"\\])|(['"])\2/g, "$1$2");
    for (const form of new Set([value, unescaped])) {
      for (const secret of credentialsIn(name, asText(form))) if (secret) take(token, secret);
    }
  }
  const settings = Map.groupBy(values.filter((value) => value.isSetting), (v) => confKeyOf(v.name));
  for (const variable of found.variables) {
    for (const { token, value } of settings.get(variable) ?? []) {
      if (value) take(token, asText(value));
    }
  }
  return found;
}

/** Whether a comment may hold a credential, as an option that is commented out does. */
export function mayHoldCredential({ kind, text }: SqlToken): boolean {
  return kind === "comment" &&
    (hideEmbeddedSecrets(text) !== text || text.split(/[^\w.-]+/).some(namesASecret));
}
