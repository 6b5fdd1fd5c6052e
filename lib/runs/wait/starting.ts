import { hasNativeSidecar, isTerminal } from "../../kube/pod-status.ts";
import { rereadPod } from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { sleep } from "../../support/abort.ts";
import { poll } from "../../support/poll.ts";
import { listEvents, pullUnderWay } from "../../kube/events.ts";
import type { PodEvent } from "../../diagnose/events.ts";
import { podFindings } from "../../diagnose/findings.ts";
import { hasStarted } from "../../model/driver.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { stopReason } from "../../model/outcome.ts";
import {
  type Activity,
  type DriverWait,
  type EndingDetail,
  needsFixing,
  stallTimer,
} from "./context.ts";

/** Most drivers start within this time, and their events are then never read. */
const POLL_MS = 3000;

/** Says what the driver is waiting for, and gives up if only a person can fix it. */
export function starting(wait: DriverWait): Activity {
  const [progress, warning] = [wait.reporter({ remind: true }), wait.reporter({ remind: true })];

  function report(events: PodEvent[]): Finding[] {
    const findings = podFindings(wait.pod, "driver", events);
    const pull = pullUnderWay(events);
    if (pull) progress("progress", { reason: "Pulling", message: pull });
    else if (findings.length === 0) progress("progress", stageOf(wait.pod));
    else warning("warning", findings[0]);
    return findings;
  }

  async function untilStalled(signal: AbortSignal): Promise<EndingDetail> {
    const stallMs = wait.limitMs("stall_timeout");
    const stalledFor = stallTimer();
    const everyMs = Math.min(POLL_MS, stallMs / 2, wait.limitMs("report_interval"));
    await sleep(everyMs, signal);
    await poll({ everyMs, signal }, async () => {
      const read = wait.pod.spec.nodeName
        ? listEvents(wait.api, wait.pod, wait.retries(signal))
        : Promise.resolve([]);
      const events = await wait.optional("the driver's events", read, signal) ?? [];
      signal.throwIfAborted();
      const obstacle = report(events).find(needsFixing);
      const overdue = stalledFor(obstacle && `${obstacle.code} ${obstacle.container}`) >= stallMs;
      return overdue && !pullUnderWay(events) && await isStillStarting(wait, signal);
    });
    return { kind: "stalled" };
  }

  async function untilTimeout(seconds: number, signal: AbortSignal): Promise<EndingDetail> {
    await sleep(seconds * 1000, signal);
    await poll({ everyMs: POLL_MS, signal }, () => isStillStarting(wait, signal));
    return { kind: "startup_timeout" };
  }

  const { startup_timeout } = wait.options;
  return {
    observe(): EndingDetail | void {
      const hopeless = report([]).some((each) =>
        each.reason === "InvalidImageName" && isError(each)
      );
      if (hopeless) return { kind: "stalled" };
    },
    run: (signal) =>
      Promise.race([
        untilStalled(signal),
        ...startup_timeout ? [untilTimeout(startup_timeout, signal)] : [],
      ]),
  };
}

/** While the API was out of reach, the driver may have started, or even finished. */
async function isStillStarting(wait: DriverWait, signal: AbortSignal): Promise<boolean> {
  const pod = await rereadPod(wait.api, wait.pod, wait.retries(signal));
  return pod !== undefined && !hasStarted(pod) && !stopReason(pod) && !isTerminal(pod);
}

function stageOf(pod: LivePod): { reason: string; message: string } {
  const { nodeName, schedulingGates = [] } = pod.spec;
  if (schedulingGates.length > 0) {
    const gates = schedulingGates.map(({ name }) => name).join(", ");
    return { reason: "SchedulingGated", message: `The driver is held by ${gates}` };
  }
  if (!nodeName) return { reason: "WaitingForNode", message: "The driver is waiting for a node" };
  const init = pod.status?.initContainerStatuses?.find(({ name, state, started }) =>
    state?.running && !(started && hasNativeSidecar(pod, name))
  );
  return init
    ? {
      reason: "PodInitializing",
      message: `The driver is waiting for its init container ${init.name}`,
    }
    : { reason: "ContainerCreating", message: `The driver is starting on node ${nodeName}` };
}
