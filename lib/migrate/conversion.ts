import type { GenericSchema } from "valibot";
import { describeProblem } from "../support/errors.ts";
import { DRIVER_ENV } from "../spark/keys.ts";
import { podTemplate } from "../pod/schema.ts";
import { readWithSchema } from "../support/read-with-schema.ts";
import type { Role } from "../pod/template.ts";
import type { Having, V1Container, V1Pod, V1PodSpec } from "../pod/types.ts";
import { sameValue } from "../spark/conf.ts";
import type { Mapping, Path } from "../support/data.ts";
import { formatPath } from "../secrets/path.ts";
import { type FieldFinding, type FieldStatus, STATUSES } from "./assessment.ts";

export const MERGE_THEM = "If both were meant, merge them in the draft.";

/** How well one field or option carries over. Later steps can only make it worse. */
export class Verdict {
  readonly source: string;
  status: FieldStatus = "mapped";
  /** A path under the draft's `spec`, or a whole path as text. */
  target?: Path | string;
  #notes: string[] = [];
  #alternative?: string;

  constructor(source: string) {
    this.source = source;
  }

  mapped(target: Path | string, note?: string): void {
    this.target = target;
    if (note) this.#notes.push(note);
  }

  approximated(note: string, alternative?: string): void {
    this.#settle("approximated", note, alternative);
  }

  unsupported(note: string, alternative: string): void {
    this.#settle("unsupported", note, alternative);
  }

  /** The field is left out of the draft, and the job behaves the same without it. */
  ignored(note: string): void {
    [this.status, this.target, this.#notes, this.#alternative] = [
      "ignored",
      undefined,
      [note],
      undefined,
    ];
  }

  /** Another value wins, as it did before, but the author may think that both values apply. */
  replaced(winner: string): void {
    this.ignored(`Its value is replaced by ${winner}, as it was before, and is not in the draft.`);
    [this.status, this.#alternative] = ["approximated", MERGE_THEM];
  }

  toFinding(): FieldFinding {
    const { status, target } = this;
    return {
      path: this.source,
      status,
      target: typeof target === "object" ? formatPath(["spec", ...target]) : target ?? null,
      note: [...new Set(this.#notes)].join(" ") || null,
      alternative: this.#alternative ?? null,
    };
  }

  #settle(status: FieldStatus, note: string, alternative: string | undefined): void {
    this.#notes.push(note);
    if (STATUSES.indexOf(status) > STATUSES.indexOf(this.status)) return;
    this.status = status;
    this.#alternative = alternative ?? this.#alternative;
  }
}

interface ConfValue {
  value: string;
  /** Absent for a default of the tool that we convert from. */
  verdict?: Verdict;
}

/**
 * An application as Spark's cluster mode would get it: conf, two pod templates and a few settings.
 * Each importer fills one in, and `assess` turns it into a job file.
 */
export class Conversion {
  name = "";
  readonly settings: Mapping = {};
  readonly conf: Map<string, ConfValue> = new Map();
  readonly templates: Partial<Record<Role, Having<V1Pod, "spec">>> = {};
  readonly verdicts: Verdict[] = [];
  readonly notes: string[] = [];

  verdictOn(source: string): Verdict {
    const verdict = new Verdict(source);
    this.verdicts.push(verdict);
    return verdict;
  }

  /** The verdict on the source field that gave this path of the draft, or its nearest parent. */
  verdictAt(path: Path): Verdict {
    let [best, longest]: [Verdict | undefined, number] = [undefined, 0];
    for (const verdict of this.verdicts) {
      const { target } = verdict;
      if (typeof target !== "object" || target.length <= longest) continue;
      if (target.every((step, index) => step === path[index])) {
        [best, longest] = [verdict, target.length];
      }
    }
    if (best) return best;
    const verdict = this.verdictOn(formatPath(["draft", "spec", ...path]));
    verdict.mapped(path);
    return verdict;
  }

  /** A later value wins, as on spark-submit's command line. */
  setConf(key: string, value: string, verdict?: Verdict): void {
    const earlier = this.conf.get(key);
    if (earlier && earlier.verdict !== verdict) {
      overrule(earlier.verdict, verdict, sameValue(key, earlier.value, value));
    }
    this.conf.set(key, { value, verdict });
    verdict?.mapped(["spark_conf", key]);
  }

  setDefaultConf(key: string, value: string): void {
    if (!this.conf.has(key)) this.setConf(key, value);
  }

  /** Removes a key whose value has gone to this place in the draft. */
  moveConf(key: string, target: Path, note?: string): void {
    this.takeConf(key)?.verdict?.mapped(target, note);
  }

  /** Removes a key, and returns what it held. */
  takeConf(key: string): ConfValue | undefined {
    const entry = this.conf.get(key);
    this.conf.delete(key);
    return entry;
  }

  setSetting(setting: string, value: unknown, verdict?: Verdict): void {
    if (setting in this.settings) {
      overrule(this.verdictAt([setting]), verdict, this.settings[setting] === value);
    }
    this.settings[setting] = value;
    verdict?.mapped([setting]);
  }

  setProxyUser(user: string, verdict: Verdict): void {
    this.setConf(`${DRIVER_ENV}HADOOP_PROXY_USER`, user, verdict);
    verdict.approximated("Hadoop's own variable stands in for spark-submit's --proxy-user.");
  }

  /** Takes a user's template, with Spark's container first: the one named so, or else the first. */
  setTemplate(
    role: Role,
    data: unknown,
    containerName: string | undefined,
    verdict: Verdict,
  ): void {
    verdict.mapped([`${role}_pod_template`]);
    const template = readPodPart<V1Pod>(podTemplate, data, verdict);
    const containers = [...template.spec?.containers ?? []];
    const index = containers.findIndex(({ name }) => name === containerName);
    if (index > 0) containers.unshift(...containers.splice(index, 1));
    this.templates[role] = { ...template, spec: { ...template.spec, containers } };
  }

  podSpec(role: Role): V1PodSpec {
    return (this.templates[role] ??= { spec: { containers: [] } }).spec;
  }

  /** Spark's own container in a role's template. */
  container(role: Role): V1Container {
    const container = this.podSpec(role).containers[0] ??= {} as V1Container;
    container.name ??= `spark-kubernetes-${role}`;
    return container;
  }
}

/** Settles what becomes of the earlier of two values for one thing. */
export function overrule(
  loser: Verdict | undefined,
  winner: Verdict | undefined,
  same: boolean,
): void {
  if (same) loser?.ignored("The same value is given twice.");
  else loser?.replaced(winner ? `that of ${winner.source}` : "one that the operator sets");
}

/** A fresh copy of a part of a pod, without what has the wrong shape, which is reported. */
export function readPodPart<Part>(schema: GenericSchema, data: unknown, verdict: Verdict): Part {
  const complain = (path: Path, message: string): void =>
    verdict.unsupported(
      `${describeProblem({ path: formatPath(path), message })}.`,
      "Fix it in the draft.",
    );
  return (readWithSchema(schema, data, complain) ?? {}) as Part;
}

export function podSpecPath(role: Role, ...rest: Path): Path {
  return [`${role}_pod_template`, "spec", ...rest];
}

export function containerPath(role: Role, ...rest: Path): Path {
  return podSpecPath(role, "containers", 0, ...rest);
}
