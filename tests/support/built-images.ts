import { cluster } from "./cluster.ts";
import { outputOf } from "./lake.ts";

/** The settings of a job with `build`. All tests share one repository, and so one class archive. */
export async function buildSettings() {
  const image = (await outputOf(cluster.registry, [])).trim();
  return { image, build: { repository: `${image.split("/")[0]}/built` } };
}
