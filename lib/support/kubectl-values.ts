import { isMapping, type Mapping, MAX_DEPTH, type Path, setOwn } from "./data.ts";
import type { Complain } from "./problems.ts";
import { NULL_IS_NOT_TEXT, scalarText, toBoolean, toNumber, Unquoted } from "./scalars.ts";

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

/** Fields of a Pod, at any depth, whose entries are all strings. */
const TEXT_COLLECTIONS = words(`labels annotations nodeSelector matchLabels matchLabelKeys values
  requests limits overhead volumeAttributes options args command hostnames nameservers searches
  add drop`);

/** Fields of a Pod, at any depth, that are strings. */
const TEXT_FIELDS = words(`name value key image path subPath mountPath workingDir prefix hostname
  subdomain host server ip claimName secretName sizeLimit divisor storageClassName volumeName
  priorityClassName runtimeClassName schedulerName serviceAccountName topologyKey level`);

/** Fields of a Pod that are numbers or booleans, which the API server refuses in quotes. */
const NUMBER_FIELDS = words(`runAsUser runAsGroup fsGroup supplementalGroups defaultMode mode
  priority weight maxSkew terminationGracePeriodSeconds tolerationSeconds expirationSeconds
  initialDelaySeconds periodSeconds timeoutSeconds failureThreshold successThreshold`);
const BOOLEAN_FIELDS = words(`readOnly optional privileged runAsNonRoot readOnlyRootFilesystem
  allowPrivilegeEscalation hostNetwork hostPID hostIPC shareProcessNamespace enableServiceLinks
  automountServiceAccountToken stdin tty`);

/**
 * Gives a part of a manifest the meaning that it has for kubectl, except that an unquoted scalar
 * keeps its text where Kubernetes wants a string. The last step of the path names the field.
 */
export function readAsKubectl(value: unknown, path: Path, complain: Complain): unknown {
  if (path.length > MAX_DEPTH) {
    complain(path.slice(0, 3), `is nested deeper than the limit of ${MAX_DEPTH} levels`);
    return undefined;
  }
  if (Array.isArray(value)) {
    return value.map((item, index) => readAsKubectl(item, [...path, index], complain))
      .filter((item) => item !== undefined);
  }
  if (isMapping(value)) {
    const result: Mapping = {};
    for (const [key, item] of Object.entries(value)) {
      const read = readAsKubectl(item, [...path, key], complain);
      if (read !== undefined) setOwn(result, key, read);
    }
    return result;
  }
  return readScalar(value, path, complain);
}

function readScalar(value: unknown, path: Path, complain: Complain): unknown {
  const inTextCollection = TEXT_COLLECTIONS.has(path.at(-2) as string);
  if (value === null && inTextCollection) complain(path, NULL_IS_NOT_TEXT);
  if (value === null || value === undefined) return undefined;
  if (inTextCollection || TEXT_FIELDS.has(path.at(-1) as string)) return scalarText(value) ?? value;
  const field = path.findLast((step) => typeof step === "string")!;
  if (NUMBER_FIELDS.has(field) || BOOLEAN_FIELDS.has(field)) {
    const wantsNumber = NUMBER_FIELDS.has(field);
    const typed = (wantsNumber ? toNumber : toBoolean)(scalarText(value) ?? "");
    if (typed === undefined) {
      complain(path, `expected ${wantsNumber ? "a number" : "true or false"}`);
    }
    return typed;
  }
  if (!(value instanceof Unquoted)) return value;
  return toBoolean(value.text) ?? toNumber(value.text) ?? value.text;
}
