"""The columns of an exported table, and a driver's rows as Arrow's batches."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa

from peakflow.errors import InputError
from peakflow.sources.database_table import Batches
from peakflow.store.ids import as_id

_EXACT_FLOATS = 2**53  # from here on, a float stands for several whole numbers
_ARROW_TYPES = {
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", tz="UTC"),
    "binary": pa.binary(),
}  # every other kind travels as text, which loses no digit


@dataclass(frozen=True)
class Field:
    """A column of an exported table."""

    name: str
    kind: str
    holds_ids: bool = False

    @property
    def type(self) -> pa.DataType:
        if self.holds_ids and self.kind == "binary":
            return pa.string()
        return _ARROW_TYPES.get(self.kind, pa.string())

    def takes_as_it_is(self, kind: str) -> bool:
        """Return whether values of this kind can be exported in this field without conversion."""
        return kind == self.kind and (not self.holds_ids or kind in ("integer", "text", "uuid"))

    def array(self, values: Sequence[Any]) -> pa.Array:
        if self.holds_ids:
            values = [as_id(self._exact(value), self.kind) for value in values]
        elif convert := {pa.float64(): float, pa.string(): _as_text}.get(self.type):
            values = [None if value is None else convert(value) for value in values]
        return pa.array(values, self.type)

    def _exact(self, value: Any) -> Any:
        if type(value) is float and abs(value) >= _EXACT_FLOATS:
            raise InputError(
                f"{self.name} holds the id {value!r} as a float, which has lost its last digits. "
                "Store the ids as integers or text."
            )
        return value


def schema_of(fields: Sequence[Field]) -> pa.Schema:
    return pa.schema((field.name, field.type) for field in fields)


def as_batches(stream: Batches, fields: Sequence[Field]) -> Iterator[pa.RecordBatch]:
    schema = schema_of(fields)
    for rows in filter(None, stream):
        arrays = map(Field.array, fields, zip(*rows, strict=True))
        yield pa.record_batch(list(arrays), schema=schema)


def _as_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)
