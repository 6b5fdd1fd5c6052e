import type { Job, Settings } from "../../job/job.ts";
import { DEFAULT_NAMESPACE } from "../../job/settings.ts";
import type { Blame } from "../../pod/check.ts";
import { type MountedVolume, mountHolding } from "../../pod/mounts.ts";
import { selectDriverContainer } from "../../pod/template.ts";
import type {
  PodGroup,
  V1ConfigMap,
  V1Container,
  V1EnvVar,
  V1Volume,
  V1VolumeMount,
} from "../../pod/types.ts";
import { Conf } from "../../spark/conf.ts";
import { volumesFromConf } from "../../spark/volumes.ts";
import type { Path } from "../../support/data.ts";
import { describePlace } from "../../support/errors.ts";
import { Problems } from "../../support/problems.ts";
import { cleanName, type RunId } from "../../job/run-identity.ts";
import { controllerSetting } from "../../job/controller.ts";
import { findSecretParams, hiderOf, type SecretParam } from "../../secrets/params.ts";
import type { ImageRecipe } from "../../job/image-recipe.ts";

/** An object of the run, before it gets its namespace and the run's labels. */
export type Named<Object> = Object & { kind: string; metadata: { name: string } };

type ApplicationKind = "jvm" | "python" | "r" | "sql";

/** As in Spark, the main file's ending tells the language. */
export function applicationKind(
  { sql, app_path = "" }: Pick<Settings, "sql" | "app_path">,
): ApplicationKind {
  if (sql !== undefined) return "sql";
  return app_path.endsWith(".py") ? "python" : /\.r$/i.test(app_path) ? "r" : "jvm";
}

/** A run while it is built: what the steps read, and what they hand on to the driver pod. */
export class BuildContext {
  readonly job: Job;
  readonly id: RunId;
  /** The job's name as a label. */
  readonly name: string;
  readonly namespace: string;
  readonly kind: ApplicationKind;
  /** The setting for which the driver runs under a Job, if any. */
  readonly controlledFor: string | undefined;
  /** The container of the driver's template that runs Spark. */
  readonly templateContainer: V1Container | undefined;
  readonly secretParams: readonly SecretParam[];
  readonly problems: Problems;
  readonly conf: Conf;

  readonly env: Map<string, V1EnvVar> = new Map();
  readonly volumes: V1Volume[] = [];
  readonly mounts: V1VolumeMount[] = [];
  readonly configMaps: Named<V1ConfigMap>[] = [];
  /** What the driver's class path needs besides Spark's own jars. */
  readonly classPath: string[] = [];
  recipe?: ImageRecipe;
  mainClass: string | undefined;
  podGroup?: Named<PodGroup>;
  /** The contents of the run's Secret. */
  readonly secretData: Map<string, string> = new Map();
  /** The conf keys and settings whose values are in that Secret. */
  readonly credentialKeys: string[] = [];
  /** The credentials that were found, which no other place may show. */
  readonly credentials: Set<string> = new Set();
  /** The conf values that refer to variables, by key, already escaped for the kubelet. */
  readonly confVariables: Map<string, string> = new Map();
  /** The application's arguments that refer to variables, by index. */
  readonly argumentVariables: Map<number, string> = new Map();
  /** The settings that lost to a later layer. */
  readonly overruled: Path[] = [];

  readonly #origins = new Map<object, Path>();
  #settingsIndexed = false;

  constructor(job: Job, id: RunId) {
    this.job = job;
    this.id = id;
    this.name = cleanName(job.name);
    this.namespace = job.settings.namespace ?? DEFAULT_NAMESPACE;
    // A server's executors run its clients' Python functions.
    this.kind = job.server ? "python" : applicationKind(job.settings);
    this.mainClass = job.settings.class_name;
    this.controlledFor = controllerSetting(job.settings);
    const { driver_pod_template: template, driver_container_name: wanted } = job.settings;
    const selected = selectDriverContainer(template?.spec?.containers ?? [], wanted);
    this.templateContainer = selected && "refusal" in selected ? undefined : selected;
    this.secretParams = findSecretParams(job);
    this.problems = new Problems(job.place, job.problems, hiderOf(this.secretParams));
    this.conf = new Conf(this.problems);
  }

  /** Settles two explicit values that disagree: the later layer wins, and a tie is an error. */
  wins(challenger: Path, holder: Path): boolean {
    const lead = this.job.rank(challenger) - this.job.rank(holder);
    if (lead === 0) {
      const other = describePlace(this.job.place(holder));
      this.problems.error(challenger, `disagrees with ${other}; keep one`);
    }
    this.overruled.push(lead >= 0 ? holder : challenger);
    return lead >= 0;
  }

  /** Notes which setting a generated part of a pod comes from. */
  trace<Part extends object>(part: Part, origin: Path): Part {
    this.#origins.set(part, origin);
    return part;
  }

  /** Reports a problem with a part of a pod at the setting that it came from. */
  readonly blame: Blame = (part, message) => this.problems.error(this.pathOf(part), message);

  pathOf(part: object): Path {
    if (!this.#settingsIndexed) this.#index(this.job.settings, []);
    this.#settingsIndexed = true;
    return this.#origins.get(part) ?? [];
  }

  #index(value: unknown, path: Path): void {
    if (typeof value !== "object" || value === null) return;
    this.#origins.set(value, path);
    for (const [key, item] of Object.entries(value)) {
      this.#index(item, [...path, Array.isArray(value) ? Number(key) : key]);
    }
  }

  /** Adds a ConfigMap to the run and mounts it in the driver. */
  mountConfigMap(
    suffix: string,
    mountPath: string,
    content: Pick<V1ConfigMap, "data" | "binaryData">,
    origin: Path,
  ): void {
    const [name, volume] = [`${this.id.appId}-${suffix}`, `spark-on-k8s-${suffix}`];
    this.configMaps.push({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, ...content });
    this.mountVolume({ name: volume, configMap: { name } }, { mountPath, readOnly: true }, origin);
  }

  /** Adds a volume to the driver pod and mounts it in the driver. */
  mountVolume(volume: V1Volume, mount: Omit<V1VolumeMount, "name">, origin: Path): void {
    this.volumes.push(this.trace(volume, origin));
    this.mounts.push(this.trace({ name: volume.name, ...mount }, origin));
  }

  /** The innermost of the driver's mounts that holds a path. */
  driverMountAt(path: string): MountedVolume | undefined {
    const { driver_pod_template, driver_volume_mounts = [], volumes = [] } = this.job.settings;
    const fromConf = volumesFromConf(this.conf, "driver");
    const mounts = [
      ...this.mounts,
      ...driver_volume_mounts,
      ...fromConf.map(({ mount }) => mount),
      ...this.templateContainer?.volumeMounts ?? [],
    ];
    const all = [
      ...this.volumes,
      ...volumes,
      ...fromConf.map(({ volume }) => volume),
      ...driver_pod_template?.spec?.volumes ?? [],
    ];
    return mountHolding(path, mounts, all);
  }

  /** A variable of the container that runs Spark in the driver's template. */
  templateVariable(name: string): V1EnvVar | undefined {
    return this.templateContainer?.env?.find((variable) => variable.name === name);
  }
}
