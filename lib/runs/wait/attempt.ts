import type { Api } from "../../kube/api.ts";
import { cleanUpRetries, unlessForbidden } from "../../kube/requests.ts";
import type { LivePod } from "../../pod/types.ts";
import { failureText } from "../../support/abort.ts";
import { hasStarted, liveSidecars } from "../../model/driver.ts";
import { deleteOrphans } from "../../model/executors.ts";
import { type Finding, isError } from "../../model/finding.ts";
import { fromPod } from "../../model/from-pod.ts";
import { recordOutcome } from "../../model/key-record.ts";
import type { Outcome } from "../../model/outcome.ts";
import { DriverWait } from "./context.ts";
import { reportOnDriver } from "./ending.ts";
import { cannotStart, giveUp, type OnAbort } from "./give-up.ts";
import { LogRelay } from "./log-relay.ts";
import { followDriver } from "./machine.ts";
import type { KnownRunReport, WaitOptions } from "./types.ts";

/** Follows one driver and its log until `signal` aborts, and then reports and cleans up. */
export async function waitForAttempt(
  api: Api,
  driver: LivePod,
  options: WaitOptions,
  signal: AbortSignal,
  onAbort?: OnAbort,
): Promise<KnownRunReport> {
  const wait = new DriverWait(api, driver, options);
  using log = new LogRelay(wait);
  const detail = await followDriver(wait, signal, (pod) => hasStarted(pod) && log.start());
  if (detail.kind === "ended") await log.drain(signal);
  else log[Symbol.dispose]();
  const seen = await reportOnDriver(wait, detail);
  const report = await giveUp(wait, fromPod(wait.pod), seen, detail, onAbort);
  const cause = report.findings.find(isError);
  if (detail.kind === "ended") await cleanUp(wait, detail.outcome, report.findings);
  else if (report.stopped === "killed" && cannotStart(detail) && cause) {
    await cleanUp(wait, { status: "Failed", reason: "Killed" }, [cause]);
  }
  return report;
}

/** Records the outcome of a keyed run, removes orphaned executors, and warns of what is left. */
async function cleanUp(wait: DriverWait, outcome: Outcome, findings: Finding[]): Promise<void> {
  const { api, pod, run, options, say } = wait;
  const [ended, retries] = [{ ...fromPod(pod, outcome), findings }, cleanUpRetries(options)];
  const warn = (reason: string, what: string) => (error: unknown): void =>
    say("warning", { reason, message: `Cannot ${what}: ${failureText(error)}` });
  await Promise.all([
    recordOutcome(api, ended, { ...options, signal: retries.signal })
      .catch(warn("NotRecorded", "record the outcome")),
    hasStarted(pod) && !ended.isDeleting && unlessForbidden(deleteOrphans(api, pod, retries))
      .catch(warn("OrphansLeft", "remove leftover executors")),
  ]);
  if (outcome.status === "Succeeded") findings.forEach((finding) => say("warning", finding));
  const sidecars = liveSidecars(pod);
  if (sidecars.length === 0 || ended.isDeleting) return;
  const message = `The sidecar ${sidecars.join(", ")} keeps the pod running`;
  say("warning", { reason: "SidecarRunning", message, advice: { action: "kill", run } });
}
