// Explains a task that fails because executors lack something that the driver has.
import { FILES_DIRECTORY } from "../job/files.ts";
import type { Cause } from "../model/finding.ts";
import type { Side } from "./causes/fixes.ts";
import { containerAt, listAt, localPaths, mountAt } from "./causes/pods.ts";

/** What is said in place of a rule's own words. */
type Gap = Pick<Cause, "cause" | "message" | "setting" | "suggestion">;

/** An exception that no rule knows may name a path or a variable for any other reason too. */
const SOUNDS_LACKING =
  /not (?:be )?(?:found|set|defined|exist)|must be set|missing|unset|undefined|required|no such|(?:cannot|could not|unable to|failed to) (?:open|find|read|create)/i;

/** `cause` is what the rules made of the exception, if anything. */
export function onlyOnDriver(side: Side, text: string, cause?: string): Gap | undefined {
  if (side.role !== "executor" || !side.executor) return undefined;
  const isAbout = (kind: RegExp): boolean => cause ? kind.test(cause) : SOUNDS_LACKING.test(text);
  return (isAbout(/^path_|^read_only/) ? volumeGap(side, text, cause) : undefined) ??
    (isAbout(/^variable_/) ? variableGap(side, text) ?? propertyGap(side, text) : undefined);
}

function volumeGap(side: Side, text: string, cause = "path_missing"): Gap | undefined {
  const [gap] = localPaths(text).flatMap((path) => {
    const own = mountAt({ ...side, role: "driver" }, path)?.mount.mountPath;
    const shared = mountAt(side, path)?.mount.mountPath ?? "";
    return own && shared.length < own.length ? { path, mountPath: own } : [];
  });
  // Kubernetes mounts the account's token in executors too, unasked.
  if (!gap || gap.mountPath.includes("/secrets/kubernetes.io/")) return undefined;
  if (gap.mountPath === FILES_DIRECTORY) {
    return {
      cause,
      message: `A task uses a path in ${FILES_DIRECTORY}, which only the driver has`,
      setting: null,
      suggestion: "Executors have shipped files in their working directory, so open them there " +
        "by their names. Spark's own readers need a bucket or a shared volume",
    };
  }
  const isState = /\/state\/\d+\/\d+/.test(gap.path);
  return {
    cause,
    message: `${
      isState ? "Executors write the stream's state to its checkpoint too" : "A task uses a path"
    }, in a volume that only the driver mounts: ${gap.mountPath}`,
    setting: "executor_volume_mounts",
    suggestion: "Use an object store, or mount the volume in executors too, with " +
      "executor_volume_mounts. What they write needs a shared volume, such as a ReadWriteMany claim",
  };
}

/** The first of the driver's names that executors lack and that stands in a text as a word. */
function named(text: string, own: string[], shared: string[]): string | undefined {
  const words = new Set(text.match(/\w+(?:[.-]\w+)*/g));
  return own.find((name) => words.has(name) && !shared.includes(name));
}

function variableGap(side: Side, text: string): Gap | undefined {
  const own = containerAt({ ...side, role: "driver" })?.env ?? [];
  const { env = [], envFrom = [] } = containerAt(side) ?? {};
  // Spark sets its own variables, and a lower-case name is as likely a column's or a key's.
  const names = own.map(({ name }) => name).filter((name) => /^(?!SPARK_)[A-Z\d_]{3,}$/.test(name));
  const name = named(text, names, env.map(({ name }) => name));
  if (!name || envFrom.length > 0) return undefined;
  const secret = own.find((it) => it.name === name)?.valueFrom?.secretKeyRef;
  const setting = secret ? "env_from_secrets" : "env";
  return {
    cause: "variable_missing",
    message: `A task needs the variable ${name}, which only the driver has`,
    setting,
    suggestion: `Set ${name} in ${setting}, which executors get too, ` +
      "or read it in the driver and pass its value to the task",
  };
}

function propertyGap(side: Side, text: string): Gap | undefined {
  const [own, shared] = ["driver", "executor"].map((role) =>
    listAt(side, `spark.${role}.extraJavaOptions`, " ")
      .flatMap((option) => /^-D(\w+[._][\w.-]+)=/.exec(option)?.[1] ?? [])
  );
  const name = named(text, own, shared);
  return name === undefined ? undefined : {
    cause: "variable_missing",
    message: `A task needs the Java property ${name}, which only the driver has`,
    setting: "spark_conf",
    suggestion: "Set it in spark.executor.extraJavaOptions too",
  };
}
