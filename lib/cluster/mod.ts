// The one way into this folder. Load it with `await import()`: offline commands must not.
export { connect, type Connection } from "./connection/connect.ts";
export { diagnoseRun } from "./diagnosis/diagnose.ts";
export { asRunError } from "./runs/aborts.ts";
export { runLog } from "./runs/logs.ts";
export { pruneRuns } from "./runs/prune.ts";
export { listRuns, runStatus } from "./runs/status.ts";
export { deleteRun, killRun } from "./runs/stop.ts";
export { waitForRun } from "./wait/wait.ts";
export { submitAll } from "./submit/many.ts";
export { setupObjects } from "./access/objects.ts";
export { applySetup } from "./access/setup.ts";
export { doctor } from "./doctor/doctor.ts";
export { forwardUi } from "./ui/ui.ts";
export { UnreachableError } from "./streams/retry.ts";
