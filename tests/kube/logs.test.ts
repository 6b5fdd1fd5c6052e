import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { LogCursor } from "../../lib/kube/log-cursor.ts";
import { containerLog } from "../../lib/kube/logs.ts";
import { QUICK } from "../support/loopback.ts";
import { encode, type Fault, kubelet, record, render } from "./kubelet.ts";

const target = { namespace: "n", pod: "p", container: "c" };
const stall: Fault = { after: Infinity, how: "stall" };

async function read(pod: Awaited<ReturnType<typeof kubelet>>, choice = {}, options = {}) {
  const timings = { ...QUICK, stallMs: 300 };
  const log = containerLog(pod.api, { ...target, ...choice }, { timings, ...options });
  return Buffer.concat(await Array.fromAsync(log)).toString();
}

Deno.test("any log survives any cuts and any chunking, byte for byte", () => {
  const piece = fc.record({
    // Equal, slightly reordered and distant timestamps.
    step: fc.constantFrom(0, 0, 1, 700, 5000),
    lag: fc.constantFrom(0, 0, 300),
    body: fc.oneof(
      fc.uint8Array({ maxLength: 50 }).map((bytes) => bytes.filter((byte) => byte !== 0x0a)),
      fc.constantFrom("\r", "12:00:00 INFO", "2031-01-01 00:00:00.000 x").map(encode),
    ),
    ending: fc.constantFrom("\n", "\n", "\r\n", "x"),
  });
  const cuts = fc.array(fc.nat(600), { maxLength: 8 });
  fc.assert(
    fc.property(fc.array(piece), cuts, fc.integer({ min: 1, max: 90 }), (pieces, cuts, size) => {
      let ms = 0;
      const records = pieces.map(({ step, lag, body, ending }) => (
        { ms: (ms += step) - lag, bytes: Buffer.concat([body, encode(ending)]) }
      ));
      const cursor = new LogCursor();
      const output = [];
      for (const cut of [...cuts, Infinity]) {
        const query = new URLSearchParams({
          timestamps: "true",
          sinceTime: cursor.sinceTime ?? "",
        });
        const sent = Buffer.concat([...render(records, query)]).subarray(0, cut);
        cursor.beginReply({ tail: false });
        for (let i = 0; i < sent.length; i += size) {
          output.push(cursor.read(sent.subarray(i, i + size)));
        }
      }
      assert.deepEqual(Buffer.concat(output), Buffer.concat(records.map(({ bytes }) => bytes)));
      assert.equal(cursor.lostAnchor, false);
    }),
    { numRuns: 2000 },
  );
});

Deno.test("200 MB arrive byte for byte through ten cuts, with a line of 10 MB", async () => {
  const block = Uint8Array.from({ length: 250_000 }, (_, i) => 11 + i % 241);
  const records = Array.from({ length: 800 }, (_, i) => [
    { ms: i * 500, bytes: block },
    record(i * 500, i > 300 && i < 340 ? `${i}` : `${i}\r\n`),
  ]).flat();
  const faults = Array.from({ length: 10 }, (_, i): Fault => (
    { after: 15_000_000 + i * 1_000_003, how: i % 2 ? "cut" : "end" }
  ));
  await using pod = await kubelet(records, faults);
  pod.onLog = () => faults.length === 0 && pod.end();
  const [expected, actual] = [createHash("sha1"), createHash("sha1")];
  for (const { bytes } of records) expected.update(bytes);
  let largest = 0;
  for await (
    const chunk of containerLog(pod.api, { ...target, follow: true }, { timings: QUICK })
  ) {
    actual.update(chunk);
    largest = Math.max(largest, chunk.length);
  }
  assert.equal(actual.digest("hex"), expected.digest("hex"));
  assert.equal(faults.length, 0);
  assert.ok(largest < 8_000_000, `a chunk of ${largest} bytes`);
});

Deno.test("following outlasts a wait to start, a stall and an early end", async () => {
  await using pod = await kubelet([record(0, "one\n")], [stall]);
  pod.state = { waiting: {} };
  pod.onLook = () => "waiting" in pod.state && (pod.state = { running: {} });
  const later = [record(0, "one\n"), record(9000, "no line feed")];
  pod.onLog = () => {
    pod.records.push(...later.splice(0, 1));
    if (later.length === 0) pod.end();
  };
  const onRetry = () => assert.fail("a quiet container is not a failure");
  assert.equal(await read(pod, { follow: true }, { onRetry }), "one\none\nno line feed");
});

Deno.test("a tail is applied once, even amid lines of one timestamp", async () => {
  for (const [tail, expected] of [[0, ""], [1, "c\n"], [2, "b\nc\n"], [9, "a\nb\nc\n"]] as const) {
    await using pod = await kubelet(["a\n", "b\n", "c\n"].map((text) => record(0, text)));
    assert.equal(await read(pod, { tail }), expected);
    pod.onLog = () => {
      pod.records.push(record(1, "d\n"), record(2, "e\n"), record(3, "f\n"));
      pod.onLog = pod.end;
    };
    assert.equal(await read(pod, { tail, follow: true }), `${expected}d\ne\nf\n`);
  }
});

Deno.test("a reply that ends in the middle of a line is not taken for the whole log", async () => {
  await using pod = await kubelet([record(0, "whole\n")], [{ after: 33, how: "end" }]);
  assert.equal(await read(pod), "whole\n");
});

Deno.test("a finished log is read without timestamps, and is whole after a cut too", async () => {
  const lines = ["one\n", "two\n", "three\n"];
  for (const fault of [undefined, { after: 6, how: "cut" }, { after: 6, how: "end" }] as const) {
    await using pod = await kubelet(lines.map((line, i) => record(i, line)), fault ? [fault] : []);
    const stamped: boolean[] = [];
    pod.onLog = (query) => void stamped.push(query.has("timestamps"));
    pod.end();
    assert.equal(await read(pod, { follow: true }), lines.join(""));
    assert.deepEqual(stamped, fault ? [false, true] : [false]);
  }
});

Deno.test("a rotation during a gap is reported", async () => {
  await using pod = await kubelet([record(0, "old\n")]);
  pod.onLog = () => {
    pod.records = [record(5000, "new\n")];
    pod.end();
  };
  const warnings: string[] = [];
  const onWarning = (text: string) => warnings.push(text);
  assert.equal(await read(pod, { follow: true }, { onWarning }), "old\nnew\n");
  assert.match(warnings.join(), /^the log was rotated.*missing$/);
});

Deno.test("following ends with the pod: deleted, replaced, or failed before it started", async () => {
  for (const uid of [undefined, "successor"]) {
    await using pod = await kubelet([record(0, "mine\n")]);
    pod.onLog = () => Object.assign(pod, { uid, records: [record(1, "not mine\n")] });
    assert.equal(await read(pod, { follow: true }), "mine\n");
  }
  await using pod = await kubelet([record(0, "never\n")]);
  Object.assign(pod, { phase: "Failed", state: { waiting: {} } });
  assert.equal(await read(pod, { follow: true }), "");
  pod.uid = undefined;
  await assert.rejects(read(pod, { follow: true }), /not found/);
});
