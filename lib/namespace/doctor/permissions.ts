import { corePath } from "../../kube/api.ts";
import { unlessAbsent } from "../../kube/requests.ts";
import { runsAlone } from "../../plan/build.ts";
import { DRIVER_PERMISSIONS, groupOf, type Permissions, SUBMITTER_PERMISSIONS } from "../roles.ts";
import { type CheckContext, failed, passed, setupAdvice, type Verdict, warning } from "./check.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1";

/** Without these, Spark logs an error as it stops or lacks a feature that few jobs use. */
const DRIVER_CAN_SPARE =
  /^deletecollection (services|persistentvolumeclaims)$|^(list|create) persi/;

export async function checkCaller(context: CheckContext): Promise<Verdict> {
  const kinds = context.run?.dependents.map(({ kind }) => `create ${kind.toLowerCase()}s`) ?? [];
  const rights = {
    ...SUBMITTER_PERMISSIONS,
    ...!kinds.includes("create podgroups") && { podgroups: [] },
  };
  const missing = await denied(context, rights, "selfsubjectaccessreviews", {});
  if (missing.length === 0) return passed("you may submit, wait, read logs and kill");
  const root = context.run?.root.kind ?? "Pod";
  const needed = missing.filter((right) => {
    // A build pod gets its inputs and gives its layers through a port-forward.
    if (context.run?.recipe && right.endsWith("portforward")) return true;
    if (right.endsWith("/status")) return false;
    if (right.includes("jobs")) return right.includes("cron") ? root === "CronJob" : root !== "Pod";
    return !/ (secrets|configmaps|events|pods\/portforward)$|^get services/.test(right) ||
      kinds.includes(right);
  });
  const lost = [
    missing.some((right) => / (secrets|pods\/portforward)$/.test(right)) && "use Spark Connect",
    missing.some((right) => right.endsWith("/status")) && "run or resume a deployed job",
  ].filter(Boolean).join(", or ");
  return (needed.length > 0 ? failed : warning)(
    `you may not ${missing.join(", ")}${lost && `, and so cannot ${lost}`}`,
    setupAdvice(context, true),
  );
}

export async function checkServiceAccount(context: CheckContext): Promise<Verdict> {
  const { namespace, serviceAccount, run, ask } = context;
  const path = corePath(namespace, "serviceaccounts", serviceAccount);
  const found = await unlessAbsent(ask<{ automountServiceAccountToken?: boolean }>({ path }));
  if (!found) return failed(`${serviceAccount} does not exist`, setupAdvice(context));
  const mounted = run?.pod.spec?.automountServiceAccountToken ?? found.automountServiceAccountToken;
  if (mounted !== false || (run && runsAlone(run))) return passed(`${serviceAccount} exists`);
  return warning("automountServiceAccountToken is false, and a driver needs a token for executors");
}

export async function checkDriver(context: CheckContext): Promise<Verdict> {
  const { namespace, serviceAccount, run } = context;
  if (run && runsAlone(run)) return passed("the driver runs alone, and needs no rights");
  const reviews = `namespaces/${namespace}/localsubjectaccessreviews`;
  const missing = await denied(context, DRIVER_PERMISSIONS, reviews, {
    user: `system:serviceaccount:${namespace}:${serviceAccount}`,
    groups: [
      "system:serviceaccounts",
      `system:serviceaccounts:${namespace}`,
      "system:authenticated",
    ],
  });
  if (missing.length === 0) return passed(`${serviceAccount} may manage executors`);
  const verdict = missing.every((right) => DRIVER_CAN_SPARE.test(right)) ? warning : failed;
  return verdict(
    `${serviceAccount} may not ${missing.join(", ")}`,
    setupAdvice(context),
  );
}

/** Asks the server's authorizer, so that the answer holds for webhooks as well as RBAC. */
async function denied(
  { namespace, ask }: CheckContext,
  permissions: Permissions,
  reviews: string,
  subject: object,
): Promise<string[]> {
  const review = async (target: string, verb: string): Promise<string[]> => {
    const [resource, subresource] = target.split("/");
    const spec = {
      ...subject,
      resourceAttributes: { namespace, verb, group: groupOf(resource), resource, subresource },
    };
    const request = { method: "POST", path: `${REVIEWS}/${reviews}`, body: { spec } } as const;
    const { status } = await ask<{ status: { allowed: boolean } }>(request);
    return status.allowed ? [] : [`${verb} ${target}`];
  };
  const answers = Object.entries(permissions).map(async ([target, verbs]) => {
    const refused = [];
    // The verbs are checked one by one, since each parallel request costs a TLS handshake.
    for (const verb of verbs) refused.push(...await review(target, verb));
    return refused;
  });
  return (await Promise.all(answers)).flat();
}
