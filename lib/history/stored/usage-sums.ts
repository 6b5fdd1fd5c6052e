// Summing a month of runs takes too long, so triggers keep sums for each hour and each day (in UTC).

/** The label of the sums over all runs. */
export const ALL_RUNS = "";

/** Labels that have the same value on every driver, or another on each run or key. */
export const UNSUMMED_LABELS: readonly string[] = [
  "spark-role",
  "app.kubernetes.io/managed-by",
  "spark-app-id",
  "spark-app-selector",
  "spark-on-k8s.io/run-key",
  "controller-uid",
  "job-name",
  "batch.kubernetes.io/controller-uid",
  "batch.kubernetes.io/job-name",
];

/** What a row of `runs` adds to each sum. An attempt has usage, and its `job` counts as the run. */
const AMOUNTS = {
  row_count: "1",
  runs: "ROW.kind != 'attempt'",
  failed: "ROW.kind != 'attempt' AND ROW.status = 'Failed'",
  core_hours: "coalesce(ROW.core_hours, 0)",
  gib_hours: "coalesce(ROW.gib_hours, 0)",
  estimated: "coalesce(ROW.is_estimate, 0)",
  tuned: "ROW.saved_core_hours IS NOT NULL",
  saved_core_hours: "coalesce(ROW.saved_core_hours, 0)",
  saved_gib_hours: "coalesce(ROW.saved_gib_hours, 0)",
};
const NAMES = Object.keys(AMOUNTS);

/** Adds the new row's amounts, and takes away the old row's. An update changes no label and no time. */
function change({ added, taken }: { added?: "NEW"; taken?: "OLD" }): string {
  const row = added ?? taken;
  const amounts = Object.values(AMOUNTS).map((amount) =>
    [added, taken].map((it) => it ? `(${amount.replaceAll("ROW", it)})` : 0).join(" - ")
  );
  return `
    INSERT INTO usage_sums
    SELECT key, span, ${row}.ended_ms / span * span, value, ${amounts.join()}
    FROM (
      SELECT '${ALL_RUNS}' AS key, '' AS value UNION ALL
      SELECT key, value FROM json_each(${row}.record, '$.labels')
      WHERE key NOT IN (${UNSUMMED_LABELS.map((label) => `'${label}'`).join()})
    ), (SELECT 3600000 AS span UNION ALL SELECT 86400000) WHERE true
    ON CONFLICT DO UPDATE SET ${NAMES.map((name) => `${name} = ${name} + excluded.${name}`).join()};
  `;
}

/** Part of the first version of the schema, so none of this file may change. */
export const USAGE_SUMS = `
  CREATE TABLE usage_sums (
    label TEXT NOT NULL,
    span_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    value TEXT NOT NULL,
    ${NAMES.map((name) => `${name} REAL NOT NULL`).join()},
    PRIMARY KEY (label, span_ms, start_ms, value)
  ) STRICT, WITHOUT ROWID;

  CREATE TRIGGER sum_new_run AFTER INSERT ON runs BEGIN ${change({ added: "NEW" })} END;
  CREATE TRIGGER sum_changed_run AFTER UPDATE ON runs BEGIN ${
  change({ added: "NEW", taken: "OLD" })
} END;
  CREATE TRIGGER sum_deleted_run AFTER DELETE ON runs BEGIN ${change({ taken: "OLD" })} END;
  CREATE TRIGGER drop_empty_sum AFTER UPDATE ON usage_sums WHEN NEW.row_count = 0 BEGIN
    DELETE FROM usage_sums WHERE (label, span_ms, start_ms, value) =
      (NEW.label, NEW.span_ms, NEW.start_ms, NEW.value);
  END;
`;
