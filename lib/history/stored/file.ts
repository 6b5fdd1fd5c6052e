import { join } from "pathe";

/** How long to wait while another process has the database locked. */
export const BUSY_MS = 5000;

export function databaseIn(folder: string): string {
  return join(folder, "history.db");
}
