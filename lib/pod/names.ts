import { SparkOnK8SError } from "../support/errors.ts";

/** A rule of the API server for a piece of text. */
export interface NameRule {
  pattern: RegExp;
  message: string;
}

const LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
const SUBDOMAIN = `${LABEL}(?:\\.${LABEL})*`;
const WORD = "[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?";

export const DNS_LABEL: NameRule = {
  pattern: new RegExp(`^(?=.{1,63}$)${LABEL}$`),
  message: "must be at most 63 lower-case letters, digits and -, with no - at either end",
};

export const JOB_NAME: NameRule = {
  pattern: new RegExp(`^(?=[a-z].{0,62}$)${LABEL}$`),
  message:
    "must start with a letter and be at most 63 lower-case letters, digits and -, with no - at the end",
};

export const DNS_SUBDOMAIN: NameRule = {
  pattern: new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}$`),
  message:
    "must be at most 253 lower-case letters, digits, - and ., with a letter or digit at each end",
};

export const QUALIFIED_NAME: NameRule = {
  pattern: new RegExp(`^(?:(?=[^/]{1,253}/)${SUBDOMAIN}/)?${WORD}$`),
  message:
    "is not a valid key: use at most 63 letters, digits, -, _ and ., with a letter or digit at each end, after an optional prefix such as example.com/",
};

/** Unlike a label's, an annotation's prefix may have capitals. */
export const ANNOTATION_KEY: NameRule = {
  pattern: new RegExp(QUALIFIED_NAME.pattern.source.replace(/\[(-?)a-z0-9\]/g, "[$1A-Za-z0-9]")),
  message: QUALIFIED_NAME.message,
};

export const LABEL_VALUE: NameRule = {
  pattern: new RegExp(`^(?:${WORD})?$`),
  message:
    "is not a valid label value: use at most 63 letters, digits, -, _ and ., with a letter or digit at each end",
};

export const RESOURCE_NAME: NameRule = {
  pattern: /^(?:cpu|memory|ephemeral-storage|hugepages-\w+|[a-z0-9.-]+\/[\w.-]+)$/,
  message:
    "must be cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as nvidia.com/gpu",
};

export const PORT_NAME: NameRule = {
  pattern: /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*$/,
  message: "must be at most 15 lower-case letters, digits and single -, with at least one letter",
};

export const ENV_NAME: NameRule = {
  pattern: /^[ -<>-~]+$/,
  message: "is not a valid variable name: use printable ASCII without =",
};

/** A key of a Secret or a ConfigMap. */
export const DATA_KEY: NameRule = {
  pattern: /^(?!\.\.|\.$)[-\w.]{1,253}$/,
  message: "must be at most 253 letters, digits, -, _ and ., and not start with ..",
};

export const IMAGE: NameRule = {
  pattern: /^\S+$/,
  message: "must name an image, with no spaces",
};

export const RESERVED_ANNOTATION_PREFIX = "spark-on-k8s.io/";

export function checkNamespace(namespace: string): void {
  if (DNS_LABEL.pattern.test(namespace)) return;
  const message = `The namespace ${JSON.stringify(namespace)} ${DNS_LABEL.message}`;
  throw new SparkOnK8SError("operation_error", message);
}
