"""The current files of an Iceberg table."""

import io
import re
from typing import Any

from pyiceberg import types
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile
from pyiceberg.manifest import FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable

from peakflow.errors import InputError, error_line
from peakflow.sources.lake.snapshot import Snapshot, unreadable
from peakflow.storage.files import Files

_METADATA = re.compile(r"v?(\d+)(-.*)?(\.gz)?\.metadata\.json(\.gz)?")
_SPARK_TYPES = {
    **{name: name for name in ("boolean", "long", "float", "double", "date", "string", "binary")},
    **{"int": "integer", "timestamp": "timestamp_ntz", "timestamptz": "timestamp"},
    **{"uuid": "binary", "fixed": "binary", "time": "long"},
}


def snapshot(files: Files, folder: str) -> Snapshot:
    newest = f"{folder}/metadata/{_newest_metadata(files, folder)}"
    try:
        metadata = FromInputFile.table_metadata(_File(files, newest))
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
    return Snapshot(schema, schema, paths, uuids=tuple(uuids))


def _newest_metadata(files: Files, folder: str) -> str:
    """Only a catalog knows for certain which file is current, so any doubt is a refusal."""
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
    return versions[max(versions)][0]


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
    """Files are matched by the field's id, which outlasts a renaming and is never used again."""
    if field.initial_default is not None:
        raise unreadable(folder, "Iceberg", f"a default value for the older rows' {field.name}")
    kind, metadata = _spark_type(field.field_type, folder), {"parquet.field.id": field.field_id}
    return {"name": field.name, "type": kind, "nullable": True, "metadata": metadata}


class _Storage(FileIO):
    """Lets the library read the folder that the user named, with no login of its own."""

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
