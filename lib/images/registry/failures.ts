import { ApiError } from "../../kube/api.ts";
import { delayOf } from "../../kube/connection/failures.ts";
import { hiderForLog } from "../../secrets/known.ts";
import { getOwn, parseJson } from "../../support/data.ts";
import { printable } from "../../support/text.ts";
import { type Reply, textOf } from "./transport.ts";

const MAX_WORDS = 600;

/** The error for a reply that is not a success, with the server's words and none of the secrets. */
export async function refusalOf(
  reply: Reply,
  secrets: readonly string[],
  fix = "",
): Promise<ApiError> {
  const { url, status, headers } = reply;
  // Storage servers quote the signature of the address that was asked for.
  const signatures = [...url.searchParams.values()].filter((value) => /^[^:]{32,}$/.test(value));
  const hide = hiderForLog([...secrets, ...signatures]);
  const words = hide(wordsIn(await textOf(reply))).replace(/\s+/g, " ").trim().slice(0, MAX_WORDS);
  const said = `${url.host} answered with HTTP status ${status}${words && `: ${printable(words)}`}`;
  const retryAfterMs = delayOf(headers["retry-after"]);
  return new ApiError([said, fix].filter(Boolean).join("\n"), { status, retryAfterMs });
}

function wordsIn(body: string): string {
  const json = parseJson(body);
  // Of a proxy's page or a storage server's XML, only the gist.
  if (json === undefined) {
    return /^\s*</.test(body) ? /<(?:title|Message)>([^<]*)/i.exec(body)?.[1] ?? "" : body;
  }
  const errors = getOwn(json, "errors");
  return (Array.isArray(errors) ? errors : [json]).map((error) => {
    const fields = ["code", "error", "message", "error_description", "details", "detail"];
    const values = fields.map((field) => getOwn(error, field));
    // A full disk is named only here.
    const detail = getOwn(error, "detail");
    const cause = getOwn(getOwn(detail, "Enclosed") ?? detail, "Err");
    if (cause === NO_SPACE) values.push("no space left on device");
    return [...new Set(values)].filter((value) => value && typeof value === "string").join(": ");
  }).join("; ");
}

/** ENOSPC. */
const NO_SPACE = 28;
