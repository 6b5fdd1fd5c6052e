import { DNS_LABEL } from "../pod/names.ts";
import { NOT_A_QUANTITY, QUANTITY } from "../pod/quantity.ts";
import type { Role } from "../pod/template.ts";
import type { V1Volume, V1VolumeMount } from "../pod/types.ts";
import { compact, getOwn, type Path } from "../support/data.ts";
import { suggest } from "../support/suggest.ts";
import type { Conf, ConfEntry } from "./conf.ts";
import { KEYS } from "./keys.ts";
import { boolean } from "./values.ts";

interface VolumeFromConf {
  volume: V1Volume;
  mount: V1VolumeMount;
  origin: Path;
}

/** Spark spills to the volumes whose names have this prefix. */
export const LOCAL_DIRECTORY_PREFIX = "spark-local-dir-";

const MOUNT_FIELDS = ["path", "readOnly", "subPath", "subPathExpr"].map((name) => `mount.${name}`);

/** Spark's volume types, with their required and optional options. */
const TYPES: Record<string, { required: string[]; optional: string[] }> = {
  hostPath: { required: ["path"], optional: ["type"] },
  emptyDir: { required: [], optional: ["medium", "sizeLimit"] },
  nfs: { required: ["server", "path"], optional: [] },
  persistentVolumeClaim: { required: ["claimName"], optional: ["storageClass", "sizeLimit"] },
};

/** The volumes that `volumes.TYPE.NAME.*` and `secrets.NAME` keys describe. */
export function volumesFromConf(conf: Conf, role: Role): VolumeFromConf[] {
  const prefix = KEYS[role].volumes;
  const groups = Map.groupBy(conf.under(prefix), ([name]) => name.split(".", 2).join("."));
  const described = [...groups].flatMap(([id, entries]) => {
    const fields = new Map(entries.map(([name, entry]) => [name.slice(id.length + 1), entry]));
    return readVolume(conf, role, id, fields) ?? [];
  });
  const secrets = conf.under(KEYS[role].secrets).map(([secretName, { key, value }]) => {
    const name = `${secretName}-volume`;
    if (!DNS_LABEL.pattern.test(name)) conf.fail(key, `the volume ${name} ${DNS_LABEL.message}`);
    if (!value) conf.fail(key, "needs the path at which to mount the Secret");
    const volume = { name, secret: { secretName } };
    return { volume, mount: { name, mountPath: value }, origin: conf.origin(key) };
  });
  return [...described, ...secrets];
}

function readVolume(
  conf: Conf,
  role: Role,
  id: string,
  fields: ReadonlyMap<string, ConfEntry>,
): VolumeFromConf | undefined {
  const [type, name = ""] = id.split(".");
  const [{ key: first }] = fields.values();
  const options = getOwn(TYPES, type) as typeof TYPES[string] | undefined;
  const refuse = (message: string, key = first): undefined => void conf.fail(key, message);
  if (!options) return refuse(`unknown volume type${suggest(type, Object.keys(TYPES))}`);
  if (!DNS_LABEL.pattern.test(name)) return refuse(`a volume's name ${DNS_LABEL.message}`);

  const optionFields = [...options.required, ...options.optional].map((o) => `options.${o}`);
  const known = [...MOUNT_FIELDS, ...optionFields];
  for (const [field, { key }] of fields) {
    if (known.includes(field)) continue;
    const unknown = `unknown volume field${suggest(field, known)}`;
    if (role === "driver") refuse(unknown, key);
    else if (!/^(?:label|annotation)\./.test(field)) conf.warn(key, unknown);
  }
  const value = (field: string): string | undefined => fields.get(field)?.value;
  const mountPath = value("mount.path");
  if (!mountPath) return refuse(`the volume "${name}" also needs mount.path`);
  const missing = options.required.find((option) => !value(`options.${option}`));
  if (missing) return refuse(`the volume "${name}" also needs options.${missing}`);

  const flag = fields.get("mount.readOnly");
  const readOnly = flag && boolean.parse(flag.value) as boolean | undefined;
  if (flag && readOnly === undefined) refuse(boolean.explain(""), flag.key);
  const sizeLimit = fields.get("options.sizeLimit");
  if (sizeLimit && !QUANTITY.test(sizeLimit.value)) refuse(NOT_A_QUANTITY, sizeLimit.key);
  const isClaim = type === "persistentVolumeClaim";
  const onDemand = isClaim && value("options.claimName") === "OnDemand";
  if (role === "driver" && isClaim && (sizeLimit || onDemand)) {
    return refuse("cannot create a claim for the driver; use an ephemeral volume in its template");
  }
  if (onDemand && !(sizeLimit && value("options.storageClass"))) {
    refuse("Spark makes a claim on demand only with options.storageClass and options.sizeLimit");
  }

  const source = isClaim
    ? { claimName: value("options.claimName"), readOnly: readOnly || undefined }
    : Object.fromEntries(optionFields.map((field) => [field.split(".")[1], value(field)]));
  const mount = compact({
    name,
    mountPath,
    readOnly: readOnly || undefined,
    subPath: value("mount.subPath"),
    subPathExpr: value("mount.subPathExpr"),
  });
  return { volume: { name, [type]: compact(source) }, mount, origin: conf.origin(first) };
}
