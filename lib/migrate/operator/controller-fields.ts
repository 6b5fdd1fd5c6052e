import { ROLES } from "../../pod/template.ts";
import { K8S } from "../../spark/keys.ts";
import { scalarText } from "../../support/scalars.ts";
import { podSpecPath } from "../conversion.ts";
import { nameQueue, useBatchScheduler } from "../queue.ts";
import {
  type Field,
  type Handler,
  type Handlers,
  ignored,
  section,
  toConf,
  unsupported,
} from "./field.ts";
import { readMonitoring } from "./monitoring.ts";

// What the operator's controller did around the pods, and Kubernetes' own controllers now do.

export const INGRESS = unsupported(
  "No Ingress or extra Service is made.",
  "Forward the UI's port, or set ui_reverse_proxy and route to the run's own Service.",
);

export const BACK_OFF: Handler = ({ verdict }) =>
  verdict.approximated("Kubernetes waits 10 seconds before a retry, doubling up to minutes.");

const NEVER_READ = ignored("The operator does not read it; only restartPolicy counts.");
export const NOT_RETRIED = ignored("The restart policy makes no use of it.");

function unlessOff(handler: Handler): Handler {
  return (field) =>
    /^(?:false|0)$/i.test(scalarText(field.value) ?? "")
      ? field.verdict.ignored("It is off.")
      : handler(field);
}

export const SUSPEND: Handler = unlessOff((field) => {
  const queue = field.conversion.settings.queue as { scheduler: string } | undefined;
  if (queue?.scheduler === "kueue") return field.verdict.ignored("Kueue sets it.");
  field.verdict.unsupported(
    "A submit starts the run at once.",
    "Submit it when it should run, or add a scheduling gate to the driver's template.",
  );
});

export const CONTROLLER_FIELDS: Handlers = {
  restartPolicy: readRestartPolicy,
  failureRetries: NEVER_READ,
  retryInterval: NEVER_READ,
  suspend: SUSPEND,
  timeToLiveSeconds: (field) => expireAfter(field, Math.max(0, field.integer())),
  sparkUIOptions: section({
    serviceLabels: toService("label"),
    serviceAnnotations: toService("annotation"),
    serviceType: INGRESS,
    servicePort: INGRESS,
    servicePortName: INGRESS,
    ingressAnnotations: INGRESS,
    ingressTLS: INGRESS,
  }),
  driverIngressOptions: INGRESS,
  driverPodDisruptionBudget: unlessOff(unsupported(
    "No PodDisruptionBudget is made.",
    "Create one for the namespace that selects the label spark-role=driver.",
  )),
  monitoring: readMonitoring,
  batchScheduler: readBatchScheduler,
  batchSchedulerOptions: section({
    queue: (field) => nameQueue(field.conversion, field.text(), field.verdict),
    priorityClassName(field): void {
      const name = field.text();
      for (const role of ROLES) field.conversion.podSpec(role).priorityClassName ??= name;
      field.verdict.mapped(podSpecPath("driver", "priorityClassName"));
      field.verdict.approximated(
        "It is now the priority of the pods, and a gang takes the priority of its driver.",
      );
    },
    resources({ conversion, verdict }): void {
      if (!conversion.settings.queue) return verdict.approximated(NO_SCHEDULER);
      verdict.mapped(["queue"]);
      verdict.approximated("The gang is now the driver's and the first executors' own requests.");
    },
  }),
};

function readRestartPolicy(field: Field): void {
  // Early manifests give only the type.
  const bare = scalarText(field.value);
  const type = bare ?? scalarText(field.peek("type")) ?? "Never";
  const readType = (typeField: Field): void => {
    if (type === "Always") restartAlways(typeField);
    else if (type === "OnFailure") retry(typeField, 0);
    else if (type === "Never") typeField.verdict.mapped("kind", "A run is never restarted.");
    else typeField.expect("Never, OnFailure or Always");
  };
  if (bare !== undefined) return readType(field);
  const onFailure = (handler: Handler): Handler => type === "OnFailure" ? handler : NOT_RETRIED;
  const interval = type === "Always" ? RESTART_DELAY : onFailure(BACK_OFF);
  field.visit({
    type: readType,
    onFailureRetries: onFailure((retries) => retry(retries, retries.count())),
    onFailureRetryInterval: interval,
    onSubmissionFailureRetries: onFailure(RESUBMIT),
    onSubmissionFailureRetryInterval: type === "Always" ? RESTART_DELAY : onFailure(RESUBMIT),
  });
}

const RESUBMIT: Handler = ({ verdict }) =>
  verdict.approximated("Kubernetes keeps trying to create a driver pod that is refused.");

export const RESTART_DELAY: Handler = ({ verdict }) =>
  verdict.approximated("The driver comes back at the next full minute.");

export function retry({ conversion, verdict }: Field, retries: number): void {
  conversion.settings.retries = retries;
  verdict.mapped(["retries"]);
  verdict.approximated("A driver that is evicted or loses its node no longer uses up a retry.");
}

export function restartAlways(field: Field): void {
  const { conversion, verdict } = field;
  if (conversion.settings.schedule) {
    return verdict.unsupported(
      "A scheduled run that always restarts would never end.",
      "Keep the schedule with retries, or replace it with restart: always.",
    );
  }
  conversion.setSetting("restart", "always", verdict);
  RESTART_DELAY(field);
}

/** If both limits are set, the shorter one applies. */
export function expireAfter({ conversion: { settings }, verdict }: Field, seconds: number): void {
  if (settings.restart) return verdict.ignored("An application that always restarts never ends.");
  settings.ttl_after_finished = Math.min(seconds, settings.ttl_after_finished as number ?? seconds);
  verdict.mapped(["ttl_after_finished"]);
}

function toService(kind: string): Handler {
  return (field) =>
    field.eachEntry((entry, key) => {
      toConf(`${K8S}driver.service.${kind}.${key}`)(entry);
      entry.verdict.approximated("The UI has no Service of its own, so this goes on the driver's.");
    });
}

const NO_SCHEDULER = "No gang is reserved, because no batch scheduler that takes one is named.";

function readBatchScheduler(field: Field): void {
  const name = field.text();
  if (name === "volcano" || name === "yunikorn") {
    return useBatchScheduler(field.conversion, name, field.verdict);
  }
  if (name === "kube-scheduler") {
    return field.verdict.unsupported(
      "No PodGroup of the coscheduling plugin is made.",
      "Create one, and put its label in driver_labels and executor_labels.",
    );
  }
  toConf(`${K8S}scheduler.name`)(field);
  field.verdict.approximated("The pods go to this scheduler, but no gang is reserved for them.");
}
