"""Reading the source's tables from a lake: Hive tables and folders."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from peakflow.core.lake_names import lake_name
from peakflow.errors import InputError
from peakflow.pipeline import plan_export
from peakflow.sources.export_plan import Extract
from peakflow.sources.fields import Field, schema_of
from peakflow.sources.period import Period
from peakflow.sources.table import SourceTable
from peakflow.spark.lake_tables import READING_CONF, Lake, OpenTable, open_table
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
_DATE_TYPES = {"date": "date", "timestamp": "timestamp_ntz", "instant": "timestamp_ltz"}
_NESTED = (types.ArrayType, types.MapType, types.StructType)
_MOST_PARTITION_DAYS = 20_000  # a column with more values holds times, and is no partition's key
_NO_FIELD_IDS = "schema doesn't contain any field Ids"


@dataclass(frozen=True)
class LakeTable(SourceTable):
    opened: OpenTable

    @classmethod
    def find(cls, engine: Lake, wanted: str) -> Self:
        name = lake_name(wanted)
        opened = open_table(engine, name)
        declared = {each.name: ColumnType("spark", _kind(each.dataType)) for each in opened.schema}
        return cls(None, name, declared, opened)

    def first_values(
        self, engine: Lake, column: str, count: int, costly: bool = False
    ) -> Sequence[Any] | None:
        if not costly:
            return None
        rows = self.opened.rows(None).select(self.values(column).alias("value"))
        values = rows.dropna().limit(count).toArrow()["value"].to_pylist()
        return values if values or not rows.isEmpty() else None

    def count_undated(self, engine: Lake, period: Period) -> int:
        undated = period.only_undated()
        rows = self.opened.rows(undated)
        return rows.where(self.within(rows, undated)).count()

    def values(self, column: str) -> Column:
        """Return a column, cast to the type that its kind is exported as."""
        name = f"c{list(self.declared).index(column)}"
        if isinstance(self.opened.schema[column].dataType, _NESTED):
            return F.to_json(name)
        exported = schema_of([Field(name, self.declared[column].kind)])
        return F.col(name).cast(from_arrow_schema(exported, prefer_timestamp_ntz=True)[0].dataType)

    def within(self, rows: DataFrame, period: Period) -> Column:
        """Return the period's filter, in a form that lets Spark skip other days' partitions."""
        kind = self.declared[period.column].kind
        dated = F.col(f"c{list(self.declared).index(period.column)}")
        if kind not in DATE_KINDS:
            values = rows.select(dated).distinct().take(_MOST_PARTITION_DAYS + 1)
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
        self.engine = Lake(step.spark, step.files)
        with self._reading():
            self.plan = plan_export(self.engine, step.request, LakeTable)

    @contextmanager
    def read(self, extract: Extract, fields: Sequence[Field]) -> Iterator[DataFrame]:
        """Yield the rows of the files that the table had when it was opened."""
        table, period = extract.source, extract.period
        assert isinstance(table, LakeTable)
        with self._reading():
            rows = table.opened.rows(period)
            rows = rows.where(table.within(rows, period)) if period else rows
            values = map(table.values, extract.columns)
            rows = rows.select(*(each.alias(f"c{at}") for at, each in enumerate(values)))
            kinds = table.kinds(self.engine, extract.columns).values()
            if not all(map(Field.takes_as_it_is, fields, kinds)):
                schema = from_arrow_schema(schema_of(fields), prefer_timestamp_ntz=True)
                rows = rows.mapInArrow(partial(_respelled, fields), schema)
            yield rows.toDF(*(field.name for field in fields))

    def spellings(self, links: SourceTable, columns: list[str]) -> None:
        """Return None, because in a lake no two different texts compare as equal."""

    @contextmanager
    def _reading(self) -> Iterator[None]:
        conf = self.engine.spark.conf
        before = {name: str(conf.get(name)) for name in READING_CONF}
        for name, value in READING_CONF.items():
            conf.set(name, value)
        try:
            yield
        except Exception as error:
            if _NO_FIELD_IDS not in str(error):
                raise
            raise InputError(
                "The table has files without field ids, as Iceberg's add_files and migrate leave "
                "them, which peakflow cannot read. Rewrite them, as with rewrite_data_files."
            ) from None
        finally:
            for name, value in before.items():
                conf.set(name, value)


def _respelled(
    fields: Sequence[Field], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        columns = [
            field.array(column.to_pylist()) if field.holds_ids else column
            for field, column in zip(fields, batch.columns, strict=True)
        ]
        yield pa.record_batch(columns, schema=schema_of(fields))


def _kind(declared: types.DataType) -> str:
    if isinstance(declared, types.DecimalType):
        return decimal_kind(declared.precision, declared.scale)
    return next((kind for family, kind in _KINDS.items() if isinstance(declared, family)), "text")
