// Slack's payload is checked against the types of Slack's SDK, and Teams' by Microsoft's card parser.
import assert from "node:assert/strict";
import cards from "adaptivecards/dist/adaptivecards.js";
import { find as findLinks } from "linkifyjs";
import { receiver } from "../support/alerts.ts";
import type { Json } from "../support/cluster.ts";
import { alerting, assertCommandsExist } from "./alerting.ts";

const HOSTILE = {
  mention: "<!channel> <@U123> @here <at>Ada</at> & {{DATE(2017-02-14T06:00:00Z)}}",
  link: "[a](https://a.example/x) <http://b.example|b> www.c.example evil.com/x ada@evil.org",
};

/** The messages for one hostile run, one long backfill and many other jobs. */
async function messagesFor(type: string): Promise<Json[]> {
  await using world = await alerting();
  await using chat = await receiver();
  world.configure({ chat: [type, chat.url] });
  world.end(1, { job: "hostile", params: HOSTILE, ago: 60 });
  for (let date = 0; date < 12; date++) world.end(1, { params: { date: `${date}&`.repeat(60) } });
  for (let job = 0; job < 7; job++) {
    const params = { a: "界".repeat(200), b: "<".repeat(200) };
    world.end(1, { job: `${"j".repeat(50)}${job}`, params, alerts: { to: "none" } });
  }
  await world.once();
  await assertCommandsExist(JSON.stringify(chat.messages));
  return chat.messages;
}

function assertInert(texts: string[]) {
  const all = texts.join("\n");
  assert.deepEqual(findLinks(all), []);
  assert.doesNotMatch(all, /<[!@#\w]|@\w|:\/\/|\{\{|www\./);
  const read = all.replaceAll("\u2060", "");
  for (const value of Object.values(HOSTILE)) assert.ok(read.includes(value), value);
  assert.match(read, /default\/etl: 12 runs failed/);
  assert.match(read, /To see all: spark-on-k8s job history etl -n default --history \S+history\n/);
  assert.equal(read.match(/: a run failed/g)?.length, 8);
}

Deno.test("Slack gets valid blocks of plain text, within its limits", async () => {
  const messages = await messagesFor("slack");
  const blocks = messages.flatMap(({ blocks }) => blocks);
  for (const { text, mrkdwn, blocks } of messages) {
    assert.deepEqual([mrkdwn, blocks.length <= 50, /[<>@]/.test(text)], [false, true, false]);
  }
  for (const { type, text } of blocks) {
    assert.deepEqual([text.type, text.emoji, /[<>]/.test(text.text)], ["plain_text", false, false]);
    assert.ok(text.text.length > 0 && text.text.length <= (type === "header" ? 150 : 3000));
  }
  assertInert(
    blocks.map(({ text }) =>
      text.text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&")
    ),
  );
  const child = new Deno.Command(Deno.execPath(), {
    args: ["run", "--check", "--quiet", "-"],
    stdin: "piped",
  }).spawn();
  const source = `import type { KnownBlock } from "@slack/types";
    export const blocks: KnownBlock[] = ${JSON.stringify(blocks)};`;
  await new Blob([source]).stream().pipeTo(child.stdin);
  assert.ok((await child.status).success);
});

Deno.test("Teams gets a valid Adaptive Card without Markdown, within its limit", async () => {
  const texts = [];
  for (const message of await messagesFor("teams")) {
    const [{ contentType, content }] = message.attachments;
    assert.deepEqual([message.type, contentType], [
      "message",
      "application/vnd.microsoft.card.adaptive",
    ]);
    assert.ok(new Blob([JSON.stringify(message)]).size < 28_000);
    const [card, context] = [
      new cards.AdaptiveCard(),
      new cards.SerializationContext(cards.Versions.v1_2),
    ];
    card.parse(content, context);
    assert.deepEqual([context.eventCount, card.validateProperties().validationEvents], [0, []]);
    // The parser drops what it does not know.
    assert.deepEqual(card.toJSON(context), content);
    const blocks = content.body.flatMap(({ items }: Json) => items);
    assert.ok(blocks.every(({ type }: Json) => type === "RichTextBlock"));
    texts.push(...blocks.map(({ inlines }: Json) => inlines[0].text));
  }
  assertInert(texts);
});
