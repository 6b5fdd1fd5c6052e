import { BUILD_VARIABLES } from "../../../job/image-recipe.ts";
import { referencesIn } from "../../../pod/references.ts";
import type { PlannedPod } from "../../../pod/types.ts";
import { isCredential } from "../../../secrets/text.ts";
import type { BuildContext } from "../context.ts";

/**
 * Adds to the recipe the driver's variables that say how to reach an index or a repository. One that
 * cannot reach the build pod is an error, since pip would look for a private name on the public index.
 */
export function addBuildVariables(context: BuildContext, { spec }: PlannedPod): void {
  const { recipe, id } = context;
  if (!recipe) return;
  const variables = (spec.containers[0].env ?? []).filter(({ name }) =>
    recipe.requirements && BUILD_VARIABLES.python.test(name) ||
    recipe.packages.coordinates.length > 0 && BUILD_VARIABLES.packages.test(name)
  );
  const names = new Set(variables.map(({ name }) => name));
  for (const variable of variables) {
    const { name, value = "", valueFrom } = variable;
    const absent = referencesIn(value).find((other) => !names.has(other));
    // The run's own Secret does not exist yet.
    const isSecret = valueFrom?.secretKeyRef?.name === id.appId || isCredential(name, value) ||
      context.secretData.has(absent ?? "");
    if (!isSecret && !absent) continue;
    context.blame(
      variable,
      `${
        isSecret ? "holds a credential" : `refers to $(${absent})`
      }, which only reaches the run, ` +
        `and the build needs ${name} before it; move it to the Secret that build.secret names, ` +
        "or use env_from_secrets if the run needs it too",
    );
  }
  context.recipe = { ...recipe, variables };
}
