"""The current files of an Iceberg table."""

import io
import re
import uuid
from typing import Any

from pyiceberg import types
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import IdentityTransform
from pyiceberg.utils import datetime as times

from peakflow.errors import InputError, error_line
from peakflow.sources.lake.snapshot import FIELD_ID, Snapshot, by_field_id, unreadable
from peakflow.storage.files import Files

_METADATA = re.compile(r"v?(\d+)(-.*)?(\.gz)?\.metadata\.json(\.gz)?")
_SPARK_TYPES = {
    **{name: name for name in ("boolean", "long", "float", "double", "date", "string", "binary")},
    **{"int": "integer", "timestamp": "timestamp_ntz", "timestamptz": "timestamp"},
    **{"uuid": "binary", "fixed": "binary", "time": "long"},
}


def snapshot(files: Files, folder: str) -> Snapshot:
    *older, newest = (f"{folder}/metadata/{each}" for each in _metadata_files(files, folder))
    try:
        metadata = FromInputFile.table_metadata(_File(files, newest))
        _refuse_two_tables(files, folder, metadata, older)
        storage = _Storage(files, folder, metadata.location)
        table = StaticTable(("table",), metadata, newest, storage, NoopCatalog("none"))
        tasks = list(table.scan().plan_files())
    except InputError:
        raise
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"Cannot read the Iceberg table {folder}: {error_line(error)}") from None
    if any(task.delete_files for task in tasks):
        remedy = "Run rewrite_data_files with delete-file-threshold 1, or write it copy-on-write."
        raise unreadable(folder, "Iceberg", "delete files (merge-on-read)", remedy)
    if others := {task.file.file_format for task in tasks} - {FileFormat.PARQUET}:
        raise unreadable(folder, "Iceberg", f"{min(others).name} files")
    columns = table.schema()
    schema = _spark_type(columns.as_struct(), folder)
    uuids = (each.name for each in columns.fields if isinstance(each.field_type, types.UUIDType))
    paths = [storage.below_folder(task.file.file_path) for task in tasks]
    stored = [by_field_id(each, each["metadata"][FIELD_ID]) for each in schema["fields"]]
    partitions = _identity_partitions(metadata, tasks)
    return Snapshot(schema, schema | {"fields": stored}, paths, partitions, tuple(uuids))


def _identity_partitions(
    metadata: TableMetadata, tasks: list[FileScanTask]
) -> dict[str, list[Any]]:
    """Return each file's value of the columns that it is partitioned by, and so need not hold."""
    columns = {each.field_id: each for each in metadata.schema().fields}
    specs = metadata.specs()
    partitions: dict[str, list[Any]] = {}
    for number, task in enumerate(tasks):
        for at, key in enumerate(specs[task.file.spec_id].fields):
            if isinstance(key.transform, IdentityTransform) and key.source_id in columns:
                column = columns[key.source_id]
                if column.name not in partitions:
                    partitions[column.name] = [None] * len(tasks)
                partitions[column.name][number] = _value(task.file.partition[at], column.field_type)
    return partitions


def _value(stored: Any, kind: types.IcebergType) -> Any:
    """Turn a manifest's value into the one that Spark takes for this type."""
    match stored, kind:
        case int(), types.DateType():
            return times.days_to_date(stored)
        case int(), types.TimestampType():
            return times.micros_to_timestamp(stored)
        case int(), types.TimestamptzType():
            return times.micros_to_timestamptz(stored)
        case uuid.UUID(), _:
            return stored.bytes
    return stored


def _refuse_two_tables(
    files: Files, folder: str, metadata: TableMetadata, older: list[str]
) -> None:
    """Refuse a folder in which the newest metadata file may be that of a dropped table.

    Another table's files are missing from this one's log. The first and the last of those are read.
    """
    logged = {each.metadata_file.rpartition("/")[2] for each in metadata.metadata_log}
    unlogged = [each for each in older if each.rpartition("/")[2] not in logged]
    for other in {*unlogged[:1], *unlogged[-1:]}:
        if FromInputFile.table_metadata(_File(files, other)).table_uuid != metadata.table_uuid:
            raise InputError(
                f"The Iceberg folder {folder} holds the metadata of two tables, one of which was "
                "dropped. Run remove_orphan_files."
            )


def _metadata_files(files: Files, folder: str) -> list[str]:
    """Return the names of the metadata files, with the current one last.

    Only a catalog knows for certain which file is current, so any doubt is a refusal.
    """
    versions: dict[int, list[str]] = {}
    for found in filter(None, map(_METADATA.fullmatch, files.names(f"{folder}/metadata"))):
        versions.setdefault(int(found[1]), []).append(found[0])
    if not versions:
        raise InputError(
            f"The Iceberg table {folder} has no metadata file with a version's number."
        )
    for version in (0, max(versions)):
        if len(rivals := versions.get(version, [])) > 1:
            raise InputError(
                f"The Iceberg table {folder} has both {rivals[0]} and {rivals[1]}, from a failed "
                "commit or a dropped table. Run remove_orphan_files."
            )
    return [name for version in sorted(versions) for name in versions[version]]


def _spark_type(kind: types.IcebergType, folder: str) -> Any:
    match kind:
        case types.StructType():
            return {"type": "struct", "fields": [_spark_field(f, folder) for f in kind.fields]}
        case types.ListType():
            element = _spark_type(kind.element_type, folder)
            return {"type": "array", "elementType": element, "containsNull": True}
        case types.MapType():
            key, value = (_spark_type(each, folder) for each in (kind.key_type, kind.value_type))
            return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
        case types.DecimalType():
            return f"decimal({kind.precision},{kind.scale})"
    if (name := _SPARK_TYPES.get(str(kind).partition("[")[0])) is None:
        raise unreadable(folder, "Iceberg", f"a column of the type {kind}")
    return name


def _spark_field(field: types.NestedField, folder: str) -> dict[str, Any]:
    """Return a Spark field that is matched by its id, which survives renames and is unique."""
    if field.initial_default is not None:
        raise unreadable(folder, "Iceberg", f"a default value for the older rows' {field.name}")
    kind, metadata = _spark_type(field.field_type, folder), {FIELD_ID: field.field_id}
    return {"name": field.name, "type": kind, "nullable": True, "metadata": metadata}


class _Storage(FileIO):
    """An adapter through which PyIceberg reads the table's folder, with no login of its own."""

    def __init__(self, files: Files, folder: str, location: str) -> None:
        super().__init__()
        self._files, self._folder, self._prefix = files, folder, f"{location.rstrip('/')}/"

    def below_folder(self, location: str) -> str:
        if not location.startswith(self._prefix):
            raise unreadable(self._folder, "Iceberg", f"a file outside its folder, {location}")
        return location.removeprefix(self._prefix)

    def new_input(self, location: str) -> InputFile:
        return _File(self._files, f"{self._folder}/{self.below_folder(location)}")

    def new_output(self, location: str) -> Any:
        raise PermissionError("A source is only read.")

    delete = new_output  # type: ignore[assignment]


class _File(InputFile):
    def __init__(self, files: Files, location: str) -> None:
        super().__init__(location)
        self._content = files.read(location)

    def __len__(self) -> int:
        return len(self._content)

    def exists(self) -> bool:
        return True

    def open(self, seekable: bool = True) -> Any:
        return io.BytesIO(self._content)
