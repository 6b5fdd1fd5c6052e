// What an API server refuses in an object. It shares no code with the product, which it judges.
import { isDeepStrictEqual as same } from "node:util";
import type { Json } from "./cluster.ts";

export class Refused extends Error {
  constructor(readonly status: number, message: string, readonly reason?: string) {
    super(message);
  }
}

const MIB = 2 ** 20;
const DNS_LABEL = /^(?=.{1,63}$)[a-z\d]([a-z\d-]*[a-z\d])?$/;
const SUBDOMAIN = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;
const MAX_NAME: Record<string, number> = { Job: 63, CronJob: 52 };
const QUANTITY = /^(\d*\.?\d+(?:e\d+)?)(m|k|[MGTPE]|[KMGTPE]i)?$/;

export const isLabelValue = (text: string) =>
  /^(?=.{0,63}$)([a-z\d]([\w.-]*[a-z\d])?)?$/i.test(text);

export function isLabelKey(key: string) {
  const [name, ...prefix] = key.split("/").reverse();
  return name !== "" && isLabelValue(name) && prefix.length < 2 &&
    prefix.every((it) => SUBDOMAIN.test(it));
}

function check(holds: unknown, problem: string) {
  if (!holds) throw new Refused(422, `the object is invalid: ${problem}`);
}

/** A value of the wrong type fails while the body is decoded, which has another status. */
function texts(values: Json = {}): [string, string][] {
  const entries = Object.entries<Json>(values);
  for (const [key, value] of entries) {
    if (typeof value !== "string") throw new Refused(400, `cannot unmarshal ${key} into a string`);
  }
  return entries;
}

function amountOf(quantity: string | number): number {
  const [, number, unit = ""] = QUANTITY.exec(String(quantity)) ?? [];
  if (!number) throw new Refused(400, `${quantity} is not a quantity`);
  const power = unit === "m" ? -1 : unit ? "KMGTPE".indexOf(unit[0].toUpperCase()) + 1 : 0;
  return Number(number) * (unit.endsWith("i") ? 1024 : 1000) ** power;
}

function bytesIn(base64: string): number {
  try {
    return Uint8Array.fromBase64(base64).length;
  } catch {
    throw new Refused(400, "illegal base64 data");
  }
}

const sizeOf = (text: string) => new TextEncoder().encode(text).length;
const sum = (numbers: number[]) => numbers.reduce((total, it) => total + it, 0);
const areUnique = (values: unknown[]) => new Set(values).size === values.length;
const namesOf = (items: Json[] = []): string[] => items.map(({ name }) => name);

function checkLabels(labels: Json) {
  for (const [key, value] of texts(labels)) {
    check(isLabelKey(key) && isLabelValue(value), `the label ${key}=${value}`);
  }
}

function checkMetadata({ labels, annotations, ownerReferences = [] }: Json = {}) {
  checkLabels(labels);
  for (const [key] of texts(annotations)) check(isLabelKey(key.toLowerCase()), `the key ${key}`);
  check(sum(texts(annotations).flat().map(sizeOf)) <= MIB / 4, "metadata.annotations: Too long");
  for (const { apiVersion, kind, name, uid } of ownerReferences) {
    check(apiVersion && kind && name && uid, "metadata.ownerReferences: must not be empty");
  }
}

function checkData(text: Json, base64: Json) {
  const keys = [...texts(text), ...texts(base64)].map(([key]) => key);
  check(areUnique(keys) && keys.every((key) => /^[\w.-]{1,253}$/.test(key)), `the keys ${keys}`);
  const sizes = [
    ...texts(text).map(([, it]) => sizeOf(it)),
    ...texts(base64).map(([, it]) => bytesIn(it)),
  ];
  check(sum(sizes) <= MIB, "Too long: may not be more than 1048576 bytes");
}

function checkContainer(container: Json, volumes: string[]) {
  const { name, image, command, args, env = [], volumeMounts = [], resources = {} } = container;
  for (const list of [command, args, env.map(({ value = "" }) => value)]) texts(list);
  check(image, `the container ${name} has no image`);
  check(namesOf(volumeMounts).every((it) => volumes.includes(it)), `a mount of ${name}: Not found`);
  check(
    areUnique(volumeMounts.map(({ mountPath }: Json) => mountPath)),
    "mountPath must be unique",
  );
  const { requests = {}, limits = {} } = resources;
  for (const key of Object.keys({ ...requests, ...limits })) {
    const request = amountOf(requests[key] ?? 0);
    check(!(key in limits) || request <= amountOf(limits[key]), `${key} is over its limit`);
  }
}

function checkPodSpec(spec: Json) {
  const containers = [...spec.initContainers ?? [], ...spec.containers ?? []];
  check(spec.containers?.length, "spec.containers: Required value");
  for (const names of [namesOf(containers), namesOf(spec.volumes)]) {
    check(areUnique(names) && names.every((it) => DNS_LABEL.test(it)), `the names ${names}`);
  }
  for (const container of containers) checkContainer(container, namesOf(spec.volumes));
  checkLabels(spec.nodeSelector);
  check((spec.activeDeadlineSeconds ?? 1) > 0, "spec.activeDeadlineSeconds must be at least 1");
}

function checkJobSpec({ template, backoffLimit = 0 }: Json) {
  checkMetadata(template.metadata);
  checkPodSpec(template.spec);
  check(["Never", "OnFailure"].includes(template.spec.restartPolicy), "restartPolicy");
  check(backoffLimit >= 0, "spec.backoffLimit must not be negative");
}

function checkSchedule({ schedule, timeZone = "UTC" }: Json) {
  check(/^(@every \w+|@\w+|\S+(\s+\S+){4})$/.test(schedule), `the schedule ${schedule}`);
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    check(false, `unknown time zone ${timeZone}`);
  }
}

function checkObject({ kind, metadata, spec, data, binaryData }: Json) {
  const { name = "" } = metadata;
  check(SUBDOMAIN.test(name) && name.length <= (MAX_NAME[kind] ?? 253), `the name ${name}`);
  checkMetadata(metadata);
  if (kind === "Service") check(DNS_LABEL.test(name) && /^[a-z]/.test(name), `the name ${name}`);
  if (kind === "ConfigMap") checkData(data, binaryData);
  if (kind === "Secret") checkData({}, data);
  if (kind === "Pod") checkPodSpec(spec);
  if (kind === "Job") checkJobSpec(spec);
  if (kind === "CronJob") {
    checkSchedule(spec);
    checkJobSpec(spec.jobTemplate.spec);
  }
}

export function checkCreation(object: Json) {
  checkObject(object);
  const { nodeName, schedulingGates } = object.spec ?? {};
  check(!nodeName || !schedulingGates?.length, "nodeName cannot be set while a pod has gates");
}

/** The parts of a pod's spec that may never change. */
function fixedPart(spec: Json) {
  const withoutImages = (containers: Json[] = []) => containers.map((it) => ({ ...it, image: "" }));
  return {
    ...spec,
    containers: withoutImages(spec.containers),
    initContainers: withoutImages(spec.initContainers),
    activeDeadlineSeconds: 0,
    schedulingGates: [],
  };
}

export function checkUpdate(old: Json, object: Json) {
  check(object.metadata.uid === old.metadata.uid, "metadata.uid: field is immutable");
  checkObject(object);
  const { kind, spec } = object;
  const content = ({ data, binaryData, immutable }: Json) => [data, binaryData, immutable];
  check(!old.immutable || same(content(old), content(object)), "data: field is immutable");
  if (kind === "Job") check(same(old.spec.template, spec.template), "template: field is immutable");
  if (kind !== "Pod") return;
  const deadline = ({ activeDeadlineSeconds = Infinity }) => activeDeadlineSeconds;
  check(deadline(spec) <= deadline(old.spec), "activeDeadlineSeconds may only shrink");
  check(
    namesOf(spec.schedulingGates).every((it) => namesOf(old.spec.schedulingGates).includes(it)),
    "only deletion is allowed, but found new scheduling gate",
  );
  check(same(fixedPart(old.spec), fixedPart(spec)), "pod updates may not change these fields");
}
