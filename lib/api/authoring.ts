import { basename } from "pathe";
import { API_VERSION, KIND } from "../job/schema.ts";
import { cleanName } from "../job/run-identity.ts";
import { writeNewFile } from "../support/write-file.ts";
import { toYaml } from "../yaml/output.ts";
import { JobSpec } from "./job-spec.ts";
import { checkOptions } from "./option-check.ts";
import { TEXT } from "./option-rules.ts";

/** Values for a starter job file, which otherwise runs Spark's Pi example. */
export interface StarterOptions {
  /** A new file to write it to. */
  file?: string;
  /** The job's name; the file's name by default. */
  name?: string;
  /** The Spark image. */
  image?: string;
  /** The application's main file, such as `local:///app/etl.py`. */
  app_path?: string;
  /** `spark` unless given. */
  namespace?: string;
}

const SPARK_IMAGE = "apache/spark:4.1.2";
const SPARK_PI = "local:///opt/spark/examples/src/main/python/pi.py";

/** The text of a valid job file to start from. It never overwrites a file. */
export function initJob(options: StarterOptions = {}): string {
  checkOptions(options, { file: TEXT, name: TEXT, image: TEXT, app_path: TEXT, namespace: TEXT });
  const { file, image = SPARK_IMAGE, app_path = SPARK_PI, namespace = "spark" } = options;
  const name = options.name ?? cleanName(basename(file ?? "").replace(/\.ya?ml$/, ""));
  const text = starter(
    ...[name, image, app_path, namespace].map((value) => toYaml(value).trimEnd()),
  );
  JobSpec.fromText(text, { file });
  if (file !== undefined) writeNewFile(file, text);
  return text;
}

/** A JSON Schema of job files, for editors. */
export async function jobSchema(): Promise<object> {
  return (await import("../job/json-schema.ts")).jobFileJsonSchema();
}

function starter(...[name, image, path, namespace]: string[]): string {
  return `apiVersion: ${API_VERSION}
kind: ${KIND}
metadata:
  name: ${name}
spec:
  image: ${image}
  # A path inside the image. To try a local script, add "files: [main.py]" and
  # use local:///opt/spark/job-files/main.py.
  app_path: ${path}
  # The namespace and this account must have been set up.
  namespace: ${namespace}
  service_account: spark
  app_waiter: log # or wait, or no_wait
  driver_resources: { cpu: 1, memory: 1024 } # cores, and MiB of heap
  executor_resources: { cpu: 1, memory: 1024 }
  executor_instances: { initial: 2 }
  spark_conf:
    spark.sql.shuffle.partitions: 8
    # On a small cluster, request less than a core:
    # spark.kubernetes.driver.request.cores: 200m
    # spark.kubernetes.executor.request.cores: 200m
profiles:
  # Merged over the settings above when the profile production is chosen.
  production:
    spec:
      executor_resources: { cpu: 2, memory: 4096 }
      executor_instances: { min: 2, max: 10 }
      max_runtime: 3600 # seconds
`;
}
