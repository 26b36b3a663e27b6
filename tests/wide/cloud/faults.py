"""Faults in object storage, on `Folder` and `Files`. `test_object_storage.py` runs these for each
service, in a process that has its provider and a connection.
"""

import json
import os
import uuid
from datetime import datetime
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark import TaskContext

from peakflow.core.request import Attempt
from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.connections.storage import files_for
from peakflow.flow.connections.storage.bucket_access import access_to
from peakflow.flow.session import preflight
from peakflow.pipeline import result_kind
from peakflow.results import retention
from peakflow.results.migration import open_results
from peakflow.results.parquet import write_index
from peakflow.spark.client import session_on
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder
from peakflow.spark.parquet_files import pattern_for
from peakflow.storage.commits import Committer, record_try
from tests.spark.server import running_server
from tests.spark.site import run_whole
from tests.spark.test_lake import exported
from tests.spark.test_publish import two_friends

ROOT = os.environ["AIRFLOW__PEAKFLOW__ROOT"]


@pytest.fixture(scope="module")
def spark():
    conf, access = config.site().spark_conf, access_to([ROOT]).to_environment()
    with running_server("local[2,2]", conf, **access) as server, session_on(server) as session:
        yield session


@pytest.fixture(autouse=True)
def jobs_reach_the_bucket(monkeypatch):
    monkeypatch.setattr("tests.spark.site.run_whole", partial(run_whole, files=files_for))
    monkeypatch.setattr("tests.spark.test_publish.Folder", folder_at)


@pytest.fixture
def place():
    return f"{ROOT}/{uuid.uuid4().hex}/标题 50% [a]+b"


@pytest.fixture
def files():
    return files_for(ROOT)


def folder_at(spark, place):
    compute = spark if isinstance(spark, Compute) else Compute(lambda: spark)
    return Folder(compute, place, files_for(place))


def started(spark, place, try_number):
    attempt, folder = Attempt("task", try_number), folder_at(spark, place)
    record_try(files_for(place), place, attempt)
    folder.claim(attempt)
    return folder


def ids(frame):
    return sorted(row.id for row in frame.collect())


def during_the_copy(monkeypatch, fault):
    """Copy a table's first file, and then call `fault` with a function that copies the rest."""

    def move_table(committer, drafts, target):
        monkeypatch.undo()
        files, version = files_for(target), uuid.uuid4().hex
        parts = [
            (f"{target}/part-{at:05}-{version}.parquet", files.read(each))
            for at, each in enumerate(drafts)
        ]
        files.write(*parts[0])
        fault(lambda: [files.write(*part) for part in parts[1:]])
        return version

    monkeypatch.setattr(Committer, "move_table", move_table)


def lose_the_server(_):
    raise OSError("The copy stopped.")


def test_each_change_shows_at_once(spark, files, place):
    for content in (b"one", b"two", b"longer"):
        files.write(f"{place}/a/file", content)
        assert spark.read.text(pattern_for(f"{place}/a")).first()[0] == content.decode()
        assert files.tail(f"{place}/a/file", 2) == content[-2:]
    files.write(f"{place}/b", b"")
    assert files.names(place) == ["a", "b"]
    files.rename(f"{place}/a/file", f"{place}/c/file")
    files.rename(f"{place}/b", f"{place}/c/b")
    assert files.sizes(f"{place}/c") == {"b": 0, "file": 6}
    assert files.sizes(f"{place}/c/file") == {"file": 6}
    files.delete(place)
    with pytest.raises(FileNotFoundError):
        files.read(f"{place}/c/b")


def test_a_delete_takes_no_neighbour(files, place):
    neighbours = ["run", "run*2", "run1", "r", "run*.csv"]
    for name in [*neighbours, "run*"]:
        files.write(f"{place}/{name}/file", b"")
    files.delete(f"{place}/run*")
    files.delete(f"{place}/ru")
    files.delete(f"{place}/[r]")
    assert files.names(place) == sorted(neighbours)
    assert files.names(f"{place}/run/file") == []


def test_a_copy_that_stops_half_way_is_not_read_and_the_retry_has_no_row_twice(
    spark, files, place, monkeypatch
):
    first = started(spark, place, 1)
    first.write("rows", spark.range(100, 105))
    during_the_copy(monkeypatch, lose_the_server)
    with pytest.raises(OSError, match="copy stopped"):
        first.write("rows", spark.range(9, numPartitions=3))
    assert len(files.names(f"{place}/rows")) == 1
    with pytest.raises(InputError, match="is missing"):
        folder_at(spark, place).read("rows")

    assert started(spark, place, 2).write("rows", spark.range(9, numPartitions=2)) == 9
    assert ids(folder_at(spark, place).read("rows")) == list(range(9))
    assert len(files.names(f"{place}/rows")) == 2


def test_a_try_that_is_replaced_during_its_copy_commits_nothing(spark, files, place, monkeypatch):
    def start_the_retry(copy_the_rest):
        record_try(files, place, Attempt("task", 2))
        copy_the_rest()

    stale = started(spark, place, 1)
    during_the_copy(monkeypatch, start_the_retry)
    with pytest.raises(RuntimeError, match="newer attempt"):
        stale.write("rows", spark.range(4, numPartitions=2))
    assert len(files.names(f"{place}/rows")) == 2
    with pytest.raises(InputError, match="is missing"):
        folder_at(spark, place).read("rows")


def test_an_orphans_files_that_arrive_after_the_retrys_commit_are_not_read(
    spark, files, place, monkeypatch
):
    def let_the_retry_finish(copy_the_rest):
        started(spark, place, 2).write("rows", spark.range(5, numPartitions=1))
        copy_the_rest()

    orphan = started(spark, place, 1)
    during_the_copy(monkeypatch, let_the_retry_finish)
    with pytest.raises(RuntimeError, match="newer attempt"):
        orphan.write("rows", spark.range(6, numPartitions=3))
    assert len(files.names(f"{place}/rows")) == 3
    assert ids(folder_at(spark, place).read("rows")) == list(range(5))
    assert len(files.names(f"{place}/rows")) == 1


def test_an_orphan_changes_nothing_once_another_has_claimed(spark, place):
    orphan, retry = folder_at(spark, place), folder_at(spark, place)
    orphan.claim()
    retry.claim()
    for content in (b"old", b"new"):
        retry.put("model", content)
    for change in (lambda: orphan.put("model", b"bad"), lambda: orphan.clear("*")):
        with pytest.raises(RuntimeError, match="newer attempt"):
            change()
    assert retry.get("model") == b"new"


def test_a_task_that_spark_retries_leaves_no_row_twice(spark, place):
    def fail_once_at_the_end(batches):
        yield from batches
        if TaskContext.get().attemptNumber() == 0:
            raise OSError("lost")

    folder, rows = started(spark, place, 1), spark.range(10, numPartitions=2)
    assert folder.write("rows", rows.mapInArrow(fail_once_at_the_end, "id long")) == 10
    assert ids(folder.read("rows")) == list(range(10))


def test_the_driver_reads_each_row_once_and_in_order(spark, place):
    (folder := started(spark, place, 1)).write("rows", spark.range(24, numPartitions=12))
    assert folder.read_small("rows")["id"].to_pylist() == list(range(24))


def test_a_lost_object_is_never_read_as_fewer_rows(spark, files, place):
    folder = started(spark, place, 1)
    folder.write("rows", spark.range(4, numPartitions=2))
    files.delete(f"{place}/rows/{files.names(f'{place}/rows')[0]}")
    with pytest.raises(InputError, match="its files have changed"):
        folder.read("rows")


def test_a_users_object_is_neither_replaced_nor_cleared(spark, files, place):
    folder, table = started(spark, place, 1), pa.table({"id": [1]})
    folder.write("iter_1/ours", table)
    folder.write("iter_2/ours", table)
    files.write(f"{place}/iter_1/theirs/data.csv", b"mine")
    with pytest.raises(InputError, match=r"did not write data\.csv"):
        folder.write("iter_1/theirs", table)
    assert folder.read_small("iter_2/ours") == table
    folder.clear("iter_*")
    assert files.names(f"{place}/iter_1/ours") == files.names(f"{place}/iter_2/ours") == []
    assert files.read(f"{place}/iter_1/theirs/data.csv") == b"mine"


def test_retention_finishes_a_delete_that_stopped_and_spares_the_users_folder(
    spark, files, place, tmp_path, monkeypatch
):
    def refuse_tables(path):
        if path.endswith(".parquet"):
            raise OSError("The server went away.")
        remove(path)

    run, engine = (
        f"{place}/2026-01-10/run",
        open_results(f"sqlite:///{tmp_path}/results.db", result_kind),
    )
    retention.touch(files, run)
    started(spark, run, 1).write("rows", pa.table({"id": [1]}))
    files.write(f"{place}/2026-01-10/notes/mine.txt", b"mine")
    assert retention.expire_folders(engine, files, place, 1, 90) == 0

    remove = files._system.rm_file
    monkeypatch.setattr(files._system, "rm_file", refuse_tables)
    with pytest.raises(OSError, match="went away"):
        retention.expire_folders(engine, files, place, 0, 90)
    monkeypatch.undo()
    assert retention.expire_folders(engine, files, place, 0, 90) == 1
    assert all(
        each["type"] == "directory" for each in files._system.find(run, detail=True).values()
    )
    assert files.read(f"{place}/2026-01-10/notes/mine.txt") == b"mine"


def test_results_as_parquet_are_named_by_the_index(site, files, place):
    site.root = place
    site.run(two_friends(site, "integer", store_in="parquet"), "publish")
    write_index(site.engine, files, place, "friend", result_kind)
    latest = json.loads(files.read(f"{place}/results/friend/published.json"))["latest"]
    assert site.spark.read.parquet(pattern_for(latest["tables"]["members"])).count() == 2


def test_a_delta_table_and_nanoseconds_are_read(site, files, place, tmp_path):
    write_deltalake(
        tmp_path / "delta", pa.table({"id": [1, 2], "a": ["x y"] * 2}), partition_by=["a"]
    )
    DeltaTable(tmp_path / "delta").delete("id = 1")
    moment = datetime(2026, 1, 2, 3, 4)
    pq.write_to_dataset(
        pa.table({"id": [1], "at": pa.array([moment], pa.timestamp("ns"))}), tmp_path / "plain"
    )
    for file in (*tmp_path.glob("delta/*/*"), *tmp_path.glob("plain/*")):
        files.write(f"{place}/{file.relative_to(tmp_path)}", file.read_bytes())
    assert exported(site, table=f"{place}/delta") == [(2, "x y")]
    assert exported(site, table=f"{place}/plain") == [(1, moment)]


@pytest.mark.skipif(not ROOT.startswith("s3"), reason="the messages are S3's")
def test_a_wrong_key_or_bucket_is_named_and_a_mended_key_works_at_once(monkeypatch):
    right = json.loads(os.environ["AIRFLOW_CONN_AWS_DEFAULT"])
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", json.dumps(right | {"password": "wrong"}))
    with pytest.raises(InputError, match=f"connection 'other' failed on {ROOT}.*signature"):
        preflight.storage(ROOT.replace("//", "//other@"))
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", json.dumps(right))
    preflight.storage(ROOT.replace("//", "//other@"))
    with pytest.raises(InputError, match=r"s3://no-such-bucket|no bucket 'no-such-bucket'"):
        preflight.storage("s3://no-such-bucket/peakflow")
    with pytest.raises(InputError, match="connection 'absent' is missing"):
        files_for(ROOT.replace("//", "//absent@"))
