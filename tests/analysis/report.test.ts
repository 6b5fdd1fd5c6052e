import assert from "node:assert/strict";
import { deflateRawSync, gzipSync, zstdCompressSync } from "node:zlib";
import { zipSync } from "fflate";
import { reportEventLog, SparkOnK8S, SparkOnK8SError } from "../../mod.ts";
import { cli } from "../support/cli.ts";
import { logLines, logOf, START, tasks } from "../support/event-logs.ts";
import { APP, exited, fakeApi, idOf, running } from "../support/fake-api.ts";
import { folder, realLog } from "../support/files.ts";

const bytes = (text) => new TextEncoder().encode(text);
const joined = (parts) => new Uint8Array(parts.flatMap((part) => [...part]));
const reportOf = (run, options?) => reportEventLog(bytes(logOf(run)), options);
const codes = async (run) => (await reportOf(run)).findings.map(({ code }) => code);

const metrics = {
  "Disk Bytes Spilled": 7,
  "Shuffle Write Metrics": { "Shuffle Bytes Written": 30 },
  "Input Metrics": { "Bytes Read": 100 },
};
const RUN = {
  conf: { "spark.executor.memory": "3g", "spark.executor.memoryOverhead": "1g" },
  stages: [tasks(4, { ms: 2000, metrics }), tasks(1, { ms: 3000 })],
};
const TOTALS = {
  tasks: 5,
  failed_tasks: 0,
  run_time_ms: 11_000,
  input_bytes: 400,
  shuffle_write_bytes: 120,
  disk_spill_bytes: 28,
};
const LINES = [...logLines({ ...RUN, isUnmeasured: true })];
const LOG = LINES.join("");

Deno.test("a report says where the time went, what it cost, and what is unknown", async () => {
  const args = ["app", "report", "--event-log", "-", "--cpu-price", "360", "--memory-price", "36"];
  const report = (await cli([...args, "--output=json"], { stdin: LOG })).json();
  assert.deepEqual([report.operation, report.totals], ["report", TOTALS]);
  assert.deepEqual(report.time, {
    total_ms: 15_000,
    starting_ms: 5000,
    driver_ms: 3000,
    tasks_ms: 7000,
  });
  // Two cores and 4 GiB for ten seconds.
  assert.deepEqual(report.usage.executors, {
    core_hours: { requested: 0.00555556, used: 0.00305556 },
    gib_hours: { requested: 0.0111111, used: null },
    cost: { requested: 2.4, used: null },
  });
  assert.equal(report.memory.executor.live_heap_mib, null);
  assert.deepEqual(report.stages[0].spans, [{
    executor: "1",
    start_ms: 6000,
    end_ms: 10_000,
    tasks: 4,
  }]);
  const { step_ms, cores_held, cores_busy, memory_used_mib } = report.timeline;
  assert.deepEqual(
    [1000, 5500, 7000, 12_000].map((ms) => [cores_held[ms / step_ms], cores_busy[ms / step_ms]]),
    [[0, 0], [2, 0], [2, 2], [2, 1]],
  );
  assert.ok(memory_used_mib.every((mib) => mib === null));
  const { stdout } = await cli(args, { stdin: LOG });
  assert.match(stdout, /waiting to start 5.0 s \(33%\), driver alone 3.0 s \(20%\), tasks 7.0 s/);
  assert.match(stdout, /^0 +4.0 s +4 .* count at etl.py:10$/m);
  assert.match(stdout, /^executor +3.0 GiB +unknown.*record_metrics/ms);
});

Deno.test("every form of a log gives the same report", async () => {
  const expected = await reportEventLog(bytes(LOG));
  const frames = LINES.map((line) => zstdCompressSync(line));
  // In the order of their names, part 10 would come before part 2.
  const rolled = Object.fromEntries(
    frames.map((frame, index) => [`eventlog_v2_etl/events_${index + 1}_etl.zstd`, frame]).reverse(),
  );
  const spaced = LINES.map((line) =>
    JSON.stringify(JSON.parse(line), null, 1).replaceAll("\n", "")
  );
  const forms = {
    frames: joined(frames),
    gzip: gzipSync(LOG),
    members: joined(LINES.map((line) => gzipSync(line))),
    windows: `\ufeff${LOG.replaceAll("\n", "\r\n")}\r\n`,
    spaced: spaced.join("\n"),
    "one.zip": zipSync({ "etl.zstd": joined(frames) }),
    "rolled.zip": zipSync(rolled),
  };
  using dir = folder({
    ...forms,
    ...rolled,
    "eventlog_v2_etl/appstatus_etl": "",
    "eventlog_v2_etl/.a.crc": "x",
  });
  const compressedBySpark = ["lz4", "snappy"].map((codec) =>
    `tests/analysis/event-logs/etl.${codec}`
  );
  for (
    const path of [...[...Object.keys(forms), "eventlog_v2_etl/"].map(dir.at), ...compressedBySpark]
  ) {
    assert.deepEqual(await reportEventLog(path), expected, path);
  }
  const piped = await cli(["app", "report", "--event-log=-", "-o", "json"], {
    stdin: forms["rolled.zip"],
  });
  assert.deepEqual(piped.json().totals, TOTALS);
  Deno.removeSync(dir.at("eventlog_v2_etl/events_3_etl.zstd"));
  await assert.rejects(reportEventLog(dir.at("eventlog_v2_etl")), /lacks part 3/);
});

Deno.test("a folder of Databricks' rolled logs is one log", async () => {
  const part = (number, lines) =>
    JSON.stringify({
      Event: "DBCEventLoggingListenerMetadata",
      "Spark Version": "4.1.2",
      "Rollover Number": number,
    }) + `\n${lines.join("")}`;
  using dir = folder({
    eventlog: part(2, LINES.slice(12)),
    "eventlog-2027-01-02--10-00.gz": gzipSync(part(1, LINES.slice(8, 12))),
    "eventlog-2027-01-02--09-45.gz": gzipSync(part(0, LINES.slice(1, 8))),
  });
  assert.deepEqual(await reportEventLog(dir.path), await reportEventLog(bytes(LOG)));
  await assert.rejects(reportEventLog(dir.at("eventlog")), /lacks the start/);
  Deno.removeSync(dir.at("eventlog-2027-01-02--10-00.gz"));
  assert.match((await reportEventLog(dir.path)).notes[0], /Events are missing/);
});

Deno.test("a log alone does not say that its run succeeded, and names why a job failed", async () => {
  assert.equal((await reportOf(RUN)).application.status, "ended");
  assert.equal((await reportOf(RUN, { succeeded: true })).application.status, "succeeded");
  const failure = "Job aborted due to stage failure: Task 0 in stage 1.0 failed 4 times: " +
    "org.apache.spark.api.python.PythonException: Traceback\n  File\nKeyError: 'Ada'\n\tat a.B";
  const report = await reportOf({ ...RUN, failure }, { succeeded: true });
  assert.deepEqual([report.application.status, report.findings[0].evidence], [
    "failed",
    "The last Spark job failed in stage 1 with KeyError",
  ]);
  assert.ok(!JSON.stringify(report).includes("Ada"));
});

Deno.test("a slow first task is skew only if it had more data, or took minutes", async () => {
  const read = (records) => ({ "Shuffle Read Metrics": { "Total Records Read": records } });
  const even = tasks(3, { ms: 700, metrics: read(100) });
  const after = (first) => codes({ cores: 1, stages: [[first, ...even]] });
  assert.deepEqual(await after({ ms: 15_000, metrics: read(100) }), []);
  assert.deepEqual(await after({ ms: 15_000, metrics: read(5000) }), ["skew"]);
  assert.deepEqual(await after({ ms: 150_000, metrics: read(100) }), ["skew"]);
  const loading = { ms: 15_000, metrics: { "Executor Deserialize Time": 14_000 } };
  assert.deepEqual(await codes({ cores: 1, stages: [[...even, loading]] }), []);
});

Deno.test("a log may be cut anywhere", async () => {
  const forms = [
    bytes(LOG),
    joined(LINES.map((line) => zstdCompressSync(line))),
    gzipSync(LOG),
    ...["lz4", "snappy"].map((codec) =>
      Deno.readFileSync(`tests/analysis/event-logs/etl.${codec}`)
    ),
  ];
  for (const whole of forms) {
    let last = 0;
    for (let percent = 40; percent < 96; percent += 5) {
      const { totals, application, notes } = await reportEventLog(
        whole.subarray(0, whole.length * percent / 100),
      );
      assert.ok(totals.tasks >= last && application.status === "unfinished");
      assert.match(notes[0], /ends before/);
      last = totals.tasks;
    }
    assert.ok(last >= 4);
  }
});

Deno.test("what is no log is refused, with the file and the cause", async () => {
  const cases = [
    ["", /log: is not a Spark event log/],
    ['{"name": "x"}\n', /log:1: is not a Spark event log/],
    [LINES.with(6, `${LINES[6].slice(0, 50)}\n`).join(""), /log:7: the log is damaged/],
    [LOG.replace('"Total Cores":2', '"Total Cores":"n/a"'), /log:4: the log is damaged/],
    [LOG + LOG, /a second application/],
    ["ZV\x01\x00", /compressed with lzf/],
    [joined([zstdCompressSync(LOG), bytes("not a zstd frame")]), /zstd data cannot be/],
    [new Uint8Array(gzipSync(LOG)).fill(255, 10, 90), /gzip data cannot be/],
    [zipSync({ log: bytes(LOG) }).subarray(0, 200), /zip file that is damaged/],
    [zipSync({ a: bytes(LOG), b: bytes(LOG) }), /holds 2 logs/],
    [zstdCompressSync(LINES[0] + "x".repeat(65 << 20)), /log:2: .* limit of 64 MiB/],
  ];
  using dir = folder();
  for (const [content, message] of cases) {
    await assert.rejects(reportEventLog(dir.write("log", content)), (error) => {
      assert.match(error.message, message);
      return error instanceof SparkOnK8SError && error.code === "read_error";
    });
  }
  await assert.rejects(reportEventLog(dir.at("absent")), /absent: cannot be read/);
  await assert.rejects(reportEventLog("s3a://logs/etl"), /only local files are read/);
  const both = await cli(["app", "report", "etl", "--event-log", dir.at("log")]);
  assert.match(both.stderr, /either a run or --event-log/);
});

Deno.test("failed attempts count, killed ones only in the sums, and a repeated end not again", async () => {
  const reasons = ["Success", "ExceptionFailure", "TaskKilled", "TaskCommitDenied", "Resubmitted"];
  const { totals } = await reportOf({
    stages: [reasons.map((Reason) => ({ ms: 10, reason: { Reason } }))],
  });
  assert.deepEqual([totals.tasks, totals.failed_tasks, totals.run_time_ms], [1, 2, 40]);
});

Deno.test("tasks that a recording has summed keep the totals right", async () => {
  const folded = LOG.replace(
    /("Executor Run Time":3000.*)\}\n/,
    '$1,"Folded Tasks":6,"Folded Duration":6000}\n',
  );
  const { totals, stages, scaling } = await reportEventLog(bytes(folded));
  assert.deepEqual([totals.tasks, stages[1].tasks, stages[1].median_task_ms], [10, 6, null]);
  assert.equal(scaling.find(({ cores }) => cores === 1).total_ms, 22_000);
});

Deno.test("a replay predicts the run that other cores really give", async () => {
  const stages = [tasks(40, (index) => ({ ms: 500 + index % 7 * 300 })), tasks(3, { ms: 4000 })];
  const { scaling } = await reportOf({ executors: 2, stages }, { cores: [6, 100] });
  assert.deepEqual(scaling.map(({ cores }) => cores), [1, 2, 4, 6, 8, 16, 100]);
  for (const { cores, total_ms } of scaling) {
    assert.equal(total_ms, (await reportOf({ cores, stages })).time.total_ms, `${cores} cores`);
  }
});

Deno.test("each finding needs its own evidence", async () => {
  const even = tasks(8, { ms: 4000 });
  const slowed = (metrics) => ({ stages: [tasks(8, { ms: 4000, metrics })] });
  assert.deepEqual(await codes({ stages: [even], removal: "Executor killed by driver." }), []);
  assert.deepEqual(await codes({ stages: [[...even, { ms: 30_000 }]] }), ["skew"]);
  assert.deepEqual(await codes(slowed({ "Disk Bytes Spilled": 1e7 })), ["spill"]);
  assert.deepEqual(await codes(slowed({ "JVM GC Time": 900 })), ["gc"]);
  assert.deepEqual(await codes({ executors: 20, stages: [even] }), ["idle_executors"]);
  assert.deepEqual(await codes({ stages: [tasks(1000, { ms: 9 })] }), ["tiny_tasks"]);
  assert.deepEqual(await codes({ stages: [even], removal: "exit code 137: OOMKilled" }), [
    "out_of_memory",
    "lost_executors",
  ]);
  assert.deepEqual(await codes({ stages: [even], removal: "exit code 137" }), ["lost_executors"]);
  assert.deepEqual(await codes({ stages: [even], removal: "Executor decommission." }), []);
});

Deno.test("a log's secrets and control characters are not shown", async () => {
  const run = {
    ...RUN,
    conf: { "spark.db.password": "hunter2" },
    removal: "at https://me:hunter2@db \x1b[2J",
  };
  for (const output of ["text", "json"]) {
    const { stdout } = await cli(["app", "report", "--event-log=-", "-o", output], {
      stdin: logOf(run),
    });
    assert.ok(
      stdout.includes("lost_executors") && !stdout.includes("hunter2") && !stdout.includes("\x1b"),
    );
  }
  assert.equal((await reportOf(run)).application.started_at, new Date(START).toISOString());
});

Deno.test("without a recording, the pod's requests are reported and the setting is named", async () => {
  await using api = await fakeApi();
  const flags = ["--kubeconfig", api.kubeconfig, "--output=json"];
  const ownLog = ["enabled=true", "dir=s3a://logs/spark"].map((it) =>
    `--conf=spark.eventLog.${it}`
  );
  const { run } =
    (await cli(["app", "submit", ...APP, "--driver-memory", "2048", ...ownLog, ...flags]))
      .json();
  const report = (await cli(["app", "report", run.app_id, "-n", run.namespace, ...flags])).json();
  assert.deepEqual([report.source, report.totals, report.memory.driver.heap_mib], [
    "pods",
    null,
    2048,
  ]);
  assert.deepEqual(report.usage.executors.core_hours, { requested: null, used: null });
  assert.match(report.notes.join(), /record_metrics: true.*event log to s3a:..logs.spark/);
});

/** The report of a run of the fake API, whose pod has this log. */
async function reportWith(api, driver, log, options = {}) {
  api.logs[driver.metadata.name] = log;
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  return await client.report(idOf(driver), options);
}

Deno.test("a run with record_metrics is never told to set it", async () => {
  await using api = await fakeApi();
  const driver = await api.submit("--record-metrics");
  const notes = async (log = "") => (await reportWith(api, driver, log)).notes.join(" ");
  assert.match(await notes(), /recording has not started/);
  api.report(driver, "Succeeded", { driver: exited(0) });
  assert.match(await notes(), /recording is empty or lost/);
  const unmeasured = await notes(`# start\n${deflateRawSync(LOG).toString("base64")}\n`);
  assert.match(unmeasured, /^The heap was not measured while tasks ran, because too little work/);
  assert.doesNotMatch(unmeasured, /Set |record_metrics/);
});

Deno.test("tasks that had not ended count as tasks in a live or killed run", async () => {
  await using api = await fakeApi();
  const driver = await api.submit("--record-metrics");
  // Of three tasks on four cores, one has ended. The other two began ten minutes ago.
  const shift = Date.now() - 600_000 - START;
  const lines = [...logLines({ cores: 4, stages: [tasks(3, { ms: 2000 })] })]
    .filter((line) => !line.includes("TaskStart"));
  const events = lines.slice(0, lines.findIndex((line) => line.includes("TaskEnd")) + 1).join("")
    .replace(/\b\d{13}\b/g, (time) => String(Number(time) + shift));
  const log = `# start\n${deflateRawSync(events).toString("base64")}\n`;
  for (const [phase, state] of [["Running", running()], ["Failed", exited(137)]]) {
    api.report(driver, phase, { driver: state });
    const { time, timeline, stages } = await reportWith(api, driver, log);
    assert.deepEqual([time.starting_ms, time.driver_ms], [5000, 1000]);
    assert.deepEqual([timeline.cores_busy[60], stages[0].duration_ms], [2, time.tasks_ms]);
  }
});

Deno.test("a failed run's report names the diagnosis's cause, and advises its heap", async () => {
  await using api = await fakeApi();
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const after = async (name) => {
    const driver = await api.submit();
    api.report(driver, "Failed", { driver: exited(1) });
    const report = await reportWith(api, driver, realLog(name), { tune: true });
    return { ...report, cause: (await client.diagnose(idOf(driver))).findings[0] };
  };
  const { findings, cause } = await after("result-size");
  assert.deepEqual(findings, [
    { code: "failed", stage: null, evidence: cause.message, remedy: cause.suggestion },
  ]);
  const heap = await after("driver-heap");
  assert.deepEqual(heap.tuning.settings, { driver_resources: { memory: 3072 } });
  for (const advice of [heap.cause.suggestion, heap.findings[0].remedy]) {
    assert.match(advice, /^Raise driver_resources.memory from 1024 to 3072 MiB/);
  }
});

Deno.test("an unrecorded run that was killed for its memory is advised more", async () => {
  await using api = await fakeApi();
  const driver = await api.submit();
  api.report(driver, "Failed", { driver: exited(137, { reason: "OOMKilled" }) });
  using client = new SparkOnK8S({ config_file: api.kubeconfig, use_defaults: false });
  const { tuning } = await client.report(idOf(driver), { tune: true });
  assert.deepEqual(tuning.settings, { driver_resources: { memory_overhead: 2048 } });
});

Deno.test("an overhead factor of 0 leaves the least overhead, as in the plan", async () => {
  const conf = { "spark.executor.memory": "16g", "spark.kubernetes.memoryOverheadFactor": "0" };
  assert.equal(
    (await reportOf({ conf, stages: [tasks(2, { ms: 1000 })] })).memory.executor.overhead_mib,
    384,
  );
});
