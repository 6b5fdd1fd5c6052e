// A param's name or value can show that it is a credential, even if the setting that it fills looks
// harmless. So such a param is followed to every setting that uses it, however ordinary its value is.
import { isEmpty, mapValues, type Path } from "../support/data.ts";
import { fitsInSecret } from "./conf.ts";
import { credentialsInJob } from "./data.ts";
import { KnownSecrets, MIN_LENGTH } from "./known.ts";
import { mayBeData, namesOnlyACredential } from "./names.ts";
import { credentialsIn, hideEmbeddedSecrets, isCredential, MASK, namesCredential } from "./text.ts";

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

/** In these settings, a param such as `db_secret` only says which Secret or file to read. */
const NAMES_A_SOURCE =
  /^(?:\w+_from_secrets|files|sql_file|\w+_pod_template(?:\.\d+)?$)|secret(?:Key)?Ref|secretName|\bsecrets?\.|[pP]ullSecrets/;
const DATE = /^\d{4}-\d\d-\d\d$/;
/** Params are noted to tell runs apart. A longer value is probably data, and is left out. */
const LONGEST_SHOWN = 200;

export function findSecretParams({ params, paramUses, settings }: JobWithParams): SecretParam[] {
  if (isEmpty(params)) return [];
  const conf = Object.entries(settings.spark_conf ?? {}).map(([key, value]) => ({ key, value }));
  const inSettings = new Set(credentialsInJob(settings, conf));
  return Object.entries(params).flatMap(([name, { type, value }]) => {
    const uses = paramUses.filter(({ param }) => param === name);
    const isCandidate = type !== "timestamp" && !DATE.test(value) &&
      !uses.some(({ path }) => namesASource(path));
    const isNamed = isCandidate && namesOnlyACredential(name) && namesCredential(name, value) &&
      !mayBeData(name, value);
    const isLikely = isCandidate && type === "string" &&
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

/** A job's params, masked where one is a credential, holds one or is a part of one. */
export function redactParams(
  job: JobWithParams,
  run: { credentials: ReadonlySet<string> },
): Record<string, string> {
  const secretParams = findSecretParams(job);
  const known = new KnownSecrets(run.credentials);
  return mapValues(job.params, ({ type, value }, name) => {
    if (secretParams.some((it) => it.name === name && it.secrets.includes(value))) return MASK;
    if (type !== "string") return value;
    const texts = job.paramUses.filter(({ param }) => param === name).map(({ text }) => text);
    const isPart = value.length >= MIN_LENGTH &&
      [...run.credentials].some((secret) =>
        secret.includes(value) && texts.some((text) => text.includes(secret))
      );
    return isPart ? MASK : known.hide(hideEmbeddedSecrets(value));
  });
}

/** The params to note on a run's objects, which leaves out those that hold a credential. */
export function shownParams(
  job: JobWithParams,
  run: { credentials: ReadonlySet<string> },
): Record<string, string> {
  const shown = Object.entries(redactParams(job, run)).filter(([name, value]) =>
    value === job.params[name].value && value.length <= LONGEST_SHOWN && !isCredential(name, value)
  );
  return Object.fromEntries(shown);
}

function namesASource(path: Path): boolean {
  const isOwnConf = path[0] === "spark_conf" && fitsInSecret(String(path[1]));
  return !isOwnConf && NAMES_A_SOURCE.test(path.join("."));
}
