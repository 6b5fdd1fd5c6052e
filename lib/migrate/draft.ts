import { JobFile } from "../job/job-file.ts";
import type { Settings } from "../job/job.ts";
import { API_VERSION, KIND, specSchema } from "../job/schema.ts";
import { checkRun } from "../plan/build.ts";
import { controllerSetting, deployedKind, MAX_CRON_JOB_NAME } from "../job/controller.ts";
import { cleanName } from "../job/run-identity.ts";
import { ROLES, selectDriverContainer } from "../pod/template.ts";
import { compact, getOwn, type Mapping, type Path } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { describeProblem, type Place, type Problem, SparkOnK8SError } from "../support/errors.ts";
import { type Assessment, type FieldStatus, STATUSES } from "./assessment.ts";
import { keepClusterModeBehavior } from "./cluster-mode.ts";
import { type Conversion, podSpecPath } from "./conversion.ts";
import { CredentialRemover } from "./credentials.ts";
import { liftSettings } from "./lift-settings.ts";
import { adoptVolcanoSteps } from "./queue.ts";
import { reportUnknownKeys } from "./unknown-keys.ts";
import { keepExpansion, liftSharedVariables } from "./variables.ts";

/** A job needs these settings, so a bad value stays in the draft for a person to fix. */
const ESSENTIAL = ["image", "app_path", "files"];
const MAX_REMOVALS = 50;

/** Drafts a job file. `directory` is where it will stand, for the files that it names. */
export function assess(conversion: Conversion, directory = "."): Assessment {
  const settings = conversion.settings as Settings;
  const name = cleanName(conversion.name, deployedKind(settings) ? MAX_CRON_JOB_NAME : undefined);
  if (name !== conversion.name) {
    conversion.verdicts.find(({ target }) => target === "metadata.name")
      ?.approximated(`The name must suit Kubernetes, so it becomes ${name}.`);
  }
  conversion.name = name;
  reportUnknownKeys(conversion);
  adoptVolcanoSteps(conversion);
  keepClusterModeBehavior(conversion);
  if (controllerSetting(settings)) makeSidecarsNative(conversion);
  const credentials = new CredentialRemover(conversion);
  credentials.fromConf();
  liftSettings(conversion);
  keepExpansion(conversion);
  liftSharedVariables(conversion);
  addTemplates(conversion);
  credentials.fromSettings();

  const order = Object.keys(specSchema.entries);
  const spec = compact(Object.fromEntries(order.map((key) => [key, conversion.settings[key]])));
  const draft = { apiVersion: API_VERSION, kind: KIND, metadata: { name }, spec };
  const problems = removeWhatIsRefused(conversion, draft, directory);
  const findings = conversion.verdicts.map((verdict) => verdict.toFinding());
  const count = (status: string): number =>
    findings.filter((found) => found.status === status).length;
  const counts = Object.fromEntries(STATUSES.map((status) => [status, count(status)]));
  return {
    name,
    namespace: spec.namespace as string ?? null,
    migration_ready: counts.unsupported === 0 && problems.length === 0,
    counts: counts as Record<FieldStatus, number>,
    findings,
    notes: conversion.notes,
    draft,
    draft_error: problems.map(describeProblem).join("\n") || null,
  };
}

/** An ordinary sidecar would keep a Job from ending. */
function makeSidecarsNative(conversion: Conversion): void {
  const spec = conversion.templates.driver?.spec;
  const sidecars = spec?.containers.splice(1) ?? [];
  if (!spec || sidecars.length === 0) return;
  const native = sidecars.map((sidecar) => ({ ...sidecar, restartPolicy: "Always" }));
  spec.initContainers = [...spec.initContainers ?? [], ...native];
  const verdict = conversion.verdictAt(podSpecPath("driver", "containers"));
  verdict.approximated(
    "Sidecars are now native ones: they start before the driver, restart if they exit, and stop after it.",
  );
  conversion.notes.push(
    "If a sidecar of the driver exits by itself, make it an init container; as it is, it can keep the driver from starting.",
  );
  if (verdict.target?.at(-1) === "containers") {
    verdict.mapped(podSpecPath("driver", "initContainers"));
  }
}

function addTemplates(conversion: Conversion): void {
  for (const role of ROLES) {
    const template = conversion.templates[role];
    if (!template) continue;
    const { containers, ...rest } = template.spec;
    const spec = compact({ containers: containers.map((each) => compact(each)), ...rest });
    // The credential remover works on the same objects as the draft holds.
    template.spec = spec;
    conversion.settings[`${role}_pod_template`] = { apiVersion: "v1", kind: "Pod", ...template };
    if (role === "driver" && selectDriverContainer(containers, undefined) !== containers[0]) {
      conversion.settings.driver_container_name = conversion.container(role).name;
    }
  }
}

/**
 * Lets the validator say what a job cannot hold, so that its rules are written once. Each such value
 * leaves the draft and is reported, as is each warning. Returns the problems that remain.
 */
function removeWhatIsRefused(
  conversion: Conversion,
  draft: { spec: Mapping },
  directory: string,
): readonly Problem[] {
  for (let removals = 0;; removals++) {
    const paths = new Map<string | undefined, Path>();
    const { problems, warnings } = validate(draft, directory, paths);
    for (const { path, message } of warnings) {
      conversion.verdictAt(paths.get(path)!.slice(1)).approximated(
        `Validation warns: ${message.replace(/[^?]$/, "$&.")}`,
      );
    }
    const removable = problems.map(({ path, message }) => ({
      path: paths.get(path)!.slice(1),
      message,
    }))
      .find(({ path }) =>
        path.reduce(getOwn, draft.spec) !== undefined && path.length > 0 &&
        !ESSENTIAL.includes(path[0] as string)
      );
    if (!removable || removals === MAX_REMOVALS) return problems;
    const { path, message } = removable;
    conversion.verdictAt(path).unsupported(
      `Left out, because ${formatPath(["spec", ...path])} is refused: ${message}.`,
      "Add it to the draft in a form that validation accepts.",
    );
    const [parent, last] = [path.slice(0, -1).reduce(getOwn, draft.spec), path.at(-1)!];
    if (Array.isArray(parent)) parent.splice(last as number, 1);
    else delete (parent as Mapping)[last];
  }
}

function validate(
  draft: object,
  directory: string,
  paths: Map<string | undefined, Path>,
): Record<"problems" | "warnings", readonly Problem[]> {
  const place = (path: Path): Place => {
    paths.set(formatPath(path), path);
    return { path: formatPath(path) };
  };
  paths.set(undefined, []);
  try {
    const file = new JobFile({ data: draft, place, placeInText: place }, directory);
    return { problems: [], warnings: checkRun(file.job()).warnings };
  } catch (error) {
    if (error instanceof SparkOnK8SError) return { problems: error.problems, warnings: [] };
    throw error;
  }
}
