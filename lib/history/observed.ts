import { readApplication } from "../analysis/log/read.ts";
import type { ObservedRun } from "../analysis/run.ts";
import { endRecording } from "../analysis/unended.ts";
import { gunzip } from "./compression.ts";
import type { History } from "./history.ts";

/** What a report and tuning need, as it was while the driver pod with this UID existed. */
export async function storedObservation(
  history: History,
  uid: string,
  signal?: AbortSignal,
): Promise<ObservedRun | undefined> {
  const stored = await history.ask("observation", { uid }, signal);
  if (!stored?.recording) return stored?.observed;
  const { observed, recording, has_gaps } = stored;
  const name = `the recording of ${observed.id}`;
  const app = await readApplication(name, [{ name, open: () => gunzip(recording) }]);
  endRecording(app, observed.end, has_gaps);
  return { ...observed, app };
}
