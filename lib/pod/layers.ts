import { canonicalJson, getOwn, isMapping, type Path } from "../support/data.ts";
import type { Place } from "../support/errors.ts";
import { scalarText } from "../support/scalars.ts";

/** Parsed YAML of a template, or of a part of one, and where each part of it was written. */
export interface Written {
  data: unknown;
  place(path: Path): Place;
}

const by = (...fields: string[]) => (entry: unknown): string =>
  fields.map((field) => scalarText(getOwn(entry, field))).join("\0");

const byContent = (entry: unknown): string =>
  canonicalJson(
    JSON.parse(JSON.stringify(entry ?? null, (_, value) => scalarText(value) ?? value)),
  );

/** Kubernetes' merge keys. The last three lists have none, so their distinct entries add up. */
const KEYS: Record<string, (entry: unknown) => string> = {
  containers: by("name"),
  initContainers: by("name"),
  volumes: by("name"),
  env: by("name"),
  imagePullSecrets: by("name"),
  schedulingGates: by("name"),
  resourceClaims: by("name"),
  claims: by("name"),
  volumeMounts: by("mountPath"),
  volumeDevices: by("devicePath"),
  hostAliases: by("ip"),
  topologySpreadConstraints: by("topologyKey", "whenUnsatisfiable"),
  ports: (port) => `${by("containerPort")(port)}/${by("protocol")(port) || "TCP"}`,
  tolerations: byContent,
  envFrom: byContent,
  finalizers: byContent,
};

/** An entry of these lists has exactly one source, so two merged entries would be invalid. */
const REPLACED_WHOLE = ["volumes", "env"];

/** Lays one template over another. Mappings merge, null removes, and lists merge by key or replace. */
export function overlay(base: Written, changes: Written, field = ""): Written {
  if (Array.isArray(changes.data) && Object.hasOwn(KEYS, field)) {
    return overlayList(base, changes, field);
  }
  if (!isMapping(base.data) || !isMapping(changes.data)) return changes;
  const parts = new Map(Object.keys(base.data).map((key) => [key, partOf(base, key)]));
  for (const [key, value] of Object.entries(changes.data)) {
    if (value === null) parts.delete(key);
    else if (value !== undefined) {
      parts.set(key, overlay(partOf(base, key), partOf(changes, key), key));
    }
  }
  return {
    data: Object.fromEntries([...parts].map(([key, { data }]) => [key, data])),
    place: (path) => parts.get(path[0] as string)?.place(path.slice(1)) ?? changes.place(path),
  };
}

function overlayList(base: Written, changes: Written, field: string): Written {
  const entriesOf = (list: Written): Written[] =>
    Array.isArray(list.data) ? list.data.map((_, index) => partOf(list, index)) : [];
  const earlier = entriesOf(base);
  const indexes = new Map(earlier.map(({ data }, index) => [KEYS[field](data), index]));
  const entries: (Written | undefined)[] = earlier;
  for (const entry of entriesOf(changes)) {
    const key = KEYS[field](entry.data);
    const index = indexes.get(key) ?? entries.length;
    // A key that one template has twice stays twice, so that the check reports it.
    indexes.delete(key);
    if (getOwn(entry.data, "$patch") === "delete") entries[index] = undefined;
    else if (!entries[index] || REPLACED_WHOLE.includes(field)) entries[index] = entry;
    else entries[index] = overlay(entries[index], entry);
  }
  const kept = entries.filter((entry) => entry !== undefined);
  return {
    data: kept.map(({ data }) => data),
    place: (path) => kept[path[0] as number]?.place(path.slice(1)) ?? changes.place(path),
  };
}

function partOf(parent: Written, key: string | number): Written {
  return { data: getOwn(parent.data, key), place: (path) => parent.place([key, ...path]) };
}
