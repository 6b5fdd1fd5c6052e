import { times, type Workspace } from "./inputs.ts";
import { outputOf, race, type Sample, tool } from "./measure.ts";
import type { Row } from "./report.ts";

const LINE = "INFO TaskSetManager: Finished a task in stage 7.0 in 42 ms on 10.244.0.17".padEnd(99);
const LINES_A_SECOND = 10_000;

const POD = {
  metadata: {
    name: "long-driver",
    namespace: "default",
    uid: "1",
    labels: { "spark-role": "driver", "spark-app-id": "long" },
  },
  spec: { containers: [{ name: "driver" }] },
  status: { containerStatuses: [{ name: "driver", state: { terminated: { exitCode: 0 } } }] },
};

/** A kubelet keeps only 10 MiB, so a log of this size comes from a server on loopback. */
export function longLogRow(workspace: Workspace): Row {
  return {
    name: "app logs, 200 MB from loopback",
    against: "20 MB",
    goal: { atMost: 12, underMib: 150 },
    measure: () => measure(workspace),
  };
}

async function measure(workspace: Workspace): Promise<Sample[]> {
  const seconds = times(200, secondOfLog);
  const address = { hostname: "127.0.0.1", port: 0, onListen: (): void => {} };
  await using server = Deno.serve(address, ({ url }) => {
    const [, megabytes, ...rest] = new URL(url).pathname.split("/");
    if (rest.at(-1) !== "log") return Response.json(POD);
    return new Response(ReadableStream.from(seconds.slice(0, Number(megabytes))));
  });
  const [long, short] = [200, 20].map((megabytes) => {
    const config = JSON.stringify({
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c" } }],
      clusters: [{
        name: "c",
        cluster: { server: `http://127.0.0.1:${server.addr.port}/${megabytes}` },
      }],
    });
    return tool(
      "app",
      "logs",
      "long",
      "--kubeconfig",
      workspace.write(`kube-${megabytes}`, config),
    );
  });
  if ((await outputOf(short)).length !== 20e6) throw new Error("the log is incomplete");
  return await race(3, long, short);
}

/** One megabyte of text, with the kubelet's timestamps. */
function secondOfLog(second: number): Uint8Array {
  const time = new Date(Date.UTC(2030, 0, 1, 0, 0, second)).toISOString().slice(0, 20);
  const lines = times(
    LINES_A_SECOND,
    (line) => `${time}${`${line}`.padStart(4, "0")}00000Z ${LINE}\n`,
  );
  return new TextEncoder().encode(lines.join(""));
}
