import { type RunPlan, runsAlone } from "../../plan/build.ts";
import { KEYS } from "../../spark/keys.ts";
import { getOwn, isMapping, type Mapping } from "../../support/data.ts";
import { corePath } from "../../kube/api.ts";
import { unlessAbsent } from "../../kube/requests.ts";
import {
  type Check,
  type CheckContext,
  failed,
  passed,
  runCheck,
  type Verdict,
  warning,
} from "./check.ts";

interface Reference {
  kind: string;
  name: string;
  keys: string[];
  /** The kubelet tries to pull without a missing pull Secret, which may work. */
  forPulling?: boolean;
}

/** The fields of a pod, at any depth, that name another object. */
const FIELD_KINDS: Record<string, string> = {
  secretKeyRef: "Secret",
  secretRef: "Secret",
  secret: "Secret",
  imagePullSecrets: "Secret",
  configMapKeyRef: "ConfigMap",
  configMapRef: "ConfigMap",
  configMap: "ConfigMap",
  persistentVolumeClaim: "PersistentVolumeClaim",
};

const MADE_BY_SPARK = /OnDemand|SPARK_EXECUTOR_ID/;

/** One check for each object that the run's pods need and that the run does not bring. */
export async function checkReferences(context: CheckContext, run: RunPlan): Promise<Check[]> {
  const own = run.dependents.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  const references = [
    ...referencesIn(run.pod.spec),
    ...run.recipe?.secret ? [{ kind: "Secret", name: run.recipe.secret, keys: [] }] : [],
    ...runsAlone(run) ? [] : [...referencesIn(run.executorPod?.spec), ...executorVariables(run)],
  ];
  const checks = [...Map.groupBy(references, ({ kind, name }) => `${kind} ${name}`)]
    .filter(([title]) => !own.includes(title) && !MADE_BY_SPARK.test(title))
    .map(([title, uses]) => runCheck("reference", () => checkObject(context, title, uses)));
  return (await Promise.all(checks)).flat();
}

async function checkObject(
  context: CheckContext,
  title: string,
  uses: Reference[],
): Promise<Verdict> {
  const [{ kind, name }] = uses;
  const path = corePath(context.namespace, `${kind.toLowerCase()}s`, name);
  const found = await unlessAbsent(context.ask<{ data?: Mapping; binaryData?: Mapping }>({ path }));
  if (!found) {
    return (uses.every((use) => use.forPulling) ? warning : failed)(`${title} does not exist`);
  }
  const data = { ...found.data, ...found.binaryData };
  const missing = new Set(uses.flatMap(({ keys }) => keys).filter((k) => !Object.hasOwn(data, k)));
  if (missing.size === 0) return passed(`${title} exists`);
  return failed(`${title} has no key ${[...missing].join(", ")}`);
}

function referencesIn(value: unknown, field = ""): Reference[] {
  if (Array.isArray(value)) return value.flatMap((item) => referencesIn(item, field));
  if (!isMapping(value)) return [];
  const kind = getOwn(FIELD_KINDS, field) as string | undefined;
  if (!kind) return Object.entries(value).flatMap(([key, item]) => referencesIn(item, key));
  const name = value.secretName ?? value.claimName ?? value.name;
  if (value.optional === true || typeof name !== "string") return [];
  const keys = [value, value.items].flat().map((item) => getOwn(item, "key"))
    .filter((key) => typeof key === "string");
  return [{ kind, name, keys, forPulling: field === "imagePullSecrets" }];
}

/** Spark adds these to the executors' pods itself. */
function executorVariables({ command }: RunPlan): Reference[] {
  return command.conf.filter(([key]) => key.startsWith(KEYS.executor.secretKeyRefs)).map(
    ([, value]) => {
      const [name, key] = value.split(":");
      return { kind: "Secret", name, keys: [key] };
    },
  );
}
