import { secretValues } from "../kube/secrets.ts";
import { ORIGIN_ANNOTATION } from "../model/origin.ts";
import type { RunPlan } from "../plan/build.ts";
import { type Change, diffRuns } from "../plan/diff.ts";
import { commandOf } from "../plan/steps/conf/command.ts";
import { podOf } from "../pod/template.ts";
import type { PlannedPod, RunResource, V1ConfigMap, V1CronJob } from "../pod/types.ts";
import { credentialsInData } from "../secrets/data.ts";
import { versionIdOf } from "./deployed.ts";

/** A CronJob as the server holds it, with its defaults, and the objects of its version. */
export interface Version {
  cronJob: V1CronJob;
  dependents: readonly RunResource[];
}

/** Also finds what someone has edited in the cluster, as both sides come from the server. */
export function changesBetween(from: Version, to: Version, preview: RunPlan): Change[] {
  return diffRuns(asPlan(from, preview), asPlan(to, preview), { forReview: true });
}

/** Under the preview's ID, so that a version's new names are not changes of their own. */
function asPlan({ cronJob, dependents }: Version, preview: RunPlan): RunPlan {
  const contents = dependents.map((object) => {
    const { kind, metadata, data, binaryData, stringData } = object as V1ConfigMap & {
      stringData?: object;
    };
    const held = kind === "Secret" ? { stringData: stringData ?? secretValues(object) } : {
      data,
      binaryData,
    };
    return { kind: kind ?? "ConfigMap", metadata: { name: metadata!.name }, ...held };
  });
  const [root, ...rest] = JSON.parse(
    JSON.stringify([{ kind: "CronJob", spec: cronJob.spec }, ...contents])
      .replaceAll(versionIdOf(cronJob), preview.appId),
  );
  const pod = podOf(root) as PlannedPod;
  delete pod.metadata.annotations?.[ORIGIN_ANNOTATION];
  return {
    ...preview,
    root,
    pod,
    dependents: rest,
    command: commandOf(pod.spec.containers[0].args ?? []),
    credentials: new Set([...preview.credentials, ...credentialsInData(pod)]),
  };
}
