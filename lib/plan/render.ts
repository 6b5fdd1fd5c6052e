import type { Job } from "../job/job.ts";
import { declaredId } from "../job/run-identity.ts";
import type { RunResource } from "../pod/types.ts";
import type { Path } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { credentialsInData } from "../secrets/known.ts";
import { Problems } from "../support/problems.ts";
import { credentialsIn } from "../secrets/text.ts";
import { buildRun, type RunPlan } from "./build.ts";
import { isMetadataCredential } from "../secrets/conf.ts";
import { versionOf } from "./version.ts";

const WAY_OUT = "keep it in a Secret of your own, and use spark_conf_from_secrets or " +
  "driver_env_vars_from_secrets";

/** The job's objects in the order in which to apply them, named by their content. */
export async function renderJob(job: Job, preview: RunPlan): Promise<RunResource[]> {
  refuseCredentials(job, preview);
  const { root, dependents } = buildRun(job, declaredId(job.name, await versionOf(preview)));
  return structuredClone([...dependents, root]);
}

/** Manifests end up in git, so they must hold no credential. */
function refuseCredentials(job: Job, { credentialKeys, dependents }: RunPlan): void {
  const { settings, shipment } = job;
  const problems = new Problems(job.place);
  const refuse = (path: Path, what = "holds a credential"): void =>
    problems.error(path, `${what}, which manifests must not show; ${WAY_OUT}`);
  for (const key of credentialKeys) {
    refuse(Object.hasOwn(settings.spark_conf ?? {}, key) ? ["spark_conf", key] : [key]);
  }
  for (const [key, value] of Object.entries(settings.spark_conf ?? {})) {
    const [, name] = /\.(?:label|annotation)\.(.*)/.exec(key) ?? [];
    if (name && isMetadataCredential(name, value)) refuse(["spark_conf", key]);
  }
  for (const [name, value] of Object.entries(settings)) {
    const labels = name.endsWith("_labels") ? Object.entries(value as Record<string, string>) : [];
    const inLabel = labels.some((label) => isMetadataCredential(...label));
    if (inLabel || credentialsInData({ [name]: value }).length > 0) refuse([name]);
  }
  for (const { name, bytes } of shipment.files) {
    if (holdsCredential(name, bytes)) refuse(["files"], `the file ${name} holds a credential`);
  }
  problems.throwIfFailed();
  if (!dependents.some(({ kind }) => kind === "Secret")) return;
  const message = `the job needs a Secret, which manifests must not show; ${WAY_OUT}`;
  throw new SparkOnK8SError("invalid_job", [{ file: job.place([]).file, message }]);
}

const KEY_STORE = /\.(?:keytab|jks|jceks|p12|pfx)$/i;
const SOURCE_CODE = /\.(?:py|scala|java|r|sh)$/i;

function holdsCredential(name: string, bytes: Uint8Array): boolean {
  if (KEY_STORE.test(name)) return !/trust/i.test(name);
  if (bytes.includes(0)) return false;
  const text = new TextDecoder().decode(bytes);
  // In code, `password = lookup()` is no credential: only a literal can be one.
  const isLiteral = (secret: string): boolean =>
    text.includes(`${secret}-----`) || (!/[(){}$]/.test(secret) &&
      [`"${secret}"`, `'${secret}'`, `:${secret}@`].some((form) => text.includes(form)));
  return credentialsIn("", text).some((secret) => !SOURCE_CODE.test(name) || isLiteral(secret));
}
