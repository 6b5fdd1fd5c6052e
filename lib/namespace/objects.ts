import type { RbacV1Subject } from "@kubernetes/client-node";
import { DEFAULT_SERVICE_ACCOUNT } from "../job/settings.ts";
import { LABELS, MANAGER } from "../job/run-identity.ts";
import { checkNamespace, DNS_SUBDOMAIN } from "../pod/names.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { asRules, DRIVER_PERMISSIONS, type Permissions, SUBMITTER_PERMISSIONS } from "./roles.ts";

export interface NamespaceSetup {
  namespace: string;
  /** The drivers' account. */
  service_account?: string;
  /** Service accounts that may submit, each as `NAMESPACE:ACCOUNT`. */
  submitters?: readonly string[];
}

/** An object that a namespace needs, as plain JSON. */
export interface SetupObject {
  /** Its group and version. */
  apiVersion: string;
  /** What kind of object it is. */
  kind: "Namespace" | "ServiceAccount" | "Role" | "RoleBinding";
  /** Its name, place and labels. */
  metadata: { name: string; namespace?: string; uid?: string; labels?: Record<string, string> };
  /** What a Role allows. */
  rules?: {
    apiGroups?: string[];
    resources?: string[];
    resourceNames?: string[];
    verbs: string[];
  }[];
  /** The Role of a RoleBinding. */
  roleRef?: { apiGroup: string; kind: string; name: string };
  /** Who a RoleBinding is for. */
  subjects?: { kind: string; name: string; namespace?: string }[];
}

const RBAC = "rbac.authorization.k8s.io";
const labels = { [LABELS.managedBy]: MANAGER };

/** What a namespace needs in order to run Spark, in the order of creation. */
export function setupObjects(setup: NamespaceSetup): SetupObject[] {
  const { namespace, service_account: name = DEFAULT_SERVICE_ACCOUNT, submitters = [] } = setup;
  const driver = account(namespace, name);
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace, labels } },
    ...grant(namespace, "driver", DRIVER_PERMISSIONS, [driver]),
    ...grant(namespace, "submitter", SUBMITTER_PERMISSIONS, [...new Set(submitters)].map(parse)),
  ];
}

export function grant(
  namespace: string,
  part: string,
  permissions: Permissions,
  subjects: RbacV1Subject[],
): SetupObject[] {
  if (subjects.length === 0) return [];
  const apiVersion = `${RBAC}/v1`;
  const metadata = { name: `${MANAGER}-${part}`, namespace, labels };
  const roleRef = { apiGroup: RBAC, kind: "Role", name: metadata.name };
  return [
    { apiVersion, kind: "Role", metadata, rules: asRules(permissions) },
    { apiVersion, kind: "RoleBinding", metadata, roleRef, subjects },
  ];
}

function parse(submitter: string): RbacV1Subject {
  const parts = submitter.split(":");
  if (parts.length === 2) return account(parts[0], parts[1]);
  const message = `The submitter ${JSON.stringify(submitter)} must be written NAMESPACE:ACCOUNT`;
  throw new SparkOnK8SError("operation_error", message);
}

export function account(namespace: string, name: string): RbacV1Subject {
  checkNamespace(namespace);
  if (DNS_SUBDOMAIN.pattern.test(name)) return { kind: "ServiceAccount", name, namespace };
  const message = `The service account ${JSON.stringify(name)} ${DNS_SUBDOMAIN.message}`;
  throw new SparkOnK8SError("operation_error", message);
}
