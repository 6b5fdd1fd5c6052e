import type { V1PolicyRule } from "@kubernetes/client-node";
import { type Api, hasStatus, objectPath, saving } from "../kube/api.ts";
import {
  briefRetries,
  type CallOptions,
  firstContact,
  send,
  unlessAbsent,
} from "../kube/requests.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import type { SetupObject } from "./objects.ts";
import { RARE_RESOURCES } from "./roles.ts";

/** What became of one object. */
export interface SetupChange {
  /** Such as `Role`. */
  kind: string;
  /** Its name. */
  name: string;
  /** What was done to it. */
  action: "created" | "updated" | "unchanged";
}

/** Others may be setting up the same namespace at this moment. */
const MAX_CONFLICTS = 10;

/**
 * Creates what is missing and only ever adds to what exists, so that a second run takes away no
 * rule or subject that someone added. A failure removes what this call created.
 */
export async function applySetup(
  api: Api,
  objects: readonly SetupObject[],
  options: CallOptions = {},
): Promise<SetupChange[]> {
  const changes: SetupChange[] = [];
  const created: SetupObject[] = [];
  try {
    for (const wanted of objects) {
      const { action, object } = await settle(api, wanted, options);
      if (action === "created") created.push(object);
      changes.push({ kind: wanted.kind, name: wanted.metadata.name, action });
    }
    return changes;
  } catch (error) {
    await Promise.allSettled(created.map((object) => remove(api, object)));
    throw error;
  }
}

interface Applied {
  action: SetupChange["action"];
  object: SetupObject;
}

async function settle(api: Api, wanted: SetupObject, options: CallOptions): Promise<Applied> {
  for (let conflicts = 0;; conflicts++) {
    try {
      return await reconcile(api, wanted, options);
    } catch (error) {
      // Nobody may grant a right that they lack.
      const rules = wanted.rules?.filter((rule) => !overlap(rule.resources, RARE_RESOURCES)) ?? [];
      if (hasStatus(error, 403) && rules.length < (wanted.rules?.length ?? 0)) {
        wanted = { ...wanted, rules };
      } else if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

async function reconcile(api: Api, wanted: SetupObject, options: CallOptions): Promise<Applied> {
  const write = (body: SetupObject): Promise<SetupObject> =>
    send(api, saving(body), briefRetries(options));
  const found = await read(api, wanted, options);
  if (!found) return { action: "created", object: await write(wanted) };
  const extended = extend(found, wanted);
  if (!extended) return { action: "unchanged", object: found };
  return { action: "updated", object: await write(extended) };
}

async function read(
  api: Api,
  wanted: SetupObject,
  options: CallOptions,
): Promise<SetupObject | undefined> {
  try {
    const request = { path: objectPath(wanted) };
    return await unlessAbsent(send<SetupObject>(api, request, firstContact(options)));
  } catch (error) {
    // A caller may manage a namespace's roles without the right to read the namespace itself.
    if (wanted.kind === "Namespace" && hasStatus(error, 403)) return wanted;
    throw error;
  }
}

/** The existing object with what it lacks; undefined if it lacks nothing. */
function extend(found: SetupObject, wanted: SetupObject): SetupObject | undefined {
  if (
    found.roleRef?.name !== wanted.roleRef?.name || found.roleRef?.kind !== wanted.roleRef?.kind
  ) {
    const { name, namespace } = wanted.metadata;
    const message = `The RoleBinding ${name} in namespace ${namespace} binds another role; ` +
      "delete it and run this again";
    throw new SparkOnK8SError("operation_error", message);
  }
  const rules = (wanted.rules ?? []).flatMap((rule) => uncovered(rule, found.rules ?? []));
  if (rules.length > 0) return { ...found, rules: [...found.rules ?? [], ...rules] };
  const subjects = (wanted.subjects ?? []).filter(({ kind, name, namespace }) =>
    !found.subjects?.some((had) =>
      had.kind === kind && had.name === name && had.namespace === namespace
    )
  );
  if (subjects.length > 0) return { ...found, subjects: [...found.subjects ?? [], ...subjects] };
}

function uncovered(rule: V1PolicyRule, existing: V1PolicyRule[]): V1PolicyRule[] {
  const granted = existing.filter(({ apiGroups, resources, resourceNames }) =>
    overlap(apiGroups, rule.apiGroups) && overlap(resources, rule.resources) &&
    !resourceNames?.length
  ).flatMap(({ verbs }) => verbs);
  const verbs = rule.verbs.filter((verb) => !granted.includes(verb));
  return verbs.length > 0 ? [{ ...rule, verbs }] : [];
}

function overlap(left: readonly string[] = [], right: readonly string[] = []): boolean {
  return left.some((name) => right.includes(name));
}

function remove(api: Api, object: SetupObject): Promise<unknown> {
  const body = { preconditions: { uid: object.metadata.uid } };
  return api.request({ method: "DELETE", path: objectPath(object), body });
}
