"""Writes a query's rows to a file in the driver, and serves the file to the submitter.

Rows stay out of the log, because the kubelet cuts it and other systems collect it.
"""

from __future__ import annotations

import hashlib
import itertools
import os
import re
import socketserver
import tempfile
import threading
import time

from pyspark import SparkFiles
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

WAIT_SECONDS: int = 600
PIECE_BYTES: int = 1048576
PARTITION_BYTES: int = 8 << 20
NEEDS_QUOTES: str = r'[",\r\n]|^\s|\s$|^$'
FORMULA: str = (
    r"^(?![+-](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?![\s\S]))[\t\r\n]*[=+@-]"
)
TEXT: tuple[type, ...] = (T.StringType, T.CharType, T.VarcharType)
TIME: str = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
JSON: dict[str, str] = {"ignoreNullFields": "false", "timestampNTZFormat": TIME}
OFFSET_WITH_SECONDS: str = r'\.\d{6}[+-]\d\d:\d\d:\d\d"'


def to_json(value: Column, kind: T.DataType) -> Column:
    """Writes a time in UTC if its offset has seconds, as in old dates. Few readers parse those."""
    policy = SparkSession.builder.getOrCreate().conf.get("spark.sql.legacy.timeParserPolicy")
    # Spark's legacy formatter has no pattern for these seconds.
    offset: str = "XXX" if str(policy).upper() == "LEGACY" else "XXXXX"
    options: dict[str, str] = {**JSON, "timestampFormat": TIME + offset}
    local: Column = F.to_json(value, options)
    utc: Column = F.to_json(value, {**options, "timeZone": "UTC"})
    # A variant has a format of its own, which cuts these seconds off.
    if '"variant"' in kind.json():
        return utc
    if '"timestamp"' in kind.json():
        return F.when(local.rlike(OFFSET_WITH_SECONDS), utc).otherwise(local)
    return local


def with_text_keys(kind: T.DataType) -> T.DataType:
    """Spark's JSON would show a map's keys in their internal form, such as a date as a number."""
    if isinstance(kind, T.MapType):
        return T.MapType(T.StringType(), with_text_keys(kind.valueType))
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(with_text_keys(kind.elementType))
    if isinstance(kind, T.StructType):
        return T.StructType(
            [T.StructField(field.name, with_text_keys(field.dataType)) for field in kind]
        )
    return kind


def json_value(field: T.StructField) -> Column:
    value: Column = F.col(field.name)
    has_map: bool = "map<" in field.dataType.simpleString()
    return value.cast(with_text_keys(field.dataType)) if has_map else value


def text_of(field: T.StructField) -> Column:
    return F.expr(f"try_cast({field.name} AS STRING)")


def is_formula(field: T.StructField) -> Column:
    """Whether a spreadsheet would compute the cell."""
    return F.coalesce(text_of(field).rlike(FORMULA), F.lit(False))


def csv_field(field: T.StructField, is_escaped: bool) -> Column:
    """Null stays null, and the empty string gets quotes."""
    text: Column = text_of(field)
    if isinstance(field.dataType, (T.NumericType, T.BooleanType, T.DateType)):
        return text
    if is_escaped:
        text = F.when(is_formula(field), F.concat(F.lit("'"), text)).otherwise(text)
    elif not isinstance(field.dataType, TEXT):
        listed: Column = to_json(F.array(json_value(field)), field.dataType)
        ends: str = r"^\[|\]\z" if field.dataType.typeName() == "variant" else r'^\["?|"?\]\z'
        text = F.when(F.col(field.name).isNotNull(), F.regexp_replace(listed, ends, ""))
    quoted: Column = F.concat(F.lit('"'), F.regexp_replace(text, '"', '""'), F.lit('"'))
    return F.when(text.rlike(NEEDS_QUOTES), quoted).otherwise(text)


def csv_header(names: list[str]) -> str:
    return ",".join(
        '"' + name.replace('"', '""') + '"' if re.search(NEEDS_QUOTES, name) else name
        for name in names
    )


def lines_of(query: DataFrame, format: str) -> DataFrame:
    """Gives each row's position, its line of text, and the number of its escaped cells."""
    names: list[str] = query.columns
    query = query.toDF(*(f"c{index}" for index in range(len(names))))
    texts: list[T.StructField] = [
        it for it in query.schema if format == "csv" and isinstance(it.dataType, TEXT)
    ]
    if format != "jsonl":
        # Readers skip an empty line, which a lone null would be.
        null: Column = F.lit('""' if len(names) == 1 else "")
        line: Column = F.concat_ws(
            ",", *(F.coalesce(csv_field(it, it in texts), null) for it in query.schema)
        )
    elif len(set(names)) < len(names):
        raise ValueError(f"JSON needs columns with different names, and the query has {names}")
    else:
        line = to_json(
            F.struct(*(json_value(it).alias(name) for it, name in zip(query.schema, names))),
            query.schema,
        )
    escaped: Column = F.size(F.array_remove(F.array(F.lit(False), *map(is_formula, texts)), False))
    return query.select(
        F.monotonically_increasing_id().alias("place"), line.alias("line"), escaped.alias("escaped")
    )


class Result:
    """A query's rows, in a file that is deleted when the driver ends."""

    def __init__(self, query: DataFrame, format: str) -> None:
        self.file = tempfile.TemporaryFile(dir=SparkFiles.getRootDirectory())  # noqa: SIM115
        self.hash = hashlib.sha256()
        names: list[str] = [
            "'" + it if format == "csv" and re.match(FORMULA, it) else it for it in query.columns
        ]
        if format != "jsonl":
            self.write(csv_header(names))
        # The query runs here, once. Its rows are then cut into partitions that any driver can hold.
        lines: DataFrame = lines_of(query, format).localCheckpoint()
        self.rows, size, escaped = lines.agg(
            F.count("*"), F.sum(F.octet_length("line") + 32), F.sum("escaped")
        ).take(1)[0]
        self.escaped: int = (escaped or 0) + sum(
            name != own for name, own in zip(names, query.columns)
        )
        parts: DataFrame = lines.repartitionByRange((size or 0) // PARTITION_BYTES + 1, "place")
        written: int = 0
        for (line,) in parts.sortWithinPartitions("place").select("line").toLocalIterator(True):
            self.write(line)
            written += 1
        if written != self.rows:
            raise OSError(f"Only {written} of {self.rows} rows reached the driver")
        self.file.flush()

    def write(self, line: str) -> None:
        data: bytes = line.encode() + b"\n"
        self.file.write(data)
        self.hash.update(data)

    def head(self, lines: int) -> str:
        """The first lines, which are logged when a later query replaces this one."""
        self.file.seek(0)
        return b"".join(itertools.islice(self.file, lines)).decode()

    def offer(self) -> None:
        """Serves the file on loopback, until it is saved or nobody has asked for a long time."""
        descriptor, size = self.file.fileno(), self.file.tell()
        saved: threading.Event = threading.Event()
        asked_at: float = time.monotonic()

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                nonlocal asked_at
                for request in self.rfile:
                    offset, asked_at = int(request), time.monotonic()
                    self.wfile.write(os.pread(descriptor, PIECE_BYTES, offset) or b"\n")
                    if offset == size:
                        saved.set()

        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        server.daemon_threads = True
        # A cut connection is routine: the submitter asks again.
        server.handle_error = lambda *_: None  # type: ignore[method-assign]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port: int = server.server_address[1]
        digest: str = self.hash.hexdigest()
        offer: str = f"Result ready: {self.rows} rows, {size} bytes, SHA-256 {digest}, port {port}"
        print(offer + (f", {self.escaped} escaped" if self.escaped else ""), flush=True)
        while not saved.wait(1):
            if time.monotonic() - asked_at > WAIT_SECONDS:
                message: str = f"Nobody fetched the result for {WAIT_SECONDS} s, so it is dropped"
                return print(message, flush=True)
