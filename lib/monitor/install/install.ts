import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { MONITOR_NAME, MONITOR_POD, TOKEN_KEY } from "../../history/names.ts";
import { type Api, corePath, objectPath, saving } from "../../kube/api.ts";
import { requireNamespace } from "../../kube/namespace.ts";
import {
  briefRetries,
  type CallOptions,
  readPod,
  send,
  unlessAbsent,
  unlessStatus,
} from "../../kube/requests.ts";
import { MANAGER } from "../../job/run-identity.ts";
import { annotation } from "../../model/driver.ts";
import { checkNamespace } from "../../pod/names.ts";
import { parseQuantity } from "../../pod/quantity.ts";
import type { Live } from "../../pod/types.ts";
import { isMapping, parseJson } from "../../support/data.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { poll } from "../../support/poll.ts";
import { MIB } from "../../support/read-file.ts";
import { packOwnBundle } from "./bundle.ts";
import {
  type Installation,
  metadataIn,
  monitorObjects,
  SETTINGS_ANNOTATION,
  volumeMib,
} from "./objects.ts";
import type { InstallReport, MonitorChange, MonitorObject, UninstallOptions } from "./types.ts";

type Claim = Live<V1PersistentVolumeClaim>;

const POD_GOES = { firstMs: 100, everyMs: 500, limitMs: 60_000 };

/** Creates or updates the objects. It does not wait for the pod. */
export async function applyMonitor(
  api: Api,
  namespace: string,
  given: Installation,
  options: CallOptions,
): Promise<InstallReport> {
  checkNamespace(namespace);
  await requireNamespace(api, namespace, options);
  const path = corePath(namespace, "persistentvolumeclaims", MONITOR_NAME);
  const claim = await unlessAbsent(send<Claim>(api, { path }, briefRetries(options)));
  const earlier = claim && parseJson(annotation(claim, SETTINGS_ANNOTATION) ?? "");
  const installation = { ...isMapping(earlier) && earlier, ...given };
  const objects = await monitorObjects(
    namespace,
    installation,
    await packOwnBundle(options.signal),
  );
  if (claim) objects[0].spec = grown(claim, installation, given);

  // If the server would refuse one object, none is changed.
  for (const object of objects) {
    // The server lets few bind a Role that is not there yet, and the Role's own check is as strict.
    if (object.kind !== "RoleBinding") await apply(api, object, options, "All");
  }
  const changes = [await ensureToken(api, namespace, options)];
  for (const object of objects) changes.push(await apply(api, object, options));
  return { namespace, changes, context: api.context, server: api.server };
}

/** A claim can only grow. One that the user made before the first install is used as it is. */
function grown(
  { metadata, spec = {} }: Claim,
  installation: Installation,
  given: Installation,
): object {
  const { accessModes, storageClassName, resources } = spec;
  const refuse = (why: string): never => {
    throw new SparkOnK8SError(
      "operation_error",
      `The monitor's volume claim ${metadata.name} ${why}`,
    );
  };
  if (metadata.deletionTimestamp) refuse("is being deleted; try again once it has gone");
  if (given.storage_class !== undefined && given.storage_class !== storageClassName) {
    refuse("exists with another storage class, which Kubernetes cannot change");
  }
  const [has, needs] = [resources?.requests?.storage, volumeMib(installation)];
  const isEnough = Number(parseQuantity(has, "storage")) >= needs * MIB;
  const storage = isEnough || given.max_size === undefined ? has : `${needs}Mi`;
  return { accessModes, storageClassName, resources: { requests: { storage } } };
}

/** A server-side apply, which keeps what others have added, such as tolerations. */
async function apply(
  api: Api,
  body: MonitorObject,
  options: CallOptions,
  dryRun?: "All",
): Promise<MonitorChange> {
  const [path, retries] = [objectPath(body), briefRetries(options)];
  const before = dryRun
    ? undefined
    : await unlessAbsent(send<Live<object>>(api, { path }, retries));
  const after = await send<Live<object>>(api, {
    method: "PATCH",
    path,
    query: { fieldManager: MANAGER, force: true, dryRun },
    headers: { "content-type": "application/apply-patch+yaml" },
    body,
  }, retries);
  const isSame = before?.metadata.resourceVersion === after.metadata.resourceVersion;
  const action = !before ? "created" : isSame ? "unchanged" : "updated";
  return { kind: body.kind, name: body.metadata.name, action };
}

async function ensureToken(
  api: Api,
  namespace: string,
  options: CallOptions,
): Promise<MonitorChange> {
  const stringData = { [TOKEN_KEY]: crypto.getRandomValues(new Uint8Array(32)).toHex() };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: metadataIn(namespace), stringData };
  const created = await unlessStatus([409], send(api, saving(secret), briefRetries(options)));
  return { kind: secret.kind, name: MONITOR_NAME, action: created ? "created" : "unchanged" };
}

/** Resolves once the pod has gone. It is safe to repeat. */
export async function uninstallMonitor(
  api: Api,
  namespace: string,
  options: UninstallOptions,
): Promise<InstallReport> {
  checkNamespace(namespace);
  await requireNamespace(api, namespace, options);
  const retries = briefRetries(options);
  const [claim, ...others] = await monitorObjects(namespace, {}, new Uint8Array());
  const token = { apiVersion: "v1", kind: "Secret", metadata: metadataIn(namespace) };
  const changes: MonitorChange[] = [];
  for (const object of [...others.reverse(), token, claim]) {
    const isKept = object === claim && !options.delete_history;
    const request = { method: isKept ? "GET" : "DELETE", path: objectPath(object) } as const;
    if (!await unlessAbsent(send(api, request, retries))) continue;
    const { kind, metadata: { name } } = object;
    changes.push({ kind, name, action: isKept ? "kept" : "deleted" });
  }
  const pod = { metadata: { namespace, name: MONITOR_POD } };
  await poll(
    { ...POD_GOES, signal: options.signal },
    async () => !await readPod(api, pod, retries),
  );
  return { namespace, changes, context: api.context, server: api.server };
}
