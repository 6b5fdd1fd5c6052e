import { normalize } from "pathe";
import { FILES_DIRECTORY } from "../../../job/files.ts";
import type { ShippedFile } from "../../../job/shipped-file.ts";
import type { BuildContext } from "../context.ts";

/** The name of the shipped file that a path or URL leads to. */
export function shippedName(uri: string): string | undefined {
  return /^(?:(?:local|file):(?:\/\/)?)?\/opt\/spark\/job-files\/([^#]*)/.exec(uri)?.[1];
}

/** The shipped file that a URL, a path in the driver or a shipped name leads to. */
export function shippedFile({ job }: BuildContext, uri: string): ShippedFile | undefined {
  const { byName } = job.shipment;
  return byName.size > 0 ? byName.get(shippedName(uri) ?? normalize(uri)) : undefined;
}

/** Executors fetch a `file:` URL from the driver, so their pods need no mount. */
export function shippedUrl(name: string): string {
  return `file://${FILES_DIRECTORY}/${name}`;
}
