import { isConfCredential, repeatsCredential } from "../secrets/conf.ts";
import { isExecutorJavaOptions } from "../spark/keys.ts";
import { fromSecret } from "../pod/references.ts";
import type { V1Container, V1EnvVar } from "../pod/types.ts";
import { ROLES } from "../pod/template.ts";
import { type Mapping, type Path, setOwn } from "../support/data.ts";
import { credentialsInJob, hideInData, hideInWords } from "../secrets/data.ts";
import { KnownSecrets } from "../secrets/known.ts";
import { hideEmbeddedSecrets, isCredential, MASK } from "../secrets/text.ts";
import type { Conversion } from "./conversion.ts";
import { sharedVariables } from "./variables.ts";

/** Takes every credential out of a draft. Where it can, it leaves a reference to one Secret. */
export class CredentialRemover {
  readonly #conversion: Conversion;
  readonly #secret: string;
  readonly #keys = new Map<string, string>();
  readonly #known: KnownSecrets;

  constructor(conversion: Conversion) {
    this.#conversion = conversion;
    this.#secret = `${conversion.name}-credentials`;
    const { conf, settings, templates } = conversion;
    const entries = [...conf].map(([key, { value }]) => ({ key, value }));
    this.#known = new KnownSecrets(credentialsInJob([settings, templates], entries));
  }

  /** Runs before conf keys are lifted into settings. */
  fromConf(): void {
    const conversion = this.#conversion;
    // One key of the Secret serves a variable that both roles have.
    const shared = new Map(
      sharedVariables([...conversion.conf.keys()], (key) => conversion.conf.get(key)?.value)
        .flatMap(({ name, keys }) => keys.map((key) => [key, name])),
    );
    for (const [key, entry] of [...conversion.conf]) {
      const repeats = repeatsCredential(key, entry.value, this.#known);
      if (!repeats && !isConfCredential(key, entry.value)) continue;
      const path = ["spark_conf", key];
      if (isExecutorJavaOptions(key)) {
        entry.value = this.#expandFromSecret(entry.value, conversion.container("executor"), path);
        continue;
      }
      const name = shared.get(key) ?? key;
      const reference = { name: this.#secret, key: this.#keyFor(name, entry.value, path) };
      setOwn((conversion.settings.spark_conf_from_secrets ??= {}) as Mapping, key, reference);
      conversion.moveConf(key, ["spark_conf_from_secrets", key]);
    }
  }

  /** Runs after the templates have been added to the settings. */
  fromSettings(): void {
    const { settings, templates, notes } = this.#conversion;
    for (const role of ROLES) {
      for (const list of ["containers", "initContainers"] as const) {
        templates[role]?.spec?.[list]?.forEach((container, index) => {
          this.#fromContainer(container, [`${role}_pod_template`, "spec", list, index]);
        });
      }
    }
    hideInData(settings, this.#known, (path) => this.#mask(path));
    if (this.#keys.size === 0) return;
    const keys = [...this.#keys.keys()].join(", ");
    notes.push(`Before submitting, create the Secret ${this.#secret} with the keys: ${keys}.`);
  }

  #fromContainer(container: V1Container, path: Path): void {
    container.env &&= container.env.map((variable): V1EnvVar => {
      const { name, value } = variable;
      if (typeof value !== "string") return variable;
      if (!isCredential(String(name), value) && !this.#known.isIn(value)) return variable;
      return fromSecret(name, this.#secret, this.#keyFor(name, value, [...path, "env"]));
    });
    for (const field of ["command", "args"] as const) {
      container[field] &&= hideInWords(
        container[field],
        this.#known,
        (secret) => this.#variableFor(secret, container, [...path, field]),
      );
    }
  }

  #expandFromSecret(text: string, container: V1Container, path: Path): string {
    const replace = (secret: string): string => this.#variableFor(secret, container, path);
    return this.#known.hide(hideEmbeddedSecrets(text, replace), replace);
  }

  /** Gives the container a variable from the Secret, which the kubelet expands in its place. */
  #variableFor(secret: string, container: V1Container, path: Path): string {
    const name = this.#keyFor("CREDENTIAL", secret, path);
    const env = container.env ??= [];
    if (!env.some((variable) => variable.name === name)) {
      env.push(fromSecret(name, this.#secret, name));
    }
    return `$(${name})`;
  }

  #keyFor(name: string, value: string, path: Path): string {
    const stem = name.replace(/[^-.\w]/g, "_").slice(0, 200);
    let key = stem;
    for (let number = 2; (this.#keys.get(key) ?? value) !== value; number++) {
      key = `${stem}_${number}`;
    }
    this.#keys.set(key, value);
    this.#conversion.verdictAt(path).approximated(
      `A credential is left out; the draft reads it from the key ${key} of the Secret ${this.#secret}.`,
      `Create the Secret ${this.#secret} in the job's namespace.`,
    );
    return key;
  }

  #mask(path: Path): string {
    this.#conversion.verdictAt(path).unsupported(
      `A credential is replaced by ${MASK}: nothing can fill it in from a Secret here.`,
      "Put it in a Secret, name that in env_from_secrets, and read it from the environment.",
    );
    return MASK;
  }
}
