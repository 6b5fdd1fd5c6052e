import { resolve } from "pathe";
import type { Job } from "../job/job.ts";
import type { SubmitSettings } from "../job/setting-types.ts";
import { getOwn, isEmpty, type Mapping } from "../support/data.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { buildRun } from "./build.ts";
import { controllerSetting } from "../job/controller.ts";

/** A job as one self-contained set of settings, which makes the same run wherever it is submitted. */
export function operatorKwargs(job: Job): SubmitSettings {
  const { overruled, namespace } = buildRun(job);
  if (!isEmpty(job.cluster)) {
    const message = "a job for Airflow cannot have a kubernetes section: " +
      "the operator's connection chooses the cluster";
    throw new SparkOnK8SError("invalid_job", [{ file: job.place([]).file, message }]);
  }
  const controlledFor = controllerSetting(job.settings);
  if (controlledFor) {
    const message =
      "is carried out by Kubernetes, but Airflow retries and schedules its own tasks; " +
      "use a profile that removes it with null";
    throw new SparkOnK8SError("invalid_job", [{ ...job.place([controlledFor]), message }]);
  }
  const settings = structuredClone(job.settings);
  // Without layers, a setting that a later layer overruled would read as a conflict.
  for (const path of overruled) {
    delete (path.slice(0, -1).reduce(getOwn, settings) as Mapping | undefined)
      ?.[String(path.at(-1))];
  }
  settings.files &&= job.shipment.entries.map((entry) => resolve(Deno.cwd(), entry));
  if (job.requirements) settings.requirements = job.requirements.portable;
  else delete settings.requirements;
  return { name: job.name, ...settings, namespace };
}
