// Sends a build's inputs to a stand-in for lib/programs/build/Transfer.java.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { archiveOf } from "../../lib/images/pod/inputs.ts";
import { tar } from "../../lib/job/archives.ts";
import { TRANSFER_PIECE, upload } from "../../lib/kube/connection/transfer.ts";
import { connectTo, QUICK } from "../support/loopback.ts";

Deno.test("a wheel is read only as fast as the pod takes it, and again after a cut", async () => {
  const pieces = Array.from({ length: 6 }, () => randomBytes(TRANSFER_PIECE));
  const expected = tar([["a.py", Buffer.from("é")], ["a.whl", Buffer.concat(pieces)]]);
  let [read, lead, connections, received] = [0, 0, 0, [] as Uint8Array[]];
  function* chunks() {
    read = 0;
    for (const piece of pieces) yield (read += piece.length, piece);
  }
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request);
    response.headers.set("sec-websocket-protocol", "v4.channel.k8s.io");
    const isCut = ++connections === 1;
    let size = 0;
    received = [];
    socket.binaryType = "arraybuffer";
    // A frame starts with its channel, and a channel with the port's number.
    socket.onopen = () => socket.send(Uint8Array.of(0, 1, 0));
    socket.onmessage = ({ data }) => {
      received.push(new Uint8Array(data, 1));
      size += data.byteLength - 1;
      lead = Math.max(lead, read - size);
      if (size % TRANSFER_PIECE > 0 && size < expected.length) return;
      if (isCut) socket.close();
      else socket.send(Uint8Array.of(0, 1));
    };
    return response;
  });
  const cluster = { server: `http://127.0.0.1:${server.addr.port}` };
  using api = await connectTo(cluster);
  const files = [{ name: "a.py", text: "é" }, { name: "a.whl", size: 6 * TRANSFER_PIECE, chunks }];
  const pod = { namespace: "default", pod: "build", port: 1 };
  await upload(api, pod, () => archiveOf(files), { timings: { ...QUICK, giveUpMs: 5000 } });
  assert.ok(Buffer.concat(received).equals(expected));
  assert.deepEqual([connections, lead <= 2 * TRANSFER_PIECE], [2, true]);
});
