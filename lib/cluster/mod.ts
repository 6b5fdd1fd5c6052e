// The one way into this folder. Load it with `await import()`: offline commands must not.
export { connect, type Connection } from "./connection/connect.ts";
export { diagnoseRun } from "./diagnosis/diagnose.ts";
export { asRunError } from "./runs/aborts.ts";
export { runLog } from "./runs/logs.ts";
export { pruneRuns } from "./runs/prune.ts";
export { readReceipt } from "./runs/receipts.ts";
export { listRuns, runStatus } from "./runs/status.ts";
export { deleteRun, killRun } from "./runs/stop.ts";
export { waitForRun } from "./wait/wait.ts";
