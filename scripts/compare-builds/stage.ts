// Plays one scenario with each build in turn, in the same namespace, and pairs what they did.
import { isDeepStrictEqual } from "node:util";
import {
  cluster,
  type Json,
  type Namespace,
  SMALL_PODS,
  until,
} from "../../tests/support/cluster.ts";
import { folder, jobData } from "../../tests/support/files.ts";
import { type Build, type Command, type Observation, withFlags } from "./build.ts";
import type { Pair } from "./differences.ts";
import { maskClock, maskRun } from "./masks.ts";

export type Scenario = (stage: Stage) => Promise<void>;

const KINDS = ["cronjobs", "jobs", "pods", "services", "configmaps", "secrets"];
const READ_TRIES = 8;

export class Stage implements Disposable {
  readonly ns: Namespace;
  readonly files: ReturnType<typeof folder> = folder();
  readonly pairs: Pair[] = [];
  readonly #builds: Build[];
  #actor: Build;
  #seen: { title: string; observation: Observation }[] = [];

  constructor(builds: Build[], ns: Namespace) {
    this.ns = ns;
    this.#builds = builds;
    this.#actor = builds[0];
  }

  async playWithEach(scenario: Scenario): Promise<void> {
    const before = await this.play(scenario, this.#builds[0]);
    await this.#clear();
    const after = await this.play(scenario, this.#builds[1]);
    for (const [index, { title, observation }] of before.entries()) {
      this.pairs.push({ title, before: observation, after: after[index].observation });
    }
  }

  async play(
    scenario: Scenario,
    actor: Build,
  ): Promise<{ title: string; observation: Observation }[]> {
    this.#actor = actor;
    this.#seen = [];
    await scenario(this);
    return this.#seen;
  }

  /** Runs a command with the build whose turn it is. Another exit code ends the comparison. */
  async run(command: Command, exitCode = 0): Promise<Json> {
    const observation = await this.#actor.run(this.#aimed(command));
    const title = command.args.join(" ");
    if (observation.exit_code !== exitCode) {
      const build = this.#actor === this.#builds[0] ? "BEFORE" : "AFTER";
      throw new Error(
        `${build} did not exit ${exitCode}: ${title}\n${JSON.stringify(observation)}`,
      );
    }
    // Progress depends on timing, so only the result is compared.
    this.note(title, { exit_code: exitCode, output: observation.output });
    return observation.output;
  }

  note(title: string, observation: Observation): void {
    this.#seen.push({ title, observation: maskRun(observation) });
  }

  /**
   * Both builds read the very same runs, so IDs and times must agree too. The first build reads
   * twice, to tell a difference between the builds from a change in the cluster.
   */
  async read(...commands: Command[]): Promise<void> {
    const [first, second] = this.#builds;
    for (const command of commands) {
      const ask = async (build: Build): Promise<Observation> =>
        maskClock(await build.run(this.#aimed(command)));
      for (let tries = 1;; tries++) {
        const [before, after] = [await ask(first), await ask(second)];
        const agree = isDeepStrictEqual(before, after);
        if (!agree && tries < READ_TRIES && !isDeepStrictEqual(before, await ask(first))) continue;
        this.pairs.push({ title: `${command.args.join(" ")} (the same runs)`, before, after });
        break;
      }
    }
  }

  /** Notes the objects in the namespace, without what the cluster itself keeps changing. */
  async noteObjects(title: string, kinds: string[] = KINDS): Promise<void> {
    const resources: object[] = [];
    for (const kind of kinds) {
      const items = (await this.ns.list(kind))
        .filter(({ metadata }) => metadata.name !== "kube-root-ca.crt")
        .map((
          { metadata: { name, labels, annotations, ownerReferences }, spec, data, binaryData },
        ) => ({
          metadata: { name, labels, annotations, ownerReferences },
          spec,
          data: data?.["record.json"]
            ? { ...data, "record.json": JSON.parse(data["record.json"]) }
            : data,
          binaryData,
        }));
      const order = (item: Json): string => maskRun(item.metadata.name);
      resources.push(...items.sort((left, right) => order(left).localeCompare(order(right))));
    }
    this.note(`the objects ${title}`, { output: { resources } });
  }

  /**
   * Writes a job file, and returns its path. A script takes the place of Spark, whose launcher runs
   * it as `spark-env.sh` before any JVM starts.
   */
  job(name: string, script: string | null, spec: object = {}, rest: object = {}): string {
    const scripted = script !== null && {
      files: [this.files.write(`${name}/spark-env.sh`, `${script}\nexit\n`)],
      spark_conf: {
        ...SMALL_PODS,
        "spark.kubernetes.driverEnv.SPARK_CONF_DIR": "/opt/spark/job-files",
      },
    };
    const base = {
      image: cluster.image,
      namespace: this.ns.name,
      spark_conf: SMALL_PODS,
      driver_resources: { memory: 512, memory_overhead: 384 },
      ...scripted,
    };
    return this.files.write(`${name}.yaml`, jobData({ ...base, ...spec }, rest, name));
  }

  #aimed(command: Command): Command {
    const env = { KUBECONFIG: cluster.kubeconfig, PATH: Deno.env.get("PATH") ?? "" };
    const isAimed = command.args.includes("-n");
    return { ...isAimed ? command : withFlags(command, "-n", this.ns.name), env };
  }

  async #clear(): Promise<void> {
    await until("the namespace is empty", async () => {
      const objects = await this.ns.objects();
      for (const path of objects) {
        await this.ns.delete(`${path}?gracePeriodSeconds=0&propagationPolicy=Background`);
      }
      return objects.length === 0;
    });
  }

  [Symbol.dispose](): void {
    this.files[Symbol.dispose]();
  }
}
