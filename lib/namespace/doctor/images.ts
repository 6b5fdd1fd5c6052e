// The checks of a job with `build`.
import { checkPush, findImage } from "../../images/job-image.ts";
import { removePod } from "../../images/pod/lifecycle.ts";
import { buildPodSpec } from "../../images/pod/spec.ts";
import type { ImageOptions } from "../../images/types.ts";
import type { ImageRecipe } from "../../job/image-recipe.ts";
import { type Api, saving } from "../../kube/api.ts";
import { allStatuses } from "../../kube/pod-status.ts";
import { briefRetries, rereadPod, send } from "../../kube/requests.ts";
import type { RunPlan } from "../../plan/build.ts";
import type { LivePod } from "../../pod/types.ts";
import { SparkOnK8SError } from "../../support/errors.ts";
import { poll } from "../../support/poll.ts";
import { type Check, failed, passed, runCheck, skipped, type Verdict } from "./check.ts";

const PROBE_SECONDS = 30;
const PULL_FAILED = /^(?:ErrImagePull|ImagePullBackOff)$/;
/** How containerd and CRI-O say that a registry let them look, and had no such image. */
const NO_SUCH_IMAGE = /code = NotFound|: not found\b|manifest unknown/;

export async function checkImage(
  api: Api,
  run: RunPlan,
  recipe: ImageRecipe,
  options: ImageOptions,
): Promise<Check[]> {
  const ofRegistry = (name: string, check: () => Promise<string>): Promise<Check> =>
    check().then(passed, (error: unknown) => {
      if (!(error instanceof SparkOnK8SError) || options.signal?.aborted) throw error;
      return failed(error.message.replaceAll("\n", ". "));
    }).then((verdict) => ({ name, ...verdict }));
  const checks = await Promise.all([
    ofRegistry("image", async () => {
      const image = await findImage(recipe, options);
      return image ? `${image.reference} is built` : `it would be built on ${recipe.base}`;
    }),
    ofRegistry("push", async () => {
      await checkPush(recipe.repository, options);
      return `you may push to ${recipe.repository}`;
    }),
    runCheck("pull", () => checkPull(api, run, recipe, options)),
  ]);
  return checks.flat();
}

/**
 * A node may have credentials, mirrors and authorities of its own, so only a node can tell. The pod
 * asks for a digest that no image has: nothing is downloaded or run, and the refusal says why.
 */
async function checkPull(
  api: Api,
  plan: RunPlan,
  recipe: ImageRecipe,
  options: ImageOptions,
): Promise<Verdict> {
  const { image = "", ...driver } = plan.pod.spec.containers[0];
  const request = { plan, recipe: { ...recipe, secret: undefined }, image, architecture: "" };
  const probe = buildPodSpec(request, []);
  const { name, securityContext } = probe.spec.containers[0];
  probe.spec = {
    ...probe.spec,
    activeDeadlineSeconds: 2 * PROBE_SECONDS,
    nodeSelector: plan.pod.spec.nodeSelector,
    containers: [{ name, image, securityContext, resources: driver.resources }],
  };
  const retries = briefRetries(options);
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => removePod(api, probe, options));
  const created = await send<LivePod>(api, saving(probe), retries);
  const limits = { everyMs: 250, limitMs: PROBE_SECONDS * 1000, signal: options.signal };
  const refusal = await poll(limits, async () => {
    const pod = await rereadPod(api, created, retries);
    const waiting = pod && allStatuses(pod)[0]?.state?.waiting;
    return PULL_FAILED.test(waiting?.reason ?? "") ? waiting?.message : undefined;
  });
  if (refusal === undefined) return skipped(`no node tried to pull within ${PROBE_SECONDS} s`);
  if (NO_SUCH_IMAGE.test(refusal)) return passed(`a node may pull from ${recipe.repository}`);
  const reason = refusal.replaceAll(image, recipe.repository);
  return failed(
    `a node cannot pull from ${recipe.repository} (${reason}); if the registry needs a login, ` +
      "name a Secret in spark.kubernetes.container.image.pullSecrets",
  );
}
