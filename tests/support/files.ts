import { dirname, join } from "pathe";

/** A temporary folder with these files in it. Objects are written as JSON, which is YAML too. */
export function folder(files: Record<string, string | Uint8Array | object> = {}) {
  const path = Deno.makeTempDirSync({ prefix: "spark-on-k8s-test-" });
  const at = (name: string) => join(path, name);
  function write(name: string, content: string | Uint8Array | object) {
    Deno.mkdirSync(dirname(at(name)), { recursive: true });
    if (content instanceof Uint8Array) Deno.writeFileSync(at(name), content);
    else {Deno.writeTextFileSync(
        at(name),
        typeof content === "string" ? content : JSON.stringify(content),
      );}
    return at(name);
  }
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { path, at, write, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

export function* filesBelow(path: string): Generator<string> {
  for (const { name, isDirectory } of Deno.readDirSync(path)) {
    if (isDirectory) yield* filesBelow(join(path, name));
    else yield join(path, name);
  }
}

/** A job file's data, valid unless `spec` makes it otherwise. */
export function jobData(spec: object = {}, rest: object = {}, name = "etl") {
  return {
    apiVersion: "spark-on-k8s/v1",
    kind: "SparkJob",
    metadata: { name },
    spec: { image: "example/spark:1", app_path: "local:///app/etl", ...spec },
    ...rest,
  };
}

/** The first seven lines of a job file. What follows them continues `spec`. */
export const JOB_HEAD = `apiVersion: spark-on-k8s/v1
kind: SparkJob
metadata:
  name: etl
spec:
  image: example/spark:1
  app_path: local:///app/etl
`;

/** A log from a real run of Spark. */
export function realLog(name: string): string {
  return Deno.readTextFileSync(new URL(`../diagnose/logs/${name}.log`, import.meta.url));
}
