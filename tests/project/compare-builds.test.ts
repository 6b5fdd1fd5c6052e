import assert from "node:assert/strict";
import { differencesOf } from "../../scripts/compare-builds/differences.ts";
import { maskRun } from "../../scripts/compare-builds/masks.ts";

const kinds = (before: unknown, after: unknown) =>
  differencesOf({ title: "", before: { output: before }, after: { output: after } })
    .map(({ kind }) => kind);

Deno.test("only a sentence outside a manifest counts as wording", () => {
  const reworded = (wrap: (text: string) => unknown) => kinds(wrap("a b"), wrap("c d"));
  assert.deepEqual(reworded((message) => ({ error: { message } })), ["wording"]);
  assert.deepEqual(reworded((value) => ({ value })), ["behavior"]);
  assert.deepEqual(reworded((note) => ({ resources: [{ data: { note } }] })), ["behavior"]);
  assert.deepEqual(kinds({ reason: "Error" }, { reason: "OOMKilled" }), ["behavior"]);
  assert.deepEqual(kinds({ warnings: ["a b"] }, { warnings: [] }), ["behavior"]);
  assert.deepEqual(kinds({ run: null }, {}), ["behavior"]);
});

Deno.test("a version's hash may differ only together with a program", () => {
  const rendered = (id: string, file: string, text: string) => [
    { metadata: { labels: { "spark-app-id": id } }, data: { [file]: text } },
  ];
  const [older, newer] = ["etl-aaaaaaaaaaaa", "etl-bbbbbbbbbbbb"];
  const changed = (file: string, text: string, suffix = "") =>
    kinds(rendered(older + suffix, file, "a"), rendered(newer + suffix, file, text));
  assert.deepEqual(changed("start.sh", "b"), ["hash", "program"]);
  assert.deepEqual(changed("start.sh", "a"), ["behavior"]);
  assert.deepEqual(changed("main.py", "b"), ["behavior", "behavior"]);
  assert.deepEqual(changed("start.sh", "b", "-1"), ["behavior", "program"]);
});

Deno.test("masks keep runs apart, and keep the hash of a key", () => {
  const [first, second] = ["etl-20270102030405-k3x7q", "etl-20270102030406-aaaaa"];
  assert.deepEqual(maskRun([first, second]), maskRun([second, first]));
  assert.notDeepEqual(maskRun([first, second]), maskRun([first, first]));
  assert.deepEqual(maskRun(["etl-aaaaaaaaaaaa-1-k3x7q", "etl-aaaaaaaaaaaa-1-files"]), [
    "etl-aaaaaaaaaaaa-1-<random 1>",
    "etl-aaaaaaaaaaaa-1-files",
  ]);
});
