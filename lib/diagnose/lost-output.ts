// A task that writes to a local path writes to its executor's disk, and Spark reports success.
// Only the executor's own log names the path.
import type { Api } from "../kube/api.ts";
import { containerLog } from "../kube/logs.ts";
import type { LivePod } from "../pod/types.ts";
import { LineSplitter } from "../support/lines.ts";
import { runOf } from "../model/driver.ts";
import { executorContainer } from "../model/executors.ts";
import type { Finding } from "../model/finding.ts";
import { mountAt } from "./causes/pods.ts";
import { isOnDemand } from "./claims.ts";
import { findingAbout } from "./findings.ts";
import { redactorFor } from "./redaction.ts";

/** Hadoop's first algorithm leaves a task's files in `_temporary`, for the driver to move. */
const SAVED =
  /Saved output of task '\w+' to file:(?:\/\/)?(\/[^\s"]{0,500}?)(\/_temporary\/|\s|"|$)/;
const TAIL_LINES = 2000;

/** The warning, if an executor's log shows such a write. A log that cannot be read shows none. */
export async function lostOutput(
  api: Api,
  driver: LivePod,
  executor: LivePod,
  { follow, signal }: { follow?: boolean; signal: AbortSignal },
): Promise<Finding | undefined> {
  const { namespace } = runOf(driver);
  const { name: pod = "", uid } = executor.metadata ?? {};
  const container = executorContainer(executor);
  const target = { namespace, pod, uid, container, follow, tail: TAIL_LINES };
  const splitter = new LineSplitter();
  try {
    for await (const bytes of containerLog(api, target, { signal })) {
      for (const line of splitter.add(bytes)) {
        const [, path, after] = SAVED.exec(line) ?? [];
        const fate = path && fateOf(driver, executor, path, after.includes("_temporary"));
        if (!fate) continue;
        const shown = (await redactorFor(api, [driver, executor], signal))(path);
        return warning(executor, `A task wrote its output to ${shown ?? "a path"}, ${fate}`);
      }
    }
  } catch {
    return undefined;
  }
}

function fateOf(
  driver: LivePod,
  executor: LivePod,
  path: string,
  needsDriver: boolean,
): string | undefined {
  const { mount, volume } = mountAt({ driver, executor, role: "executor" }, path) ?? {};
  // A sidecar may mount a bucket into an emptyDir.
  if (mount?.mountPropagation && mount.mountPropagation !== "None") return undefined;
  if (!volume || volume.emptyDir || volume.ephemeral || isOnDemand(volume)) {
    return "which is on its executor's own disk, so the output is lost with that pod";
  }
  return needsDriver && !mountAt({ driver, role: "driver" }, path)
    ? "in a volume that the driver does not mount, so the output stays in its folder _temporary"
    : undefined;
}

function warning(executor: LivePod, message: string): Finding {
  return findingAbout(executor, {
    cause: "output_on_executor",
    reason: "OutputOnExecutor",
    severity: "warning",
    origin: "executor",
    message,
    suggestion: "Write to an object store, or to a shared volume that the driver and the " +
      "executors all mount",
  });
}
