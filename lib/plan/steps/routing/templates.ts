import { mapLiterals } from "../../../pod/references.ts";
import type { Role } from "../../../pod/template.ts";
import type { V1Container, V1EnvVar, V1Pod } from "../../../pod/types.ts";
import { compact } from "../../../support/data.ts";
import type { BuildContext } from "../context.ts";
import { storeAsVariable } from "./route-secrets.ts";

/**
 * A role's template, whose containers read from the run's Secret each variable and word that a
 * param has put a credential into.
 */
export function templateOf(context: BuildContext, role: Role): V1Pod | undefined {
  const setting = `${role}_pod_template` as const;
  const template = context.job.settings[setting];
  const uses = context.secretParams.flatMap(({ uses }) => uses)
    .filter(({ path }) => path[0] === setting);
  if (uses.length === 0 || !template?.spec) return template;

  const copyOf = <Part extends object>(part: Part, changes: Partial<Part>): Part =>
    context.trace({ ...part, ...compact(changes) }, context.pathOf(part));

  function rewrite(container: V1Container): V1Container {
    const added: V1EnvVar[] = [];
    const hide = (text: string): string => {
      const use = uses.find((use) => use.text === text);
      if (!use) return text;
      if (!context.credentialKeys.includes(setting)) context.credentialKeys.push(setting);
      return mapLiterals(text, (literal) => {
        const variable = storeAsVariable(context, use.param, literal, use.path);
        added.push(variable);
        return `$(${variable.name})`;
      });
    };
    const [command, args] = [container.command?.map(hide), container.args?.map(hide)];
    const env = container.env?.map((each) =>
      copyOf(each, { value: each.value && hide(each.value) })
    );
    if (added.length === 0) return container;
    // A variable sees only earlier ones.
    return copyOf(container, { command, args, env: [...added, ...env ?? []] });
  }

  const { containers, initContainers } = template.spec;
  const spec = copyOf(template.spec, {
    containers: containers?.map(rewrite),
    initContainers: initContainers?.map(rewrite),
  });
  return copyOf(template, { spec });
}
