"""Detecting the table format of a folder, such as Delta or Iceberg.

A table's folder keeps the files of deleted rows, so it must never be read as plain Parquet.
"""

import re
from importlib import import_module
from importlib.util import find_spec

from peakflow.errors import InputError
from peakflow.sources.lake.snapshot import Snapshot
from peakflow.storage.files import Files

# Patterns for an entry of the format's folder, and maybe for one inside that. The first that fits
# is taken: a table may keep a second format's metadata, which lags behind.
_MARKS = {
    "Hudi": [r"\.hoodie"],
    "Delta": [r"_delta_log"],
    "Paimon": [r"snapshot", r"snapshot-\d+"],
    "Iceberg": [r"metadata", r".*\.metadata\.json(\.gz)?"],
    "transactional Hive": [r"base_\d+(_v\d+)?|(delete_)?delta_\d+_\d+.*"],
    "DuckLake": [r"ducklake-.*\.parquet"],
}
_LIBRARIES = {"Delta": "deltalake", "Iceberg": "pyiceberg"}
_PARTITIONS = re.compile(r"(/[^/=]+=[^/]*)+$")


def format_of(files: Files, folder: str) -> str | None:
    """Return "Delta", "Iceberg", or None for plain Parquet. Refuse any other format."""
    format = _detect_format(files, folder)
    if format is None:
        _refuse_a_part(files, folder)
    elif format not in _LIBRARIES:
        raise unsupported(folder, format)
    elif not find_spec(_LIBRARIES[format]):
        raise InputError(
            f"{folder} is in {format}'s format: install peakflow's `{format.lower()}` extra."
        )
    return format


def snapshot_of(files: Files, folder: str) -> Snapshot | None:
    """Return the table's current snapshot, or None for plain Parquet, where every file counts."""
    if (format := format_of(files, folder)) is None:
        return None
    return import_module(f"peakflow.sources.lake.{format.lower()}").snapshot(files, folder)


def unsupported(table: str, format: str) -> InputError:
    return InputError(
        f"{table} is a {format} table, which peakflow cannot read. Copy its rows to Parquet, "
        "Delta or Iceberg, or read it through a warehouse."
    )


def _detect_format(files: Files, folder: str) -> str | None:
    names = files.names(f"{folder}/")
    for format, (outer, *inner) in _MARKS.items():
        entry = next(filter(re.compile(outer).fullmatch, names), None)
        if entry and all(
            any(re.fullmatch(mark, name) for name in files.names(f"{folder}/{entry}"))
            for mark in inner
        ):
            return format
    return None


def _refuse_a_part(files: Files, folder: str) -> None:
    """Refuse a table's partition, or Iceberg's `data` folder, which looks like plain Parquet."""
    above = _PARTITIONS.sub("", folder)
    for whole in {above, re.sub(r"(?<=[^/])/data$", "", above)} - {folder}:
        try:
            format = _detect_format(files, whole)
        except PermissionError:  # a login may be given one partition and no more
            continue
        if format:
            raise InputError(
                f"{folder} is a part of the {format} table {whole}, and may hold deleted rows. "
                "Name the whole table, and choose its days with date_column."
            )
