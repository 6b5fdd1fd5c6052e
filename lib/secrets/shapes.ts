// Where secrets stand in a text. Each repetition below is bounded or ends at the next start, so
// that time stays linear.
import { namesASecret } from "./names.ts";

const raw = String.raw;

/** Some writers of JSON escape a slash. */
const URL_USER = raw`:(?://|\\/\\/)[^\s/:]{0,256}:`;
const SCHEME_WITH_PATHS = raw`(?:https?|wss?|ftps?|fss?|s3\w?|gs|wasbs?|oci|docker|ssh|git)`;
/** As in `https://host:8443/a@b` and `jdbc:x://host:1433;user=a@b`. */
const PORT = raw`(?<=${SCHEME_WITH_PATHS}${URL_USER})\d{1,5}[/?;,]|` +
  raw`\d{1,5}(?:[/,][^\s@?;]{0,512})?[?;:][\w.]{1,64}=[^=@]`;
const URL_END = raw`://|:\\/|["'][,}\]]`;
const AFTER_HOST = raw`[?&;,]\w{1,64}=|\.\w{1,64}(?::\d{1,5})?/`;

/** What follows a password in an address with no scheme. An image's digest looks like a port. */
const AT_HOST =
  raw`@(?:(?:tcp|unix)\(|(?!sha\d+:)(?:[\w.-]{1,256}|\[[\w:]{2,64}\])(?::\d{1,5}\b|/\w))`;
const PERCENT = "%(?:25){0,2}";
const BLANK = raw`(?:\s|\\{1,8}[nrt]){1,64}`;
/** JSON inside JSON has backslashes before its quotes. */
const QUOTE = raw`\\{0,15}["']`;
const GAP = raw`\s{0,64}`;
const TYPE = raw`(?:string|binary|int|bigint|long|array|struct)\b`;
const MECHANISM =
  raw`(?:none|basic|simple|plain|digest|bearer|token|password|kerberos|ldap|nosasl|custom|iam|oauth2?|oidc|jwt|sasl|m?tls|ssl|(?:en|dis)abled|required)\\*["']`;

/** Tokens whose issuers mark them. */
const TOKENS = [
  raw`A[KS]IA[A-Z\d]{16}\b|dapi[\da-f]{32}|(?:gh[pousr]|hf|npm|[rs]k_live)_[A-Za-z\d]{24,}`,
  raw`(?:github_pat_|glpat-|xox[abeprs]-|sk-(?:ant|proj)-|AIza|GOCSPX-|ya29\.|hv[bs]\.)[\w-]{20,}`,
  raw`(?:eyJ[\w-]{8,}|SG)\.[\w-]{16,}\.[\w-]{16,}`,
].join("|");

/**
 * Credentials that their place or form gives away. A pattern captures the text before the credential,
 * and the credential. It is tried only on texts that hold its mark, so most are never compiled.
 */
const SHAPES: readonly [mark: string, pattern: RegExp][] = [
  ["private key", /(-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----)((?:(?!-----)[^])+)/g],
  [
    "@",
    new RegExp(
      raw`(${URL_USER})(?!${PORT})` +
        raw`((?:(?!${URL_END})[^\s@])*(?:@(?:(?!${URL_END}|${AFTER_HOST})\S)*)?)(?=@[\w[$])`,
      "g",
    ),
  ],
  // In other schemes, a lone word before the host is a user or a container.
  ["@", /(\b(?:https?|wss?|rediss?|valkeys?|nats):\/\/)([^\s/:]+)(?=@[^\s/:@]*(?:[\s/]|:\d|$))/g],
  ["@", /(\bjdbc:oracle:\w{1,16}:[^\s/@:]{1,256}\/)([^\s@]{1,1024})(?=@)/g],
  ["@", /((?:^|[\s=])[\w.-]{1,256}:)(\S{1,1024})(?=@(?:tcp|unix)\()/g],
  [
    "@",
    new RegExp(
      raw`((?:^|[\s="',])(?!jdbc:|mailto:)[\w.-]{1,256}:)(?!//|\\/|\d{1,5},)` +
        raw`((?:(?!://|["'][,:])\S){1,256})(?=${AT_HOST})`,
      "g",
    ),
  ],
  [
    "%",
    new RegExp(
      raw`(${PERCENT}3A(?://|(?:${PERCENT}2F){2})(?:(?!${PERCENT}(?:2F|3A))[\w.%+-]){0,256}${PERCENT}3A)` +
        raw`(?!\d{1,5}(?:/|${PERCENT}(?:2F|3F|3B|2C)))((?:(?!${PERCENT}3A(?:/|${PERCENT}2F))[^\s&"']){1,1024})(?=${PERCENT}40)`,
      "gi",
    ),
  ],
  // A short `code` is a country's or a product's, unless an Azure function takes it.
  ["=", /([?&](?:key=|code=(?:(?=[\w%+/=-]{20})|(?<=\.azurewebsites\.net\S{1,512}))))([^\s&"']+)/g],
  // Docker's config.json, and netrc.
  [
    "auth",
    new RegExp(raw`(["']auth${QUOTE}${GAP}:${GAP}${QUOTE})(?!${MECHANISM})([^\s"'\\]+)`, "gi"),
  ],
  [
    "password",
    new RegExp(
      raw`((?:machine${BLANK}[\w.:-]{1,256}|default(?=${BLANK}login))${BLANK}` +
        raw`(?:(?:login|account|port)${BLANK}[^\s\\]{1,256}${BLANK}){0,3}password${BLANK})` +
        raw`("[^"\n]{0,256}"|(?:(?!\\+n|\\*"[,}\]])\S)+)`,
      "g",
    ),
  ],
  ["-u", /((?:^|\s)(?:-u|--user)[ =]["']?[^\s:]{1,256}:)(?!\d+(?:\s|$))([^\s"']+)/g],
  ["-p", /(\bmysql\w{0,8} [^\n;|]{0,256}?(?<= )-p|\bsshpass -p ?)([^\s;]+)/g],
  [
    "hook",
    /(hooks\.slack\.com\/\w{1,16}\/|discord\.com\/api\/webhooks\/|\.office\.com\/webhookb2\/)([\w/@-]+)/g,
  ],
  ["", new RegExp(raw`(^|[^\w-])(${TOKENS})`, "g")],
];

/** The patterns that could match in a text. */
export function shapesFor(text: string): RegExp[] {
  const lower = text.toLowerCase();
  return SHAPES.filter(([mark]) => lower.includes(mark)).map(([, pattern]) => pattern);
}

/** If a URL were cut at this comma, neither half would look like a credential. */
export const COMMA_IN_PASSWORD: RegExp =
  /:\/\/[^\s/:@,]{0,256}:(?!\d{1,5},)[^\s/@,]{0,256},[^\s/@]{0,256}@/;

const OPENING_QUOTE = new RegExp(`^${QUOTE}`);
/** After a colon alone, these make a host and port, an image, a package or a column's type. */
const NO_SECRET = raw`:(?::|//|${TYPE})|` +
  raw`(?<!pass|word|pwd|key):(?:\d{1,5}|latest|(?:[\w.-]{1,64}:)?v?\d{1,4}\.\d[\w.-]{0,64})(?![\w+=])`;

/** What may stand between a name and its value. */
const LINK = new RegExp(
  `(?:${
    [
      raw`(?:${QUOTE}|</name>)?,?${GAP}(?:<value>|(?<=[\s,])(?:${QUOTE})?value(?:${QUOTE})?[:=] ?)`,
      raw`(?:${QUOTE})?\s{0,4}=>?\s{0,4}|${QUOTE}\s{0,4}:${GAP}|: {1,4}`,
      raw`(?<![/:@][\w.-]{1,256})(?!${NO_SECRET}):(?!\s)`,
      raw`(?<=(?<![\w.-])(?:--[\w.-]{1,256}|-\w{0,16}pass(?:word)?))(?:, ?|[ \t]{1,64})(?![-\s])|%3D|%22%3A`,
      raw`(?<=["']-[\w.-]{1,256})${QUOTE},${GAP}(?=${QUOTE}(?!--))`,
      raw`(?=${QUOTE},)(?<=(?:\[|[\])],)${GAP}[[(]${GAP}${QUOTE}[\w.-]{1,256})${QUOTE},${GAP}` +
      raw`(?=${QUOTE}(?!${TYPE})(?:(?!["'],).){1,4096}?["']${GAP}[\])])`,
      raw`(?<=<[\w.:-]{1,256})(?: [^<>]{0,256})?>(?=[^<]{0,4096}<[/!])${GAP}`,
      raw`(?<=\bBearer) |(?:(?<=password) |(?<=\bidentified) by )(?=${QUOTE})`,
    ].join("|")
  })(?:(?:Basic|Bearer|Token|ApiKey|Key|Digest|Negotiate|NTLM|OAuth|SSWS|Splunk|AWS) )?`,
  "iy",
);

const XML_TEXT = /<!\[CDATA\[[^]*?(?:\]\]>|$)|[^<]*/y;
const JAVA_PROPERTY = /(?:"[^"]*"(?!\w)|'[^']*'(?!\w)|\S)*/y;
/** An unquoted value ends at a space, a closing quote, or the next parameter or command. */
const BARE_VALUE = new RegExp(
  raw`(?<=;(?:Password|Pwd|PWD)=)[^{;\n"][^;\n"]{0,256}(?=;[\w ]{1,64}=|;?$)|` +
    raw`\{\{[^{}]{0,256}\}\}|\{(?:[^}]|\}\}(?=[^,}\]])){0,4096}\}|` +
    raw`(?:(?![&;,][\w.-]{1,64}=|,[\w.-]{1,64}:|,${QUOTE}|[&;](?:\s|$)|${QUOTE}(?:[\s;,)}\]]|$))\S)*`,
  "y",
);

interface Assignment {
  name: string;
  /** Where the value stands, with its quotes. */
  start: number;
  end: number;
}

/** Finds the values that stand under the name of a secret. */
export function* findAssignments(text: string): Generator<Assignment> {
  const words = /[\w.-]+/g;
  for (let word; (word = words.exec(text));) {
    if (word[0].length > 256) continue;
    const name = word[0].replace(/^-D/, "").replace(/^identified$/i, "password");
    const start = namesASecret(name) ? endOf(LINK, text, words.lastIndex) : 0;
    if (start === 0) continue;
    const link = text.slice(words.lastIndex, start);
    const quote = OPENING_QUOTE.exec(text.slice(start, start + 16))?.[0];
    const before = text[word.index - 1];
    let end: number;
    if (/(?<!=)>\s*$/.test(link)) end = endOf(XML_TEXT, text, start);
    else if (quote) end = endOfQuoted(text, start + quote.length, quote);
    else if (!word[0].startsWith("-D")) end = endOf(BARE_VALUE, text, start);
    else if (before === '"' || before === "'") end = endOfQuoted(text, start, before, 0);
    else end = endOf(JAVA_PROPERTY, text, start);
    yield { name, start, end };
    words.lastIndex = end;
  }
}

/** Where a sticky pattern's match ends, or 0 if it has none. */
function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  pattern.test(text);
  return pattern.lastIndex;
}

function endOfQuoted(text: string, start: number, quote: string, kept = quote.length): number {
  const marks = /\\+["']?|''|["']/g;
  marks.lastIndex = start;
  for (let mark; (mark = marks.exec(text));) {
    // Each level of nesting doubles the backslashes that an escaped backslash takes.
    const closes = mark[0] !== "''" && mark[0].endsWith(quote) &&
      mark[0].length % (2 * quote.length) === quote.length;
    if (closes) return marks.lastIndex - quote.length + kept;
  }
  return text.length;
}

export function unquote(value: string): string {
  const quote = OPENING_QUOTE.exec(value)?.[0];
  return quote
    ? value.slice(quote.length, value.endsWith(quote) ? -quote.length : undefined)
    : value;
}
