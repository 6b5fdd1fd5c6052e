import type { Job } from "../job/job.ts";
import { declaredId } from "../job/run-identity.ts";
import type { RunResource } from "../pod/types.ts";
import type { Path } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { credentialsInData } from "../secrets/data.ts";
import { Problems } from "../support/problems.ts";
import { fileHoldsCredential } from "../secrets/files.ts";
import { buildRun, type RunPlan } from "./build.ts";
import { isMetadataCredential } from "../secrets/conf.ts";
import { versionOf } from "./version.ts";

const ADVICE = "keep it in a Secret of your own, and use spark_conf_from_secrets or " +
  "env_from_secrets";

/** The job's objects in the order in which to apply them, named by their content. */
export async function renderJob(job: Job, preview: RunPlan): Promise<RunResource[]> {
  refuseCredentials(job, preview);
  if (preview.recipe && !job.image) {
    const message = "the image for this version of the job has not been built";
    throw new SparkOnK8SError("not_found", [{ ...job.place(["build"]), message }], {
      advice: [{ action: "build" }],
    });
  }
  const { root, dependents } = buildRun(job, declaredId(job.name, await versionOf(preview)));
  return structuredClone([...dependents, root]);
}

/** Manifests end up in git, so they must hold no credential. */
function refuseCredentials(job: Job, { credentialKeys, dependents }: RunPlan): void {
  const { settings, shipment } = job;
  const problems = new Problems(job.place);
  const refuse = (path: Path, what = "holds a credential"): void =>
    problems.error(path, `${what}, which manifests must not show; ${ADVICE}`);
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
  for (const { name, bytes } of settings.build ? [] : shipment.files) {
    if (fileHoldsCredential(name, bytes)) refuse(["files"], `the file ${name} holds a credential`);
  }
  problems.throwIfFailed();
  if (!dependents.some(({ kind }) => kind === "Secret")) return;
  const message = `the job needs a Secret, which manifests must not show; ${ADVICE}`;
  throw new SparkOnK8SError("invalid_job", [{ file: job.place([]).file, message }]);
}
