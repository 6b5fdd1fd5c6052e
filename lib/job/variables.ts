// `env` and `env_from_secrets` stand for two conf keys each. They are written out as a job is loaded,
// so that credentials, fingerprints and every later step have one form to know.
import type { ParamUse } from "../secrets/params.ts";
import { DRIVER_ENV, EXECUTOR_ENV } from "../spark/keys.ts";
import { canonicalJson, getOwn, type Mapping, type Path } from "../support/data.ts";
import { describePlace } from "../support/errors.ts";
import type { Problems } from "../support/problems.ts";
import { type Layer, layerOf, rankOf } from "./layers.ts";

const FAMILIES = [["env", "spark_conf"], ["env_from_secrets", "spark_conf_from_secrets"]] as const;

export class Variables {
  readonly #written = new Map<string, Path>();

  /** The path by which the user gave the value at a path of the loaded settings. */
  asWritten(path: Path): Path {
    const start = this.#written.size > 0 && this.#written.get(path.slice(0, 2).join("\0"));
    return start ? [...start, ...path.slice(2)] : path;
  }

  /** Where a variable and one of its keys disagree, the later layer wins, and a tie is an error. */
  writeOut(
    settings: Partial<Record<typeof FAMILIES[number][number], Mapping>>,
    layers: readonly Layer[],
    problems: Problems,
  ): void {
    for (const [setting, family] of FAMILIES) {
      for (const [name, value] of Object.entries(settings[setting] ?? {})) {
        const conf = settings[family] ??= {};
        for (const key of keysOf(name)) {
          const [own, other] = [[setting, name], [family, key]];
          const rival = getOwn(conf, key);
          const lead = rival === undefined ? 1 : rankOf(layers, own) - rankOf(layers, other);
          if (lead > 0) {
            conf[key] = value;
            this.#written.set(other.join("\0"), own);
          } else if (lead === 0 && canonicalJson(rival) !== canonicalJson(value)) {
            const place = describePlace(layerOf(layers, other).place("spec", other));
            problems.error(own, `disagrees with ${place}; keep one`);
          }
        }
      }
      delete settings[setting];
    }
  }

  /** A param's use in a variable becomes a use in each key that the variable was written to. */
  follow(use: ParamUse): ParamUse[] {
    const [setting, name, ...rest] = use.path;
    const family = FAMILIES.find(([each]) => each === setting)?.[1];
    if (!family) return [use];
    return keysOf(String(name)).filter((key) => this.#written.has(`${family}\0${key}`))
      .map((key) => ({ ...use, path: [family, key, ...rest] }));
  }
}

function keysOf(name: string): string[] {
  return [DRIVER_ENV + name, EXECUTOR_ENV + name];
}
