import { isReadByKubelet } from "../../../job/params.ts";
import type { ParamUse } from "../../../secrets/params.ts";
import { fitsInSecret, isConfCredential } from "../../../secrets/conf.ts";
import { credentialsIn } from "../../../secrets/text.ts";
import type { Path } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";

/** Whether the value at this place can come from the run's Secret. */
function isDeliverable({ path, text }: ParamUse): boolean {
  if (path[0] !== "spark_conf") return isReadByKubelet(path, true);
  return fitsInSecret(String(path[1])) || isConfCredential(String(path[1]), text);
}

/** Notes the credentials in params, and refuses a use that no Secret can keep out of sight. */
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
        `would show the credential in the param ${name} to anyone who may list pods; use it in ` +
          "arguments, in conf of your own, or in a container's variables or command" +
          (isEmbedded ? "" : ". If it is not a credential, give the param another name"),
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
