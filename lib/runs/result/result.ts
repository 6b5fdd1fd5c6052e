import type { Api } from "../../kube/api.ts";
import type { Connection } from "../../kube/connection/connection.ts";
import { briefRetries, type CallOptions } from "../../kube/requests.ts";
import type { RetryOptions } from "../../kube/retry.ts";
import { RESULT_OFFER, RESULT_WAIT_SECONDS } from "../../programs/contract.ts";
import type { LivePod } from "../../pod/types.ts";
import { type Advice, SparkOnK8SError } from "../../support/errors.ts";
import { linesOf } from "../../support/lines.ts";
import { plural } from "../../support/text.ts";
import { driverLog, runOf } from "../../model/driver.ts";
import { requirePortForward } from "../../model/rights.ts";
import type { Notice } from "../events.ts";
import type { KnownRunReport, WaitOptions } from "../wait/types.ts";
import { hasContent, PartialFile } from "../../support/partial-file.ts";

interface Offer {
  rows: number;
  size: number;
  sha256: string;
  port: number;
  /** How many cells were kept from being formulas. */
  escaped: number;
}

type ResultReport = KnownRunReport & { result_rows?: number; result_escaped_cells?: number };

/** After its offer, a driver writes only the few lines of its shutdown. */
const LOG_TAIL = 1000;

/** Fails now for what would otherwise fail only after the query has run. */
export async function checkResultFile(
  api: Api,
  namespace: string,
  file: string,
  options: CallOptions,
): Promise<void> {
  new PartialFile(file)[Symbol.dispose]();
  await requirePortForward(api, namespace, "A result file", options);
}

/** Saves the driver's result while `wait` follows the run. A failure to save it stops the wait. */
export async function waitForResult(
  api: Connection,
  driver: LivePod,
  file: string,
  options: WaitOptions,
  wait: (signal: AbortSignal) => Promise<KnownRunReport>,
): Promise<ResultReport> {
  const run = runOf(driver);
  const [over, failed] = [new AbortController(), new AbortController()];
  const { api_timeout = RESULT_WAIT_SECONDS } = options;
  const retries = { signal: over.signal, timings: { giveUpMs: api_timeout * 1000 } };
  const say = (type: Notice["type"], reason: string, message: string, advice?: Advice): unknown =>
    options.on_event?.({ type, state: "running", run, reason, message, advice });
  let saved: Offer | undefined;
  function reportWith(report: KnownRunReport, { rows, escaped }: Offer): ResultReport {
    if (escaped > 0) {
      const what = `${plural(escaped, "text cell")} in ${file} got a leading '`;
      say("warning", "CellsEscaped", `${what}, so that a spreadsheet takes none for a formula`, {
        action: "exact_csv",
      });
    }
    return { ...report, result_rows: rows, result_escaped_cells: escaped };
  }

  async function save(): Promise<void> {
    const offer = await readOffer(api, driver, true, retries);
    if (!offer) return;
    const target = { namespace: run.namespace, pod: run.driver_pod, port: offer.port };
    const onRetry: RetryOptions["onRetry"] = ({ attempt, error }) =>
      attempt === 2 && say("warning", "ResultDelayed", `${error.message}; retrying`);
    using partial = new PartialFile(file);
    const { download, endDownload } = await import("../../kube/connection/transfer.ts");
    await download(api, target, partial, offer.size, { ...retries, onRetry });
    partial.commit(offer.sha256);
    saved = offer;
    say("progress", "ResultSaved", `Saved ${plural(offer.rows, "row")} in ${file}`);
    // This lets the driver exit. Otherwise it exits later by itself.
    await endDownload(api, target, offer.size, retries).catch(() => {});
  }

  const saving = save().catch((error: unknown) => failed.abort(error));
  const report = await wait(failed.signal).finally(() => (over.abort(), saving));
  if (saved) return reportWith(report, saved);
  if (report.error) return report;

  // An earlier submit with this run key may have saved it.
  const offer = await readOffer(api, driver, false, briefRetries(options)).catch(() => undefined);
  const isThere = offer && await hasContent(file, offer.sha256);
  return isThere ? reportWith(report, offer) : requireResult(report, file);
}

/** Makes it an error if a run has succeeded, but its result was not saved. */
export function requireResult(report: ResultReport, file: string): ResultReport {
  if (report.error || report.result_rows !== undefined) return report;
  const message = `Run ${report.run.app_id} succeeded, but its rows are not in ${file}, ` +
    "and they went with its driver";
  const advice = [{ action: "rerun", rerun: "finished" } as const];
  return { ...report, error: new SparkOnK8SError("operation_error", message, { advice }) };
}

async function readOffer(
  api: Api,
  driver: LivePod,
  follow: boolean,
  retries: RetryOptions,
): Promise<Offer | undefined> {
  for await (const line of linesOf(driverLog(api, driver, { follow, tail: LOG_TAIL }, retries))) {
    const [, rows, size, sha256, port, escaped = 0] = RESULT_OFFER.exec(line) ?? [];
    if (sha256) return { rows: +rows, size: +size, sha256, port: +port, escaped: +escaped };
  }
}
