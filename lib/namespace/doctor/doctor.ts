import type { ImageOptions } from "../../images/types.ts";
import { DEFAULT_SERVICE_ACCOUNT } from "../../job/settings.ts";
import { type Api, ApiError, corePath, hasStatus } from "../../kube/api.ts";
import { type CallOptions, firstContact, send, unlessAbsent } from "../../kube/requests.ts";
import type { RunPlan } from "../../plan/build.ts";
import { admit, sampleExecutor } from "../../runs/create/dry-run.ts";
import { gated } from "../../runs/create/objects.ts";
import { NOT_ABOUT_THE_POD } from "../fit/admission.ts";
import { account } from "../objects.ts";
import {
  type Check,
  type CheckContext,
  failed,
  passed,
  runCheck,
  setupAdvice,
  type Verdict,
} from "./check.ts";
import { checkNodes } from "./nodes.ts";
import { checkCaller, checkDriver, checkServiceAccount } from "./permissions.ts";
import { checkQuota } from "./quota.ts";
import { checkReferences } from "./references.ts";

/** A planned run, or else only the place where runs would go. */
type DoctorSubject = { run: RunPlan } | { namespace: string; service_account?: string };

/** Scheduling gates, which every submit uses, are on by default from this version. */
const OLDEST_MINOR = 27;
/** From this version, a Job can wait for its pod to end before it starts the next. */
const OLDEST_MINOR_FOR_JOBS = 29;

/** Finds what would stop a run. It leaves nothing in the cluster. */
export async function doctor(
  api: Api,
  subject: DoctorSubject,
  options: ImageOptions,
): Promise<Check[]> {
  const run = "run" in subject ? subject.run : undefined;
  const { namespace, service_account: serviceAccount = DEFAULT_SERVICE_ACCOUNT } = "run" in subject
    ? { ...subject.run, service_account: subject.run.pod.spec.serviceAccountName }
    : subject;
  account(namespace, serviceAccount);
  const ask: CheckContext["ask"] = (request) => send(api, request, firstContact(options));
  const context = { namespace, serviceAccount, run, ask };

  const checks = await runCheck("connection", () => checkConnection(api, context));
  if (checks[0].status !== "passed") return [{ ...checks[0], status: "failed" }];
  checks.push(...await runCheck("namespace", () => checkNamespace(context)));
  if (checks[1].status === "failed") return checks;
  const rest = await Promise.all([
    runCheck("caller_permissions", () => checkCaller(context)),
    runCheck("service_account", () => checkServiceAccount(context)),
    runCheck("driver_permissions", () => checkDriver(context)),
    ...run
      ? [
        checkReferences(context, run),
        runCheck("quota", () => checkQuota(context, run)),
        runCheck("admission", () => checkAdmission(api, run, options)),
        runCheck("nodes", () => checkNodes(api, run, options)),
      ]
      : [],
  ]);
  // These come last, since their pod would count against the quota and the nodes.
  const ofImage = run?.recipe &&
    await (await import("./images.ts")).checkImage(api, run, run.recipe, options);
  return [...checks, ...rest.flat(), ...ofImage ?? []];
}

async function checkConnection(
  { context: name, server }: Api,
  context: CheckContext,
): Promise<Verdict> {
  const { gitVersion = "" } = await context.ask<{ gitVersion?: string }>({ path: "/version" });
  const minor = Number(gitVersion.match(/^v1\.(\d+)/)?.[1]);
  const oldest = context.run?.root === context.run?.pod ? OLDEST_MINOR : OLDEST_MINOR_FOR_JOBS;
  if (minor < oldest) {
    return failed(`${server} runs Kubernetes ${gitVersion}; 1.${oldest} or later is needed`);
  }
  const user = await whoAmI(context);
  return passed(
    `Kubernetes ${gitVersion} at ${server}, context ${name}${user && `, as ${user}`}`,
  );
}

async function whoAmI({ ask }: CheckContext): Promise<string> {
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  type Review = { status?: { userInfo?: { username?: string } } };
  try {
    const review = await unlessAbsent(ask<Review>({ method: "POST", path, body: {} }));
    return review?.status?.userInfo?.username ?? "";
  } catch (error) {
    // A cluster may not tell the user's name, but a caller who is not logged in can do nothing.
    if (hasStatus(error, 403) && !error.message.includes("system:anonymous")) return "";
    throw error;
  }
}

async function checkNamespace(context: CheckContext): Promise<Verdict> {
  const { namespace, ask } = context;
  const found = await unlessAbsent(
    ask<{ status?: { phase?: string } }>({ path: corePath(namespace) }),
  );
  if (!found) return failed(`${namespace} does not exist`, setupAdvice(context));
  if (found.status?.phase === "Terminating") return failed(`${namespace} is being deleted`);
  return passed(`${namespace} exists`);
}

/** Policies such as Pod Security, for the pods of both roles. */
async function checkAdmission(api: Api, plan: RunPlan, options: CallOptions): Promise<Verdict[]> {
  const objects = {
    "driver pod": gated(plan.pod),
    "executor pod": sampleExecutor(plan),
    PodGroup: plan.dependents.find(({ kind }) => kind === "PodGroup"),
  };
  const verdicts = await Promise.all(
    Object.entries(objects).map(async ([name, object]): Promise<Verdict[]> => {
      try {
        return object && await admit(api, object, plan, options)
          ? [passed(`the ${name} would be admitted`)]
          : [];
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // Other checks report these refusals in more detail.
        if (NOT_ABOUT_THE_POD.test(error.message)) return [];
        return [failed(error.message.replace("\n", ". "))];
      }
    }),
  );
  return verdicts.flat();
}
