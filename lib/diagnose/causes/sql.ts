import { driverConfUnder } from "../../model/driver.ts";
import { present, type Side } from "./fixes.ts";
import { isSet } from "./pods.ts";
import { inCode, inConf, pattern, raw, type Rule, SQL_NAME } from "./rule.ts";

const ANSI = "spark.sql.ansi.enabled";

function hasCatalog(side: Side): boolean {
  return isSet(side, "spark.sql.catalogImplementation", "hive") ||
    driverConfUnder(side.driver, "spark.sql.catalog.").length > 0;
}

/** Queries that Spark refuses, or that fail on a value. */
export const SQL: readonly Rule[] = [
  {
    cause: "sql_table_missing",
    pattern: pattern(raw`The (?:table or view|schema) (${SQL_NAME}) cannot be found`),
    message: "A table, a view or a schema does not exist",
    fix: (side) => ({
      suggestion: hasCatalog(side)
        ? "Correct the name, or put its catalog and schema before it. Check that what creates it " +
          "has run"
        : "Correct the name, or configure its catalog. Without one, a run starts with no " +
          `tables: see ${present(side, "spark.sql.catalogImplementation")}`,
    }),
  },
  {
    cause: "sql_column_missing",
    pattern: pattern(raw`\[UNRESOLVED_COLUMN[^\]]{0,40}\](?:[^\n]{0,80}? name (${SQL_NAME}))?`),
    message: "A column does not exist",
    fix: inCode("Correct the name. The log lists similar ones"),
  },
  {
    cause: "sql_function_missing",
    pattern: pattern(raw`\[UNRESOLVED_ROUTINE\] Cannot resolve \w+ (${SQL_NAME})`),
    message: "A SQL function does not exist",
    fix: inCode("Correct the name, or register the function first"),
  },
  {
    cause: "sql_syntax",
    pattern: /ParseException(?:[^]{0,1000}?\((line \d+, pos \d+)\))?/,
    message: "A SQL statement cannot be parsed",
    fix: inCode("Correct the statement. The log marks the place"),
  },
  {
    cause: "sql_invalid_value",
    pattern:
      /\[(?:CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|ARITHMETIC_OVERFLOW|INVALID_ARRAY_INDEX|CANNOT_PARSE_TIMESTAMP|NUMERIC_VALUE_OUT_OF_RANGE)/,
    message: "A value in the data does not fit a cast or a calculation",
    fix: (side) =>
      isSet(side, ANSI, "false")
        ? {
          suggestion: `Use try_cast or another try_ function. ${ANSI} is already false, but an ` +
            "insert follows spark.sql.storeAssignmentPolicy, and the code may set its own",
        }
        : inConf(
          "Use try_cast or another try_ function, or to get NULL as in Spark 3, set " +
            `${present(side, ANSI)} to false`,
        ),
  },
  {
    cause: "sql_analysis",
    pattern: /AnalysisException/,
    message: "Spark refuses a query",
    fix: inCode("Correct the query. The log has Spark's reason"),
  },
];
