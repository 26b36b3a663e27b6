"""The current files of a Delta table."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from peakflow.errors import InputError, error_line
from peakflow.sources.lake.snapshot import Snapshot, by_field_id, unreadable
from peakflow.storage.files import Files

_FEATURES = {
    *("columnMapping", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"),
    *("typeWidening", "variantType", "deletionVectors"),  # the last, while no file has one
}
_LOG_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\..*)")


def snapshot(files: Files, folder: str) -> Snapshot:
    """Return the current snapshot. The library reads a copy of the log, and so needs no login."""
    with TemporaryDirectory(prefix="peakflow-delta-") as copy:
        _copy_log(files, f"{folder}/_delta_log", Path(copy, "_delta_log"))
        try:
            return _snapshot(DeltaTable(copy), folder)
        except DeltaError as error:
            raise InputError(f"Cannot read the Delta table {folder}: {error_line(error)}") from None


def _copy_log(files: Files, log: str, copy: Path) -> None:
    """Copy the log's entries from its last checkpoint on."""
    names = files.names(log)
    hint = files.read(f"{log}/_last_checkpoint") if "_last_checkpoint" in names else b""
    first = json.loads(hint)["version"] if hint.strip() else 0  # it is empty while it is written
    entries = [
        each[0] for each in map(_LOG_ENTRY.fullmatch, names) if each and int(each[1]) >= first
    ]
    (copy / "_sidecars").mkdir(parents=True)
    for name in (*entries, *(f"_sidecars/{each}" for each in files.names(f"{log}/_sidecars"))):
        (copy / name).write_bytes(files.read(f"{log}/{name}"))


def _snapshot(table: DeltaTable, folder: str) -> Snapshot:
    features = set(table.protocol().reader_features or ())
    if unknown := features - _FEATURES:
        raise unreadable(folder, "Delta", f"the feature {min(unknown)}")
    if "deletionVectors" in features and _has_deletion_vectors(table):
        raise unreadable(folder, "Delta", "deletion vectors", "Run REORG TABLE ... APPLY (PURGE).")
    added = pa.table(table.get_add_actions(flatten=True))
    paths = added["path"].to_pylist()
    if any(re.match(r"/|\w+:/", path) for path in paths):
        raise unreadable(folder, "Delta", "files outside its folder, as a shallow clone has")
    metadata, schema = table.metadata(), json.loads(table.schema().to_json())
    mapping = metadata.configuration.get("delta.columnMapping.mode", "none")
    partitions = {
        name: added[f"partition.{name}"].to_pylist() for name in metadata.partition_columns
    }
    stored = schema if mapping == "none" else _physical(schema, mapping == "id")
    return Snapshot(schema, stored, list(map(unquote, paths)), partitions)


def _has_deletion_vectors(table: DeltaTable) -> bool:
    try:
        return pa.table(table.deletion_vectors()).num_rows > 0
    except (DeltaError, OSError):  # it has looked for one beside the log's copy
        return True


def _physical(part: Any, by_id: bool) -> Any:
    """Return a schema whose fields are found as the files have them: by id, or by physical name."""
    if isinstance(part, list):
        return [_physical(each, by_id) for each in part]
    if not isinstance(part, dict):
        return part
    mapped = {key: _physical(value, by_id) for key, value in part.items()}
    metadata = part.get("metadata", {})
    if not (name := metadata.get("delta.columnMapping.physicalName")):
        return mapped
    if by_id:
        return by_field_id(mapped, metadata["delta.columnMapping.id"])
    return mapped | {"name": name}
