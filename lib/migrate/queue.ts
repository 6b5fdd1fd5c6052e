import type { Settings } from "../job/job.ts";
import { deployedKind } from "../job/controller.ts";
import {
  POD_GROUP_TEMPLATE,
  VOLCANO_GROUP,
  VOLCANO_QUEUE,
  VOLCANO_STEP,
} from "../plan/steps/pods/queue.ts";
import { ROLES } from "../pod/template.ts";
import { K8S, KEYS } from "../spark/keys.ts";
import type { Mapping } from "../support/data.ts";
import { splitList } from "../support/text.ts";
import { type Conversion, overrule, podSpecPath, type Verdict } from "./conversion.ts";

const SCHEDULER = `${K8S}scheduler.name`;

export function useKueue(conversion: Conversion, name: string, verdict: Verdict): void {
  conversion.setSetting("queue", { scheduler: "kueue", name }, verdict);
  verdict.approximated(
    "Kueue admitted the whole application at once, and now admits each pod by itself.",
    "Turn on Kueue's pod integration for the namespace.",
  );
}

export function useBatchScheduler(
  conversion: Conversion,
  scheduler: "volcano" | "yunikorn",
  verdict: Verdict,
): void {
  const { conf, settings } = conversion;
  for (const role of ROLES) {
    const spec = conversion.templates[role]?.spec;
    if (spec?.schedulerName === undefined || spec.schedulerName === scheduler) continue;
    overrule(conversion.verdictAt(podSpecPath(role, "schedulerName")), verdict, false);
    delete spec.schedulerName;
  }
  const ownGroup = conf.has(KEYS.driver.annotations + VOLCANO_GROUP);
  const isDeployed = deployedKind(settings as Settings);
  if (!settings.queue && !(scheduler === "volcano" && (ownGroup || isDeployed))) {
    conversion.setSetting("queue", { scheduler }, verdict);
    if (scheduler === "volcano" && settings.retries) {
      verdict.approximated("The gang is reserved for the first attempt, and not for a retry.");
    }
    return;
  }
  conversion.setConf(SCHEDULER, scheduler, verdict);
  if (!ownGroup) verdict.approximated("The pods go to this scheduler, but no gang is reserved.");
}

/** If the draft has no `queue` setting, the pods' own labels or annotations name the queue. */
export function nameQueue(conversion: Conversion, name: string, verdict: Verdict): void {
  const queue = conversion.settings.queue as Mapping | undefined;
  if (queue && queue.scheduler !== "kueue") {
    queue.name = name;
    return verdict.mapped(["queue", "name"]);
  }
  const scheduler = conversion.conf.get(SCHEDULER)?.value;
  const key = scheduler === "yunikorn" ? "label.queue" : `annotation.${VOLCANO_QUEUE}`;
  conversion.setConf(`${K8S}executor.${key}`, name);
  conversion.setConf(`${K8S}driver.${key}`, name, verdict);
  if (!scheduler) {
    verdict.approximated("Only Volcano reads this field, and no batch scheduler is named.");
  }
}

/** Spark's Volcano step runs only in spark-submit, so the `queue` setting replaces it. */
export function adoptVolcanoSteps(conversion: Conversion): void {
  for (const role of ROLES) {
    const key = `${K8S}${role}.pod.featureSteps`;
    const entry = conversion.conf.get(key);
    const steps = splitList(entry?.value ?? "");
    if (!entry?.verdict || !steps.includes(VOLCANO_STEP)) continue;
    entry.value = steps.filter((step) => step !== VOLCANO_STEP).join(",");
    if (entry.value) entry.verdict.approximated("The queue setting replaces Volcano's step.");
    else conversion.moveConf(key, ["queue"]);
    if (conversion.settings.queue) continue;
    const verdict = conversion.verdictOn(`${entry.verdict.source}: VolcanoFeatureStep`);
    useBatchScheduler(conversion, "volcano", verdict);
  }
  conversion.takeConf(POD_GROUP_TEMPLATE)?.verdict?.unsupported(
    "This file does not exist on this machine.",
    "Set queue.name to its queue, and put its priorityClassName in driver_pod_template.",
  );
}
