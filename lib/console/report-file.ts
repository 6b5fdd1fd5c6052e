import { raw } from "hono/html";
import type { UsageReport } from "../api/mod.ts";
import { BASE_CSS, REPORT_CSS, REPORT_JS } from "./embedded.ts";
import { reportView } from "./report/view.ts";
import { badge, clockTime, html } from "./views/parts.ts";

/** The console's view of a report, as one page that loads nothing. */
export async function reportFile(report: UsageReport): Promise<string> {
  const { id, name, status, spark_version, started_at } = report.application;
  const title = id ?? name ?? "Spark application";
  const style = BASE_CSS + REPORT_CSS;
  const policy = `default-src 'none'; style-src ${await policyHash(style)}; ` +
    `script-src ${await policyHash(REPORT_JS)}; base-uri 'none'; form-action 'none'`;
  const about = [name, clockTime(started_at), spark_version && `Spark ${spark_version}`];
  const page = html`
    <!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${title} · Spark report</title>
        ${raw(`<style>${style}</style><script>${REPORT_JS}</script>`)}
      </head>
      <body>
        <main>
          <div class="head">
            <div>
              <p class="muted">${about.filter(Boolean).join(" · ")}</p>
              <h1>${title}</h1>
            </div>
            <span>${badge(status)}</span>
          </div>
          ${reportView(report)}
        </main>
      </body>
    </html>
  `;
  return String(await page).trim();
}

/** The hash by which a content security policy allows exactly this text. */
async function policyHash(text: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return `'sha256-${new Uint8Array(digest).toBase64()}'`;
}
