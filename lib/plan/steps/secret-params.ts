// A param's name or value can show that it is a credential where the setting that it fills does not.
// So such a param is followed to each place that it was put, however short or ordinary its value.
import type { Job } from "../../job/job.ts";
import { isReadByKubelet, type ParamUse } from "../../job/params.ts";
import { isEmpty, type Path } from "../../support/data.ts";
import { credentialsInData, KnownSecrets } from "../../support/known-secrets.ts";
import { credentialsIn, namesCredential } from "../../support/secrets.ts";
import { namesOnlyACredential } from "../../support/sensitive-names.ts";
import type { BuildContext } from "./context.ts";
import { confCredentials, fitsInSecret, isConfCredential } from "./credentials.ts";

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

export function findSecretParams({ params, paramUses, settings }: Job): SecretParam[] {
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

/** Whether the value at this place can come from the run's Secret. */
function isDeliverable({ path, text }: ParamUse): boolean {
  if (path[0] !== "spark_conf") return isReadByKubelet(path, true);
  return fitsInSecret(String(path[1])) || isConfCredential(String(path[1]), text);
}

/** Makes the credentials in params known, and refuses one that no Secret can keep out of sight. */
export function checkSecretParams(context: BuildContext): void {
  const { job, secretParams, credentials, problems } = context;
  for (const { name, secrets, isNamed, uses } of secretParams) {
    if (uses.length === 0) continue;
    for (const secret of secrets) credentials.add(secret);
    const { value } = job.params[name];
    // A diagnosis hides what the Secret holds, and a log may have the value without its surroundings.
    if (isNamed && uses.some(({ text }) => text !== value)) {
      context.secretData.set(`param-${name}`, value);
    }
    const isEmbedded = credentialsIn("", value).length > 0;
    if (!isNamed && !isEmbedded) continue;
    for (const { path } of uses.filter((use) => !isDeliverable(use))) {
      problems.error(
        path,
        `would show the credential in the param ${name} to all who may list pods; use it in ` +
          "arguments, in conf of your own, or in a container's variables or command" +
          (isEmbedded ? "" : ". If it is no credential, give the param another name"),
      );
    }
  }
}

/** The credentials that params have put into the setting at a path, if a Secret can deliver it. */
export function paramSecretsAt({ secretParams }: BuildContext, ...path: Path): string[] {
  const isHere = (use: ParamUse): boolean =>
    path.every((step, index) => step === use.path[index]) && isDeliverable(use);
  return secretParams.filter(({ uses }) => uses.some(isHere)).flatMap(({ secrets }) => secrets);
}
