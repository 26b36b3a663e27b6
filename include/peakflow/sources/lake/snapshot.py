"""The snapshot of a Delta or Iceberg table: its schema and its current files."""

from dataclasses import dataclass, field
from typing import Any

from peakflow.errors import InputError

Schema = dict[str, Any]  # a struct, as Spark spells one in JSON
FIELD_ID = "parquet.field.id"


@dataclass(frozen=True)
class Snapshot:
    """The Parquet files that hold a table's current rows, and no others."""

    schema: Schema
    stored: Schema  # the same columns in the same order, as the files name them
    files: list[str]  # their paths below the table's folder
    # For each partition column, its value for each file. With None, the file's own values count.
    partitions: dict[str, list[Any]] = field(default_factory=dict)
    uuids: tuple[str, ...] = ()  # the binary columns that hold UUIDs


def by_field_id(column: dict[str, Any], field_id: int) -> dict[str, Any]:
    """Return a column of a schema, such that Spark finds it in the files by its id.

    Spark pushes a filter down by name even so, and the name may be another column's in an older
    file. So the column gets a name that no file has.
    """
    return column | {"name": f"peakflow_field_{field_id}", "metadata": {FIELD_ID: field_id}}


def unreadable(folder: str, format: str, feature: str, remedy: str = "") -> InputError:
    remedy = remedy or "Copy its rows to a table without that, or read it through a warehouse."
    return InputError(
        f"The {format} table {folder} has {feature}, which peakflow cannot read. {remedy}"
    )
