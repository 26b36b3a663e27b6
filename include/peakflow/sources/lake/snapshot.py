"""A table format's answer to what the table holds."""

from dataclasses import dataclass, field
from typing import Any

from peakflow.errors import InputError

Schema = dict[str, Any]  # a struct, as Spark spells one in JSON


@dataclass(frozen=True)
class Snapshot:
    """The Parquet files that hold a table's current rows, and no others."""

    schema: Schema
    stored: Schema  # the same columns in the same order, as the files name them
    files: list[str]  # their paths below the table's folder
    # For each column that is not in the files, its value for each file.
    partitions: dict[str, list[Any]] = field(default_factory=dict)
    uuids: tuple[str, ...] = ()  # the binary columns that hold UUIDs


def unreadable(folder: str, format: str, feature: str, remedy: str = "") -> InputError:
    remedy = remedy or "Copy its rows to a table without that, or read it through a warehouse."
    return InputError(
        f"The {format} table {folder} has {feature}, which peakflow cannot read. {remedy}"
    )
