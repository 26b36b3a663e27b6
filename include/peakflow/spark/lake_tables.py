"""Opening a lake's table in Spark: a Hive table, or a folder of Parquet, Delta or Iceberg."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as F

from peakflow.core.lake_names import HIVE, is_hive_table
from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.sources.lake.formats import snapshot_of, unsupported
from peakflow.sources.lake.snapshot import Snapshot
from peakflow.sources.period import Period
from peakflow.spark.parquet_files import pattern_for, qualified
from peakflow.storage.files import Files

Changes = dict[int, tuple[Column, types.DataType]]  # a new value and type, by a column's place

# These settings must hold from the opening of a table until its rows have been read.
READING_CONF = {
    # Hive keeps names in lower case. Read strictly, its files' `UserId` would be all NULL.
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.fieldId.read.enabled": "true",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
}

_NOT_PARQUET = re.compile(
    r"\[(?:PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|CANNOT_MERGE_\w+|CONFLICTING_\w+"
    r"|PARQUET_TYPE_\w+|[\w.]*CANNOT_READ_FILE_FOOTER)\] (.*?)(?: SQLSTATE|$)",
    re.MULTILINE,
)
_PARQUET_TAIL = 8  # bytes that end a Parquet file: the footer's length, and `PAR1`
_HOST = r"^\w+:(//[^/]*)?"
# Patterns in a table's description that mark formats in which Spark would read outdated files.
_HIVE_MARKS = {
    "transactional Hive": r"^Table Properties .*\btransactional=true",
    "Hudi": r"^InputFormat .*hoodie",
    "Paimon": r"^(InputFormat|Storage Handler) .*paimon",
}
_HIVE_FORMATS = r"^(?:Provider |Table Properties .*\btable_type=)(delta|iceberg|hudi|paimon)\b"


@dataclass(frozen=True)
class Lake:
    spark: SparkSession
    files: Callable[[str], Files]


@dataclass(frozen=True)
class OpenTable:
    schema: types.StructType
    # The columns are c0, c1 and so on, since their own names may hold anything. Given a period,
    # it may leave out files that have no row in it.
    rows: Callable[[Period | None], DataFrame]


def open_table(lake: Lake, name: str) -> OpenTable:
    if is_hive_table(name):
        return _hive_table(lake.spark, name)
    if snapshot := snapshot_of(lake.files(name), name):
        schema = types.StructType.fromJson(snapshot.schema).toNullable()
        for each in snapshot.uuids:
            schema[each].dataType = types.StringType()
        return OpenTable(schema, partial(_snapshot_rows, lake.spark, name, snapshot, schema))
    return _parquet_folder(lake, name)


def _parquet_folder(lake: Lake, folder: str) -> OpenTable:
    try:
        # Without merging, a column that only the newer files have would be missed by chance.
        rows = lake.spark.read.parquet(pattern_for(folder), mergeSchema=True)
        schema = rows.schema
    except Exception as error:
        if not (found := _NOT_PARQUET.search(str(error))):
            raise
        raise InputError(f"Cannot read {folder} as a Parquet folder: {found[1]}") from None
    paths = sorted(unquote(re.sub(_HOST, "", each)) for each in rows.inputFiles())
    ends = {each.removeprefix(_path(folder)) for each in (*paths[:1], *paths[-1:])}
    # Spark reads timestamps in nanoseconds only as plain integers.
    nanoseconds = _nanosecond_columns(lake.files(folder), [folder + each for each in ends])
    changes = _zoneless_partition_keys(schema, re.findall(r"/([^/=]+)=", unquote("".join(ends))))
    for at, field in enumerate(schema):
        is_zoned = nanoseconds.get(field.name.lower())
        if is_zoned is not None and field.dataType == types.LongType():
            kind = types.TimestampType() if is_zoned else types.TimestampNTZType()
            changes[at] = F.expr(f"timestamp_micros((c{at} - pmod(c{at}, 1000)) div 1000)"), kind
    return _changed(rows, schema, changes)


def _nanosecond_columns(files: Files, locations: Sequence[str]) -> dict[str, bool]:
    """Return whether each nanosecond column has a time zone, by the column's lower-case name."""
    return {
        field.name.lower(): field.type.tz is not None
        for location in locations
        for field in _footer_schema(files, location)
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns"
    }


def _footer_schema(files: Files, location: str) -> pa.Schema:
    length = int.from_bytes(files.tail(location, _PARQUET_TAIL)[:4], "little")
    footer = files.tail(location, length + _PARQUET_TAIL)
    return pq.read_schema(pa.BufferReader(b"PAR1" + footer))


def _snapshot_rows(
    spark: SparkSession,
    folder: str,
    snapshot: Snapshot,
    schema: types.StructType,
    period: Period | None,
) -> DataFrame:
    wanted = list(range(len(snapshot.files)))
    if period and (dates := snapshot.partitions.get(period.column)):
        wanted = [at for at in wanted if dates[at] is None or period.holds(dates[at])]
    if not wanted:
        return _numbered(spark.createDataFrame([], schema), schema)

    stored = types.StructType.fromJson(snapshot.stored)
    names = {field.name: f"c{at}" for at, field in enumerate(schema)}
    reader = spark.read.schema(stored.toNullable())
    rows = reader.parquet(
        *(pattern_for(f"{folder}/{snapshot.files[at]}") for at in wanted), recursiveFileLookup=True
    )
    # To `url_decode` a plus is a space, but not to Hadoop.
    path = F.url_decode(F.regexp_replace("_metadata.file_path", r"\+", "%2B"))
    rows = rows.select("*", F.regexp_replace(path, _HOST, ""))
    rows = rows.toDF(*names.values(), "path")

    if snapshot.partitions:
        kinds = {name: each.dataType for name, each in zip(names, stored, strict=True)}
        keys = [
            types.StructField(f"{names[each]}_key", kinds[each]) for each in snapshot.partitions
        ]
        paths = [f"{_path(folder)}/{each}" for each in snapshot.files]
        values = list(zip(*snapshot.partitions.values(), paths, strict=True))
        known = spark.createDataFrame(
            [values[at] for at in wanted], types.StructType(keys).add("known", "string")
        )
        rows = rows.join(F.broadcast(known), F.col("path") == F.col("known"), "left")
        stray = F.raise_error(F.concat(F.lit("The table's log does not list "), "path"))
        rows = rows.where(F.when(F.isnull("known"), stray).otherwise(True))

    def value(field: types.StructField) -> Column:
        column = F.col(names[field.name])
        if field.name in snapshot.partitions:
            column = F.coalesce(f"{names[field.name]}_key", column)
        if field.name in snapshot.uuids:
            column = F.regexp_replace(
                F.lower(F.hex(column)), "^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-"
            )
        return column.cast(field.dataType).alias(names[field.name])

    return rows.select(*map(value, schema))


def _hive_table(spark: SparkSession, whole_name: str) -> OpenTable:
    prefix, _, name = whole_name.removeprefix(HIVE).rpartition(".")
    databases = [row[0] for row in spark.sql("SHOW DATABASES").collect()]
    database = match(prefix, databases, "database", "the Hive metastore")
    tables = [row.tableName for row in spark.sql(f"SHOW TABLES IN {_quoted(database)}").collect()]
    table = match(name, sorted(tables), "table", f"the Hive database {database}")
    quoted = f"{_quoted(database)}.{_quoted(table)}"
    lines = spark.sql(f"DESCRIBE TABLE EXTENDED {quoted}").collect()
    description = "\n".join(f"{line[0]} {line[1]}" for line in lines)
    for format, mark in _HIVE_MARKS.items():
        if re.search(mark, description, re.IGNORECASE | re.MULTILINE):
            raise unsupported(whole_name, format)
    try:
        rows = spark.table(quoted)
        schema = rows.schema
        rows.isEmpty()
    except Exception:
        # Only a Spark with the format's own connector reads these through the metastore.
        if not (found := re.search(_HIVE_FORMATS, description, re.IGNORECASE | re.MULTILINE)):
            raise
        if found[1].lower() not in ("delta", "iceberg"):
            raise unsupported(whole_name, found[1].title()) from None
        raise InputError(
            f"{whole_name} is in {found[1].title()}'s format, for which this Spark has no "
            "connector. Name the table's folder instead."
        ) from None
    keys = description.partition("# Partition Information")[2].partition("# Detailed")[0]
    return _changed(rows, schema, _zoneless_partition_keys(schema, re.findall(r"\n(\S+) ", keys)))


def _zoneless_partition_keys(schema: types.StructType, partition_keys: Collection[str]) -> Changes:
    """Drop the zone that Spark assumes for partition keys such as `hour=2026-03-01 23:00:00`."""
    return {
        at: (F.col(f"c{at}"), types.TimestampNTZType())
        for at, field in enumerate(schema)
        if field.dataType == types.TimestampType() and field.name in partition_keys
    }


def _changed(rows: DataFrame, schema: types.StructType, changes: Changes) -> OpenTable:
    values = {f"c{at}": value.cast(kind) for at, (value, kind) in changes.items()}
    rows = _numbered(rows, schema)
    rows = rows.withColumns(values) if values else rows
    fields = (
        types.StructField(field.name, changes[at][1]) if at in changes else field
        for at, field in enumerate(schema)
    )
    return OpenTable(types.StructType(list(fields)), lambda _: rows)


def _numbered(rows: DataFrame, schema: types.StructType) -> DataFrame:
    return rows.toDF(*(f"c{at}" for at in range(len(schema))))


def _path(location: str) -> str:
    return posixpath.normpath(re.sub(_HOST, "", qualified(location)) or "/").rstrip("/")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
