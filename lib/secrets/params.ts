// A param's name or value can show that it is a credential where the setting that it fills does not.
// So such a param is followed to each place that it was put, however short or ordinary its value.
import { isEmpty, type Path } from "../support/data.ts";
import { confCredentials, fitsInSecret } from "./conf.ts";
import { credentialsInData, KnownSecrets } from "./known.ts";
import { namesOnlyACredential } from "./names.ts";
import { credentialsIn, namesCredential } from "./text.ts";

/** A place where a param was filled in, and the text that resulted. */
export interface ParamUse {
  param: string;
  path: Path;
  text: string;
}

interface JobWithParams {
  params: Readonly<Record<string, { type: string; value: string }>>;
  paramUses: readonly ParamUse[];
  settings: { spark_conf?: Record<string, string> };
}

/** A param that is a credential, or holds one. */
export interface SecretParam {
  name: string;
  /** Its whole value, or the passwords inside it. */
  secrets: string[];
  /** Whether its name leaves no doubt, as `db_password` does and `secret_scope` does not. */
  isNamed: boolean;
  uses: ParamUse[];
}

/** Where a param such as `db_secret` says which Secret or file to read. */
const NAMES_A_SOURCE =
  /^(?:\w+_from_secrets|files|sql_file|\w+_pod_template(?:\.\d+)?$)|secret(?:Key)?Ref|secretName|\bsecrets?\.|[pP]ullSecrets/;
const DATE = /^\d{4}-\d\d-\d\d$/;

const EVERYDAY_NAME = /^(?:token|pass|signature|cookie)$|(?<!(?:client|api|app)_?)secret$/i;
const EVERYDAY_VALUE = /^(?:[a-z]+(?:[-_/.][a-z]+)*|[A-Z]{1,8}|\d{1,4})$/;

/** Whether it reads like `token=BTC`, `pass=2` or `db_secret=prod-db`, which say what to work on. */
export function mayBeData(name: string, value: string): boolean {
  return EVERYDAY_NAME.test(name) && EVERYDAY_VALUE.test(value);
}

export function findSecretParams({ params, paramUses, settings }: JobWithParams): SecretParam[] {
  if (isEmpty(params)) return [];
  const inConf = Object.entries(settings.spark_conf ?? {})
    .flatMap(([key, value]) => confCredentials(key, value));
  const inSettings = new Set(credentialsInData(settings, "", inConf));
  return Object.entries(params).flatMap(([name, { type, value }]) => {
    const uses = paramUses.filter(({ param }) => param === name);
    const mayBe = !DATE.test(value) && !uses.some(({ path }) => namesASource(path));
    const isNamed = mayBe && namesOnlyACredential(name) && namesCredential(name, value) &&
      !mayBeData(name, value);
    const isLikely = mayBe && type === "string" &&
      (credentialsIn(name, value).includes(value) || inSettings.has(value));
    const secrets = [...isNamed || isLikely ? [value] : [], ...credentialsIn("", value)];
    return secrets.length > 0 ? [{ name, secrets, isNamed, uses }] : [];
  });
}

/** Makes a function that masks the credentials that params have put into a job. */
export function hiderOf(params: readonly SecretParam[]): (text: string) => string {
  const used = params.filter(({ uses }) => uses.length > 0);
  const known = new KnownSecrets(used.flatMap(({ secrets }) => secrets));
  return (text) => known.hide(text);
}

function namesASource(path: Path): boolean {
  const isOwnConf = path[0] === "spark_conf" && fitsInSecret(String(path[1]));
  return !isOwnConf && NAMES_A_SOURCE.test(path.join("."));
}
