"""Reading the source's tables from a lake: Hive tables and Parquet folders."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Self

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from peakflow.core.lake_names import HIVE, is_hive_table, lake_name
from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.pipeline import plan_export
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field, schema_of
from peakflow.sources.period import Period
from peakflow.sources.table import SourceTable
from peakflow.spark.hadoop_files import pattern_for
from peakflow.spark.step import Step
from peakflow.store.column_types import DATE_KINDS, ColumnType, decimal_kind

_KINDS = {
    types.IntegralType: "integer",
    types.FractionalType: "float",
    types.BooleanType: "boolean",
    types.DateType: "date",
    types.TimestampNTZType: "timestamp",
    types.TimestampType: "instant",
    types.BinaryType: "binary",
}
_DATE_TYPES = {"date": "date", "timestamp": "timestamp_ntz", "instant": "timestamp"}
_NESTED = (types.ArrayType, types.MapType, types.StructType)
_MOST_PARTITION_DAYS = 20_000  # a column with more values holds times, and is no partition's key
_NOT_PARQUET = re.compile(
    r"\[(?:PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|CANNOT_MERGE_\w+|CONFLICTING_\w+"
    r"|[\w.]*CANNOT_READ_FILE_FOOTER)\] (.*?)(?: SQLSTATE|$)",
    re.MULTILINE,
)
_CASE_SENSITIVE = "spark.sql.caseSensitive"


@dataclass(frozen=True)
class LakeTable(SourceTable):
    rows: DataFrame  # with the columns c0, c1 and so on, since their own names may hold anything

    @classmethod
    def find(cls, engine: SparkSession, wanted: str) -> Self:
        name = lake_name(wanted)
        rows = (_hive_table if is_hive_table(name) else _parquet_folder)(engine, name)
        declared = {each.name: ColumnType("spark", _kind(each.dataType)) for each in rows.schema}
        return cls(None, name, declared, rows.toDF(*(f"c{at}" for at in range(len(declared)))))

    def values(self, column: str) -> Column:
        """The column in the type that its kind is exported as."""
        name = f"c{list(self.declared).index(column)}"
        if isinstance(self.rows.schema[name].dataType, _NESTED):
            return F.to_json(name)
        exported = schema_of([Field(name, self.declared[column].kind)])
        return F.col(name).cast(from_arrow_schema(exported, prefer_timestamp_ntz=True)[0].dataType)

    def within(self, period: Period) -> Column:
        """A test that lets Spark pass over other days' partitions."""
        kind = self.declared[period.column].kind
        dated = F.col(f"c{list(self.declared).index(period.column)}")
        if kind not in DATE_KINDS:
            values = self.rows.select(dated).distinct().take(_MOST_PARTITION_DAYS + 1)
            if len(values) > _MOST_PARTITION_DAYS:
                return F.udf(period.holds, "boolean")(dated)
            held = dated.isin([value for (value,) in values if period.holds(value)])
            return held | dated.isNull() if period.keeps_undated else held

        def bound(moment: datetime) -> Column:
            text = (moment if kind == "instant" else moment.replace(tzinfo=None)).isoformat()
            return F.lit(text).cast(_DATE_TYPES[kind])

        held = dated < bound(period.end)
        if period.start:
            held &= dated >= bound(period.start)
        return held | dated.isNull() if period.keeps_undated else held


class LakeReader:
    def __init__(self, step: Step) -> None:
        self.engine = step.spark
        with self._ignoring_case():
            self.plan = plan_export(self.engine, step.request, LakeTable)

    @contextmanager
    def read(self, extract: Extract, fields: Sequence[Field]) -> Iterator[DataFrame]:
        """The rows of the files that the table had when it was found."""
        table, period = extract.source, extract.period
        assert isinstance(table, LakeTable)
        with self._ignoring_case():
            rows = table.rows.where(table.within(period)) if period else table.rows
            values = map(table.values, extract.columns)
            rows = rows.select(*(each.alias(f"c{at}") for at, each in enumerate(values)))
            kinds = table.kinds(self.engine, extract.columns).values()
            if not all(map(Field.takes_as_it_is, fields, kinds)):
                schema = from_arrow_schema(schema_of(fields), prefer_timestamp_ntz=True)
                rows = rows.mapInArrow(partial(_respelled, fields), schema)
            yield rows.toDF(*(field.name for field in fields))

    def spellings(self, links: SourceTable, columns: list[str]) -> None:
        """None: in a lake, a text equals only itself."""

    @contextmanager
    def _ignoring_case(self) -> Iterator[None]:
        """Hive keeps names in lower case. Read strictly, its files' `UserId` would be all NULL."""
        before = self.engine.conf.get(_CASE_SENSITIVE)
        self.engine.conf.set(_CASE_SENSITIVE, False)
        try:
            yield
        finally:
            self.engine.conf.set(_CASE_SENSITIVE, str(before))


def _respelled(
    fields: Sequence[Field], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        columns = [
            field.array(column.to_pylist()) if field.holds_ids else column
            for field, column in zip(fields, batch.columns, strict=True)
        ]
        yield pa.record_batch(columns, schema=schema_of(fields))


def _parquet_folder(spark: SparkSession, location: str) -> DataFrame:
    try:
        # Without merging, a column that only the newer files have would be missed by chance.
        return spark.read.parquet(pattern_for(location), mergeSchema=True)
    except Exception as error:
        if not (found := _NOT_PARQUET.search(str(error))):
            raise
        raise InputError(f"Cannot read {location} as a Parquet folder: {found[1]}") from None


def _hive_table(spark: SparkSession, whole_name: str) -> DataFrame:
    prefix, _, name = whole_name.removeprefix(HIVE).rpartition(".")
    databases = [row[0] for row in spark.sql("SHOW DATABASES").collect()]
    database = match(prefix, databases, "database", "the Hive metastore")
    tables = [row.tableName for row in spark.sql(f"SHOW TABLES IN {_quoted(database)}").collect()]
    table = match(name, sorted(tables), "table", f"the Hive database {database}")
    return spark.table(f"{_quoted(database)}.{_quoted(table)}")


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _kind(declared: types.DataType) -> str:
    if isinstance(declared, types.DecimalType):
        return decimal_kind(declared.precision, declared.scale)
    return next((kind for family, kind in _KINDS.items() if isinstance(declared, family)), "text")
