"""Delta and Iceberg tables, as their own libraries write them, give their current rows."""

import json
import shutil
import uuid
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg import types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import DataScan, FileScanTask

from peakflow.errors import InputError
from peakflow.flow.connections.sources import find_source
from peakflow.sources.lake.formats import snapshot_of
from peakflow.storage.files import LocalFiles
from tests.runs import new_request
from tests.spark.test_lake import CLOCKS, exported

USERS = pa.table({"id": [1, 2, 3], "city": ["a b/%:+", "上海", None], "x": [1.5, 2.5, 3.5]})


def commit(folder, *actions):
    """What only Spark's Delta writes."""
    log = folder / "_delta_log"
    number = len(list(log.glob("*.json")))
    (log / f"{number:020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_action(folder, kind):
    lines = (folder / f"_delta_log/{0:020}.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


def with_features(*names):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": names, "writerFeatures": names}}


@pytest.mark.parametrize("partitions", [None, ["city"]])
def test_a_delta_table_gives_its_current_rows(site, tmp_path, partitions):
    folder = tmp_path / "my users"
    write_deltalake(folder, USERS, partition_by=partitions)
    DeltaTable(folder).update(new_values={"x": 9.0}, predicate="id = 1")
    DeltaTable(folder).create_checkpoint()
    (folder / f"_delta_log/{0:020}.json").unlink()
    more = pa.table({"id": [4, 5], "city": ["上海"] * 2, "new": [True] * 2})
    write_deltalake(folder, more, mode="append", schema_mode="merge")
    DeltaTable(folder).delete("id IN (2, 5)")
    rows = [set(row) - {None} for row in exported(site, table=str(folder))]  # a merge reorders
    assert rows == [{1, "a b/%:+", 9.0}, {3, 3.5}, {4, "上海", True}]


def test_only_the_days_partitions_of_a_delta_table_are_read(site, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": range(4), "at": CLOCKS}), partition_by=["at"])
    shutil.rmtree(min(tmp_path.glob("t/at=*")))
    when = {"date_column": "at", "timezone": "Asia/Shanghai", "window_days": 1}
    table = str(tmp_path / "t")
    assert exported(site, table=table, day="2026-01-02", **when) == [(1, CLOCKS[1]), (2, CLOCKS[2])]


def test_a_delta_tables_renamed_columns_keep_their_values(site, tmp_path):
    folder = tmp_path / "t"
    write_deltalake(folder, USERS, partition_by=["city"])
    metadata = first_action(folder, "metaData")
    schema = json.loads(metadata["schemaString"])
    for at, (field, name) in enumerate(zip(schema["fields"], ["x", "town", "id"], strict=True), 1):
        mapping = {"delta.columnMapping.id": at, "delta.columnMapping.physicalName": field["name"]}
        field |= {"name": name, "metadata": mapping}
    metadata |= {
        "schemaString": json.dumps(schema),
        "partitionColumns": ["town"],
        "configuration": {
            "delta.columnMapping.mode": "name",
            "delta.columnMapping.maxColumnId": "3",
        },
    }
    commit(folder, with_features("columnMapping"), {"metaData": metadata})
    rows = exported(site, table=str(folder), id_column="x")
    assert rows == [tuple(row.values()) for row in USERS.to_pylist()]


def test_a_delta_table_that_is_mapped_by_id_is_read_by_id(site, tmp_path):
    folder = tmp_path / "t"
    write_deltalake(folder, USERS)
    metadata, added = first_action(folder, "metaData"), first_action(folder, "add")
    ids = (f.with_metadata({"PARQUET:field_id": str(at)}) for at, f in enumerate(USERS.schema, 1))
    pq.write_table(USERS.cast(pa.schema(ids)), folder / added["path"])
    schema = json.loads(metadata["schemaString"])
    for at, field in enumerate(schema["fields"], 1):
        mapping = {"delta.columnMapping.id": at, "delta.columnMapping.physicalName": f"col-{at}"}
        field["metadata"] = mapping
    mode = {"delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "3"}
    metadata |= {"schemaString": json.dumps(schema), "configuration": mode}
    commit(folder, with_features("columnMapping"), {"metaData": metadata})
    (folder / "_delta_log/_last_checkpoint").touch()
    assert exported(site, table=str(folder)) == [tuple(r.values()) for r in USERS.to_pylist()]


def test_an_emptied_delta_table_has_no_files(tmp_path):
    write_deltalake(tmp_path, USERS, partition_by=["city"])
    DeltaTable(tmp_path).delete()
    assert snapshot_of(LocalFiles(), str(tmp_path)).files == []


def test_delta_features_that_cannot_be_read_are_named(tmp_path):
    write_deltalake(tmp_path, USERS)
    added = first_action(tmp_path, "add")
    commit(tmp_path, with_features("deletionVectors"))
    assert snapshot_of(LocalFiles(), str(tmp_path)).files == [added["path"]]

    commit(tmp_path, {"add": added | {"path": "s3://other/part.parquet"}})
    with pytest.raises(InputError, match="files outside its folder"):
        snapshot_of(LocalFiles(), str(tmp_path))

    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    vector |= {"sizeInBytes": 34, "cardinality": 1}
    removed = {"path": added["path"], "dataChange": True}
    commit(tmp_path, {"remove": removed}, {"add": added | {"deletionVector": vector}})
    with pytest.raises(InputError, match="has deletion vectors"):
        snapshot_of(LocalFiles(), str(tmp_path))

    commit(tmp_path, with_features("deletionVectors", "timeMachine"))
    with pytest.raises(InputError, match="timeMachine"):
        snapshot_of(LocalFiles(), str(tmp_path))


@pytest.fixture
def iceberg(tmp_path):
    catalog = SqlCatalog("lake", uri="sqlite://", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.users", USERS.schema)
    table.append(USERS)
    return table


def folder_of(table):
    return table.location().removeprefix("file://")


def test_an_iceberg_table_gives_its_current_rows_and_columns(site, iceberg, tmp_path):
    iceberg.delete("id = 2")
    with iceberg.update_schema() as schema:
        schema.rename_column("city", "town").delete_column("x")
    with iceberg.update_schema() as schema:
        schema.add_column("x", types.UUIDType()).add_column("at", types.TimestamptzType())
    with iceberg.update_spec() as spec:
        spec.add_identity("town")
    key, moment = uuid.uuid4(), datetime(2026, 1, 2, 17, tzinfo=UTC)
    row = {"id": 4, "town": "a b/c", "x": key.bytes, "at": moment}
    iceberg.append(pa.Table.from_pylist([row], iceberg.schema().as_arrow()))
    moved = shutil.move(folder_of(iceberg), tmp_path / "moved")

    rows = exported(site, table=str(moved))
    assert [row[:3] for row in rows] == [
        (1, "a b/%:+", None),
        (3, None, None),
        (4, "a b/c", str(key)),
    ]
    assert rows[-1][-1].astimezone(UTC) == moment


def test_a_filter_on_a_renamed_iceberg_column_loses_no_row(site, iceberg):
    days = pa.table({"id": [1], "made": [date(2026, 1, 1)], "seen": [date(2030, 1, 1)]})
    table = iceberg.catalog.create_table("shop.days", days.schema)
    table.append(days)
    for old, new in (("seen", "last_seen"), ("made", "seen")):
        with table.update_schema() as schema:
            schema.rename_column(old, new)
    rows = exported(site, table=folder_of(table), date_column="seen", day="2026-01-02")
    assert rows == [(1, date(2026, 1, 1), date(2030, 1, 1))]


def test_an_identity_partition_that_the_files_lack_gives_its_values(site, iceberg):
    def rows_of(id):
        keys = {"day": [date(2026, 1, id)], "at": [datetime(2026, 1, id, 17)], "city": ["a b"]}
        return pa.table({"id": [id]} | keys)

    table = iceberg.catalog.create_table("shop.days", rows_of(1).schema)
    table.append(rows_of(1))  # from before the table was partitioned
    with table.update_spec() as spec:
        spec.add_identity("day").add_identity("at").add_identity("city")
    table.append(rows_of(2))
    (file,) = Path(folder_of(table)).glob("data/day=*/**/*.parquet")
    pq.write_table(pq.ParquetFile(file).read(["id"]), file)
    rows = exported(site, table=folder_of(table), date_column="day", day="2026-01-02")
    assert rows == [tuple(rows_of(id).to_pylist()[0].values()) for id in (1, 2)]


def test_a_dropped_iceberg_tables_rows_are_not_taken_for_its_successors(iceberg):
    *older, _ = sorted(Path(folder_of(iceberg)).glob("metadata/*.metadata.json"))
    for each in older:  # as write.metadata.delete-after-commit.enabled does
        each.unlink()
    assert snapshot_of(LocalFiles(), folder_of(iceberg)).files
    iceberg.catalog.drop_table("shop.users")
    iceberg.catalog.create_table("shop.users", USERS.schema)
    with pytest.raises(InputError, match="two tables, one of which was dropped"):
        snapshot_of(LocalFiles(), folder_of(iceberg))


def test_iceberg_features_that_cannot_be_read_are_named(site, iceberg, monkeypatch):
    folder = folder_of(iceberg)
    pq.write_table(USERS, f"{folder}/data/plain.parquet")
    iceberg.add_files([f"file://{folder}/data/plain.parquet"])
    with pytest.raises(InputError, match="files without field ids"):
        exported(site, table=folder)

    task, *_ = iceberg.scan().plan_files()  # the library writes no delete files
    monkeypatch.setattr(DataScan, "plan_files", lambda _: [FileScanTask(task.file, {task.file})])
    with pytest.raises(InputError, match=r"delete files \(merge-on-read\)"):
        snapshot_of(LocalFiles(), folder)

    newest = max(Path(folder).glob("metadata/*.metadata.json"))
    shutil.copy(newest, newest.with_name(f"{newest.name[:5]}-rival.metadata.json"))
    with pytest.raises(InputError, match="from a failed commit"):
        snapshot_of(LocalFiles(), folder)


@pytest.mark.parametrize(
    ("mark", "named", "message"),
    [
        (".hoodie/hoodie.properties", "", "is a Hudi table"),
        ("delta_0000001_0000001_0000/bucket_00000", "", "is a transactional Hive table"),
        ("snapshot/snapshot-1", "", "is a Paimon table"),
        ("_delta_log/0.json", "/data=1", "is a part of the Delta table"),
        ("metadata/v1.metadata.json", "/data/dt=1", "is a part of the Iceberg table"),
    ],
)
def test_a_folder_that_is_no_plain_parquet_is_refused_before_any_job(
    tmp_path, mark, named, message
):
    LocalFiles().write(f"{tmp_path}{named}/part.parquet", b"")
    request = new_request("db_to_hdfs", table=f"{tmp_path}{named}")
    LocalFiles().write(f"{tmp_path}/metadata/notes.txt", b"")
    assert find_source(request)[0] == f"{tmp_path}{named}"
    LocalFiles().write(f"{tmp_path}/{mark}", b"")
    with pytest.raises(InputError, match=message):
        find_source(request)
