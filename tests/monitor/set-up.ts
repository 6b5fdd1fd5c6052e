import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import type { Json } from "../support/cluster.ts";
import { fakeApi, soon } from "../support/fake-api.ts";
import { folder } from "../support/files.ts";

/** A fake API server, and a folder in which monitors keep its history. */
export async function monitored(path?: string) {
  const api = await fakeApi();
  const dir = folder();
  const history = path ?? dir.at("history");
  const command = ["monitor", "run", "--history", history];
  function sql(text: string, ...values: string[]): Json[] {
    using db = new DatabaseSync(`${history}/history.db`, { timeout: 5000 });
    return db.prepare(text).all(...values).map((row) => ({ ...row }));
  }
  const rowOf = ({ metadata }: Json) => {
    const [row] = sql("SELECT * FROM runs WHERE uid = ?", metadata.uid);
    return row && { ...row, ...JSON.parse(row.record) };
  };
  return {
    api,
    dir,
    history,
    command,
    sql,
    rowOf,
    /** Resolves to the row of a pod or a Job, once it is there. */
    stored: (object: Json) => soon(`${object.metadata.name} is stored`, () => rowOf(object)),
    complete: (pod: Json) =>
      soon(`${pod.metadata.name} is complete`, () => rowOf(pod)?.is_complete && rowOf(pod)),
    logsOf: ({ metadata }: Json) =>
      Object.fromEntries(
        sql("SELECT * FROM logs WHERE uid = ?", metadata.uid)
          .map(({ source, gzip, gap }) => [source, { text: gunzipSync(gzip).toString(), gap }]),
      ),
    async once(...flags: string[]) {
      const result = await api.cli([...command, "--once", "-o", "json", ...flags]);
      assert.equal(result.code, 0, result.stderr);
      return result;
    },
    async start(...flags: string[]) {
      const monitor = api.start([...command, ...flags]);
      await soon("the monitor watches", () => monitor.stderr.text.includes("Watching"));
      return Object.assign(monitor, {
        async [Symbol.asyncDispose]() {
          monitor.signal("SIGTERM");
          assert.equal((await monitor.done).code, 143, monitor.stderr.text);
        },
      });
    },
    async [Symbol.asyncDispose]() {
      await api[Symbol.asyncDispose]();
      dir[Symbol.dispose]();
    },
  };
}
