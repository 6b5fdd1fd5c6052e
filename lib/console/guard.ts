import type { MiddlewareHandler } from "hono";
import { timingSafeEqual } from "node:crypto";

const HEADERS = {
  "cache-control": "no-store",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

export function newToken(): string {
  return crypto.getRandomValues(new Uint8Array(16)).toHex();
}

/**
 * Refuses any request without the console's host and the token in its path. The token is not a
 * cookie, because a browser sends cookies to every other port too, such as a Spark UI's.
 */
export function guard(url: () => URL): MiddlewareHandler {
  const encoder = new TextEncoder();
  return async (context, next) => {
    const { host, origin, pathname } = url();
    const { req } = context;
    const [given, wanted] = [req.path, pathname].map((path) => encoder.encode(path.split("/")[1]));
    if (req.header("host") !== host || (req.header("origin") ?? origin) !== origin) {
      context.res = context.text(`Forbidden: this console serves only ${origin}\n`, 403);
    } else if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) {
      context.res = context.text("Forbidden: open the whole URL that the command printed\n", 403);
    } else await next();
    if (context.res.status === 101) return;
    const policy = `default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; ` +
      `connect-src 'self' ws://${host}; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`;
    for (const [name, value] of Object.entries({ ...HEADERS, "content-security-policy": policy })) {
      context.res.headers.set(name, value);
    }
  };
}
