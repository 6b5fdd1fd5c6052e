import * as v from "valibot";
import { array, looseObject, optional } from "valibot";
import {
  ANNOTATION_KEY,
  DNS_LABEL,
  ENV_NAME,
  LABEL_VALUE,
  type NameRule,
  PORT_NAME,
  QUALIFIED_NAME,
  RESOURCE_NAME,
} from "./names.ts";
import { NOT_A_QUANTITY, QUANTITY } from "./quantity.ts";

// Only the fields that we merge, count or check are described. The rest is sent as it is.

export function matching({ pattern, message }: NameRule): v.GenericSchema<string> {
  return v.pipe(v.string(), v.regex(pattern, message));
}

export function wholeNumber(
  min: number,
  max: number,
  unit = "",
  advice = "",
): v.GenericSchema<number> {
  const range = max >= 2 ** 31 - 1 ? `${min} or more` : `from ${min} to ${max}`;
  const message = `must be a whole number${unit && ` of ${unit}`}, ${range}${advice}`;
  return v.pipe(
    v.number(message),
    v.integer(message),
    v.minValue(min, message),
    v.maxValue(max, `must be at most ${max}`),
  );
}

const text = v.string();
const texts = optional(array(text));
const port = wholeNumber(1, 65535);

export const labels = v.record(matching(QUALIFIED_NAME), matching(LABEL_VALUE));
export const annotations = v.record(matching(ANNOTATION_KEY), text);

const quantities = optional(
  v.record(matching(RESOURCE_NAME), matching({ pattern: QUANTITY, message: NOT_A_QUANTITY })),
);
const resources = optional(looseObject({ requests: quantities, limits: quantities }));

export const volume = looseObject({ name: matching(DNS_LABEL) });

export const volumeMount = looseObject({
  name: text,
  subPath: optional(text),
  mountPath: v.pipe(text, v.nonEmpty("must not be empty")),
});

export const toleration = looseObject({
  key: optional(text),
  operator: optional(v.picklist(["Equal", "Exists", "Lt", "Gt", ""])),
  effect: optional(v.picklist(["NoSchedule", "PreferNoSchedule", "NoExecute", ""])),
});

export const hostAlias = looseObject({ ip: text, hostnames: texts });

export const container = looseObject({
  name: optional(matching(DNS_LABEL)),
  image: optional(text),
  command: texts,
  args: texts,
  env: optional(array(looseObject({ name: matching(ENV_NAME), value: optional(text) }))),
  envFrom: optional(array(looseObject({}))),
  ports: optional(array(looseObject({
    name: optional(matching(PORT_NAME)),
    containerPort: port,
    hostPort: optional(wholeNumber(0, 65535)),
    protocol: optional(v.picklist(["TCP", "UDP", "SCTP"])),
  }))),
  resources,
  volumeMounts: optional(array(volumeMount)),
});

export const podTemplate = v.strictObject({
  apiVersion: optional(v.picklist(["v1"])),
  kind: optional(v.picklist(["Pod"])),
  metadata: optional(looseObject({ labels: optional(labels), annotations: optional(annotations) })),
  spec: optional(looseObject({
    containers: optional(array(container)),
    initContainers: optional(array(container)),
    volumes: optional(array(volume)),
    tolerations: optional(array(toleration)),
    hostAliases: optional(array(hostAlias)),
    imagePullSecrets: optional(array(looseObject({ name: optional(text) }))),
    schedulingGates: optional(array(looseObject({ name: text }))),
    serviceAccountName: optional(text),
    nodeSelector: optional(labels),
    activeDeadlineSeconds: optional(wholeNumber(1, 2 ** 31 - 1, "seconds")),
    resources,
    overhead: quantities,
  })),
  status: optional(looseObject({})),
});
