"""The driver's program for a SQL job. The builder appends the call of `main`."""

from __future__ import annotations

import contextlib
import datetime
import io
import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import monotonically_increasing_id

ROWS: int = 100
MASK: str = "<redacted>"
SUBSTITUTE: str = "spark.sql.variable.substitute"
SCHEDULED_PARAM: str = "SPARK_SCHEDULED_PARAM_"
VARIABLE: str = r"\$\{(?:(?:spark|sparkconf|hivevar|hiveconf):)?([^\s:}]+)\}"


def pattern_for(secrets: list[str]) -> str:
    """A pattern that Python and Java read alike. Spark escapes some texts, and cuts some short."""

    def literal(text: str) -> str:
        return re.sub(r"[^\w\x80-\U0010ffff]", lambda m: rf"\x{ord(m[0]):02x}", text)

    forms: set[str] = set(filter(None, secrets))
    forms |= {part for text in forms for part in re.split(r"\\.|[\s'\"]", text) if len(part) > 7}
    choices: list[str] = []
    for text in sorted(forms, key=len, reverse=True):
        choices.append(literal(text) if len(text) > 7 else rf"(?<!\w){literal(text)}(?!\w)")
        for length in range(min(len(text) - 1, 100), 2, -1):
            choices += [literal(text[:length] + "..."), literal("..." + text[-length:])]
    return "|".join(choices) or "(?!)"


def hide_in_spark(spark: SparkSession, pattern: str, variables: list[str]) -> None:
    """Masks Spark's own log, and the plans and settings in its UI and event log."""
    logging.disable()
    keys: list[str] = ["spark.sql.redaction.string.regex", "spark.sql.redaction.options.regex"]
    for key in keys:
        # The word "secret" makes Spark hide this setting too.
        spark.conf.set(key, f"{pattern}|(?!)secret|{spark.conf.get(key) or '(?!)'}")
    conf = spark.sparkContext._jsc.sc().conf()
    if conf.getBoolean("spark.eventLog.enabled", False):
        # The event log lists a session's settings, and hides only keys that the context has.
        hidden: str = conf.get("spark.redaction.regex", "(?i)secret|password|token|access[.]?key")
        for key in keys + [name for name in variables if name.startswith("spark")]:
            conf.setIfMissing(key, "(?!)" if key in keys else "")
            hidden += "|" + re.escape(key)
        conf.set("spark.redaction.regex", hidden)
    jvm: Any = spark._jvm
    log4j = jvm.org.apache.logging.log4j
    compiled = jvm.java.util.regex.Pattern.compile(pattern)
    layout = (
        log4j.core.layout.PatternLayout.newBuilder()
        .withPattern("%d{yy/MM/dd HH:mm:ss} %p %c{1}: %m%n%ex")
        .withRegexReplacement(
            log4j.core.pattern.RegexReplacement.createRegexReplacement(compiled, MASK)
        )
        .build()
    )
    appender = log4j.core.appender.ConsoleAppender.createDefaultAppenderForLayout(layout)
    appender.start()
    root = log4j.LogManager.getRootLogger()
    for other in list(root.getAppenders().values()):
        root.removeAppender(other)
    root.addAppender(appender)


def substitute(spark: SparkSession, statement: str) -> str:
    """Spark would put its mask in place of a variable whose name or value looks secret."""

    def value_of(variable: re.Match[str]) -> str:
        value: str | None = spark.conf.get(variable[1], None)
        return variable[0] if value is None else value

    if str(spark.conf.get(SUBSTITUTE)).lower() == "false":
        return statement
    return re.sub(VARIABLE, value_of, statement)


def run(spark: SparkSession, statement: str, params: dict[str, dict[str, str]]) -> DataFrame:
    """Binds the params that the statement names."""
    text: str = substitute(spark, statement)
    types: dict[str, Callable[[str], object]] = {
        "string": str,
        "integer": int,
        "date": datetime.date.fromisoformat,
        # Python reads a Z only from 3.11 on.
        "timestamp": lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
    }
    named: set[str] = set(re.findall(r"\w+", text)) if ":" in text else set()
    args = {
        name: types[param["type"]](os.getenv(SCHEDULED_PARAM + name, param["value"]))
        for name, param in params.items()
        if name in named
    }
    if not args:
        return spark.sql(text)
    if not any("${" in str(value) for value in args.values()):
        return spark.sql(text, args)
    # Spark 4.1 keeps a view as text with the values in it, and would look for variables in them.
    jvm: Any = spark._jvm
    text = jvm.org.apache.spark.sql.internal.VariableSubstitution().substitute(text)
    before: str = str(spark.conf.get(SUBSTITUTE))
    spark.conf.set(SUBSTITUTE, "false")
    result: DataFrame = spark.sql(text, args)
    spark.conf.set(SUBSTITUTE, before)
    return result


def is_query(result: DataFrame) -> bool:
    """SET and some writes have columns too. A command counts only if it reports something."""
    plan = result._jdf.queryExecution().commandExecuted()
    if plan.nodeName() != "CommandResult":
        return True
    return bool(re.match("Show|Describe|Explain|List|Call", plan.commandLogicalPlan().nodeName()))


def compute(result: DataFrame) -> str:
    """Computes every row once, and formats the first ones."""
    if not result.isLocal():
        # A limit alone would stop early. With an order, Spark reads all rows and keeps only the
        # first of each partition, which coalesce merges on an executor.
        result = result.orderBy(monotonically_increasing_id()).limit(ROWS + 1).coalesce(1)
    with contextlib.redirect_stdout(io.StringIO()) as table:
        result.show(ROWS, truncate=False)
    return table.getvalue()


def main(variables: list[str], result_format: str, save_from: int) -> None:
    """Runs the statements, and never prints the values of the `variables`.

    With a `result_format`, the last query at or after the index `save_from` is offered as a file.
    """
    if result_format:
        from spark_on_k8s_result import Result

    script: Path = Path(__file__).with_name("spark_on_k8s_sql.json")
    if not script.exists():
        script = Path("/opt/spark/sql-secret", script.name)
    statements: list[str]
    secrets: list[str]
    params: dict[str, dict[str, str]]
    statements, secrets, params = json.loads(script.read_bytes())
    spark: SparkSession = SparkSession.builder.getOrCreate()
    for name in variables:
        secrets.append(
            os.getenv(name[4:], "") if name.startswith("env:") else spark.conf.get(name, None) or ""
        )
    pattern: str = pattern_for(secrets)
    saved: Result | None = None
    try:
        if any(secrets):
            hide_in_spark(spark, pattern, variables)
        for number, statement in enumerate(statements, 1):
            print(f"Statement {number} of {len(statements)}", flush=True)
            result: DataFrame = run(spark, statement, params)
            if result_format and number > save_from and result.columns and is_query(result):
                if saved:
                    rows: str = re.sub(pattern, MASK, saved.head(ROWS))
                    print("The query before this one gave:", rows, sep="\n", flush=True)
                saved = Result(result, result_format)
            elif result.columns:
                print(re.sub(pattern, MASK, compute(result)), end="", flush=True)
    except Exception:
        sys.exit(re.sub(pattern, MASK, traceback.format_exc()))
    finally:
        spark.stop()
    if saved:
        saved.offer()
    elif result_format:
        sys.exit("No statement gave rows to save")
