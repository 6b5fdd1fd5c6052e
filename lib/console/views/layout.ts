import type { RunList } from "../../api/mod.ts";
import { clockTime, type Content, failure, type Html, html, region } from "./parts.ts";
import type { Site } from "./site.ts";

interface Page {
  title: string;
  section: "runs" | "jobs" | "usage";
  /** The path of the socket that fills it. */
  live?: string;
}

export function layout(site: Site, { title, section, live }: Page, content: Content): Html {
  const { base, context, namespace } = site;
  return html`
    <!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${title} · spark-on-k8s</title>
        <link rel="icon" href="${base}/icon.svg">
        <link rel="stylesheet" href="${base}/page.css">
        <script type="module" src="${base}/page.js"></script>
      </head>
      <body ${live && html`data-live="${live}"`}>
        <header class="top">
          <a class="brand" href="${base}/"><img src="${base}/icon.svg" alt="">spark-on-k8s</a>
          <nav aria-label="Sections">
            ${tab("Runs", `${base}/`, section === "runs")}
            ${tab("Deployed jobs", `${base}/jobs`, section === "jobs")}
            ${tab("Usage", `${base}/usage`, section === "usage")}
          </nav>
          <span class="place">${context} / <b>${namespace ?? "all namespaces"}</b></span>
          ${region("pulse")}
        </header>
        <p class="banner stopped" role="alert">
          <b>The console has stopped, or does not answer.</b> This page is out of date. If you
          start the console again, open its new URL.
        </p>
        ${region("outage")}
        <main>${content}</main>
      </body>
    </html>
  `;
}

export function tab(title: string, href: string, isCurrent: boolean): Html {
  return html`<a class="tab" href="${href}" aria-current="${
    isCurrent ? "page" : "false"
  }">${title}</a>`;
}

/** Whether the cluster answers, for the top of every page. */
export function health({ lost, history }: RunList, isLate: boolean): Html[] {
  const banner = lost && html`
    <p class="banner lost" role="alert">
      <b>The cluster is lost since ${clockTime(lost.since)}.</b>
      This page may be out of date. Trying again… <small>${lost.message}</small>
    </p>
  `;
  const [tone, word] = lost
    ? ["failed", "Lost"]
    : isLate
    ? ["warning late", "Delayed"]
    : ["succeeded", "Live"];
  return [
    region("pulse", html`<span class="badge ${tone}">${word}</span>`),
    region(
      "outage",
      banner ||
        history?.problem && html`<p class="banner partial" role="status">${history.problem}.</p>`,
    ),
  ];
}

export function errorPage(site: Site, message: string): Html {
  return layout(site, { title: "Error", section: "runs" }, failure("That did not work", message));
}
