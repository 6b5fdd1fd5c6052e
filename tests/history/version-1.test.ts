import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { monitored } from "../monitor/set-up.ts";

const STORED = Deno.readTextFileSync(new URL("version-1.sql", import.meta.url));
const KEEP_ALL = ["--keep-for", "36500d", "--keep-logs-for", "36500d"];
const SCHEMA = "SELECT name, sql FROM sqlite_schema ORDER BY name";

Deno.test("a history of version 1 opens whole, and ends up with the tables of a new one", async () => {
  await using it = await monitored();
  Deno.mkdirSync(it.history);
  {
    using db = new DatabaseSync(`${it.history}/history.db`);
    db.exec(STORED);
  }
  assert.equal((await it.once(...KEEP_ALL)).json().stored_runs, 3);
  const read = (...words: string[]) =>
    it.api.cli([...words, "--history", it.history], { terminal: true });
  const json = async (...words: string[]) => (await read(...words, "-o", "json")).json();
  assert.equal((await json("app", "status", "live")).status, "Unknown");
  assert.equal((await json("app", "status", "etl")).attempts[0].exit_code, 1);
  assert.match((await read("app", "diagnose", "etl")).stdout, /missing: yaml[^]*No module named/);
  assert.match((await read("app", "logs", "etl")).stdout, /^Traceback/);
  assert.equal((await json("app", "report", "recorded")).totals.tasks, 4);
  assert.ok(
    (await json("job", "history", "recorded", "--since", "2020-01-01")).runs[0].core_hours > 0,
  );

  await using fresh = await monitored();
  await fresh.once();
  assert.deepEqual(it.sql(SCHEMA), fresh.sql(SCHEMA));
});
