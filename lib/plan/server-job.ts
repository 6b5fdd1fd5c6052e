import { normalize } from "pathe";
import type { Shipment } from "../job/files.ts";
import type { JobFile, JobSelection } from "../job/job-file.ts";
import type { Job } from "../job/job.ts";
import { asServer, SERVER_LAYER } from "../job/server.ts";
import { shippedName } from "./steps/application/shipped-names.ts";

/** A job file's server: the job without its application. */
export function serverJob(file: JobFile, chosen: JobSelection): Job {
  const selection = { ...chosen, forServer: true };
  const { app_path = "" } = file.job(selection).settings;
  const job = file.job({ ...selection, overrides: [...selection.overrides ?? [], SERVER_LAYER] });
  // A script runs on the client, where it is edited all the time. A jar stays, since the server can use its classes.
  const script = app_path.endsWith(".py") && (shippedName(app_path) ?? normalize(app_path));
  return asServer(script ? { ...job, shipment: without(job.shipment, script) } : job);
}

/** A file inside a shipped folder stays. */
function without(shipment: Shipment, name: string): Shipment {
  const file = shipment.byName.get(name);
  if (!file || name.includes("/")) return shipment;
  return {
    ...shipment,
    files: shipment.files.filter((each) => each !== file),
    items: shipment.items.filter((item) => item.name !== name),
    byName: new Map([...shipment.byName].filter(([, each]) => each !== file)),
    size: shipment.size - file.size,
  };
}
