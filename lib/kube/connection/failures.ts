import type { IncomingMessage } from "node:http";
import { getOwn, parseJson } from "../../support/data.ts";
import { ApiError } from "../api.ts";

const MAX_MESSAGE = 4000;

/** The error for a reply that is not a success. Only a Kubernetes Status is quoted. */
export function statusError(
  reply: IncomingMessage,
  body: string,
  server: string,
  context: string,
): ApiError {
  const { statusCode: status, headers } = reply;
  const parsed = parseJson(body);
  const [message, reason] = ["message", "reason"].map((key) => getOwn(parsed, key))
    .map((value) => typeof value === "string" ? value : undefined);
  const text = status === 401
    ? `${server} did not accept the credentials of context ${context}; log in again`
    : message?.slice(0, MAX_MESSAGE) || `${server} answered with HTTP status ${status}`;
  return new ApiError(text, { status, reason, retryAfterMs: delayOf(headers["retry-after"]) });
}

export function delayOf(retryAfter = ""): number | undefined {
  if (/^\d+$/.test(retryAfter)) return Number(retryAfter) * 1000;
  const time = Date.parse(retryAfter);
  return Number.isNaN(time) ? undefined : Math.max(0, time - Date.now());
}

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: "connection refused",
  ENOTFOUND: "its name cannot be resolved",
  EAI_AGAIN: "its name cannot be resolved",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
};

export function networkReason(error: unknown): string {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return NETWORK_REASONS[code] ?? (message || code);
}

/** The texts of a `Warning` header: `299 - "first", 299 - "second"`. */
export function warningsIn(header = ""): string[] {
  return [...header.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)]
    .map(([, text]) => text.replace(/\\(.)/g, "$1"));
}
