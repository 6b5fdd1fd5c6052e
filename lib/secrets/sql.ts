// Finds the credentials in SQL and in the values of its markers.
import { isCode, markersIn, SETTING_KEY, type SqlToken } from "../spark/sql.ts";
import type { KnownSecrets } from "./known.ts";
import { credentialsIn, hideEmbeddedSecrets } from "./text.ts";
import { namesASecret, SECRET_COLUMN } from "./names.ts";

/** After these words, parentheses hold pairs of a name and a value. */
const PAIRS = /^(?:OPTIONS|(?:TBL|DB|SERDE)?PROPERTIES|WITH|MAP|NAMED_STRUCT)$/i;

/** Functions that build a text from their arguments. */
const BUILDS_TEXT = /^(?:concat|concat_ws|cast|string|trim|upper|lower|reverse|unbase64|unhex)$/i;
const BEFORE_A_STATEMENT = /^(?:|;|BEGIN|ATOMIC|THEN|ELSE|DO|LOOP|REPEAT)$/i;

interface Call {
  name: string;
  commas: number;
  /** The name of the credential that the call computes, as in `password concat('a', 'b')`. */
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
      const isCipherKey = call?.commas === 1 && /^(?:try_)?aes_(?:en|de)crypt$/i.test(call.name);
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
  const isMapValue = call && call.commas % 2 === 1 && /^(?:MAP|NAMED_STRUCT)$/i.test(call.name);
  const linked = text(at - 1) === "=" || isMapValue;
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
  /** The tokens that hold a credential or such a variable. */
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

/**
 * The credentials in the values of markers, by param. A credential is recognized by the param's name,
 * by its value, by the place of its marker, or because it is known from another setting.
 */
export function credentialsInMarkers(
  params: Readonly<Record<string, { value: string }>>,
  statements: SqlToken[][],
  known: KnownSecrets,
): Map<string, string[]> {
  const found = new Map<string, string[]>();
  const places = Map.groupBy(statements.flatMap(namesOfMarkers), ({ param }) => param);
  for (const [param, { value }] of Object.entries(params)) {
    const names = new Set([param, ...places.get(param)?.map(({ name }) => name) ?? []]);
    const secrets = [...names].flatMap((name) => credentialsIn(name, value)).filter(Boolean);
    known.hide(value, (secret) => (secrets.push(secret), secret));
    if (secrets.length > 0) found.set(param, secrets);
  }
  return found;
}

/** The option or column that each marker is given to, as it would be for a string in its place. */
function namesOfMarkers(statement: SqlToken[]): { param: string; name: string }[] {
  const markers = new Map(markersIn(statement).map(({ token, name }) => [token, name]));
  const code = statement.filter(isCode);
  const bound = code.flatMap((token, at): SqlToken[] => {
    if (markers.has(code[at + 1]) && token.text === ":") return [];
    const param = markers.get(token);
    if (!param) return [token];
    const literal: SqlToken = { ...token, kind: "string", text: "''" };
    markers.set(literal, param);
    return [literal];
  });
  return valuesIn(bound).flatMap(({ token, name }) => {
    const param = markers.get(token);
    return param ? { param, name } : [];
  });
}
