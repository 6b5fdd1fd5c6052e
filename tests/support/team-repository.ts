import { join } from "pathe";
import { jobData } from "./files.ts";
import { git, initRepository } from "./git.ts";

/** A committed repository of scheduled jobs that share their defaults, and are due only on leap days. */
export function teamRepository(path: string, team: string, count: number, spec: object) {
  const write = (name: string, data: object) =>
    Deno.writeTextFileSync(join(path, name), JSON.stringify(data));
  const writeDefaults = (memory: number) =>
    write("defaults.yaml", {
      apiVersion: "spark-on-k8s/v1",
      kind: "SparkDefaults",
      spec: { schedule: "0 0 29 2 *", executor_resources: { memory }, ...spec },
      profiles: { staging: {}, production: { spec: { executor_instances: { initial: 10 } } } },
    });
  const writeJob = (number: number, name: string) => {
    const own = { image: undefined, app_path: undefined, sql_file: `${number}.sql` };
    write(`jobs/${number}.yaml`, jobData(own, { extends: "../defaults.yaml" }, name));
    Deno.writeTextFileSync(join(path, `jobs/${number}.sql`), `SELECT ${number}`);
  };
  Deno.mkdirSync(join(path, "jobs"), { recursive: true });
  writeDefaults(1024);
  const names = Array.from({ length: count }, (_, number) => `${team}-${number}`);
  names.forEach((name, number) => writeJob(number, name));
  initRepository(path);
  git(path, "remote", "add", "origin", `git@example.com:acme/${team}.git`);
  return {
    names,
    jobs: join(path, "jobs"),
    /** Renames the first job, deletes the second, and gives every executor 1,024 MiB more. */
    change() {
      writeJob(0, `${team}-renamed`);
      Deno.removeSync(join(path, "jobs/1.yaml"));
      writeDefaults(2048);
    },
  };
}
