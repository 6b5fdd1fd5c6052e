// The bodies that Slack, Teams and a webhook take. The first two get only elements without markup.
import { find as findLinks } from "linkifyjs";
import type { Alert } from "./types.ts";
import { type Passage, passageOf } from "./wording.ts";

/** Each group has alerts with the same job, event and cause. `folder` is for commands to name. */
type Payload = (groups: Alert[][], folder?: string) => object;

export const PAYLOADS: Record<"slack" | "teams" | "webhook", Payload> = {
  slack: (groups, folder) => slackMessage(groups.map((group) => passageOf(group, folder))),
  teams: (groups, folder) => teamsMessage(groups.map((group) => passageOf(group, folder))),
  webhook: (groups) => ({ schema_version: 1, alerts: groups.flat() }),
};

const WORD_JOINER = "\u2060";
const LONGEST_SLACK_HEADER = 150;

/**
 * Chat clients turn an address into a link even in plain text, and Teams reads `{{DATE()}}`. An
 * invisible character breaks these and mentions, and leaves other names as they are, to be copied.
 */
function inert(text: string): string {
  const unlinked = findLinks(text).reduceRight(
    (rest, { start, end, value }) =>
      rest.slice(0, start) + value.replace(/[.:]/g, `$&${WORD_JOINER}`) + rest.slice(end),
    text,
  );
  return unlinked.replace(/[<@]|\{(?=\{)|:(?=\/\/)|\bwww(?=\.)/gi, `$&${WORD_JOINER}`);
}

function slackMessage(passages: Passage[]): object {
  const escaped = (text: string): string =>
    inert(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const block = (type: string, text: string): object => (
    { type, text: { type: "plain_text", text, emoji: false } }
  );
  return {
    text: passages.map(({ title }) => escaped(title)).join("\n"),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: passages.flatMap(({ title, lines }) => [
      block("header", escaped(title).slice(-LONGEST_SLACK_HEADER)),
      ...lines.map((line) => block("section", escaped(line))),
    ]),
  };
}

/** A `TextBlock` or a `FactSet` would read its text as Markdown. */
function teamsMessage(passages: Passage[]): object {
  const block = (text: string, style: object = {}): object => (
    { type: "RichTextBlock", inlines: [{ type: "TextRun", text: inert(text), ...style }] }
  );
  const body = passages.map(({ event, title, lines }, index) => {
    const color = event === "recovery" || event === "test" ? "Good" : "Attention";
    const heading = block(title, { size: "Medium", weight: "Bolder", color });
    const items = [heading, ...lines.map((line) => block(line))];
    return { type: "Container", items, ...index > 0 && { separator: true } };
  });
  const content = {
    $schema: "http://adaptivecards.io/schemas/adaptive-card.json",
    type: "AdaptiveCard",
    version: "1.2",
    body,
  };
  const contentType = "application/vnd.microsoft.card.adaptive";
  return { type: "message", attachments: [{ contentType, contentUrl: null, content }] };
}
