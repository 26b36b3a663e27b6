"""Faults in S3, on `Folder` and `Files`. `test_object_storage.py` runs these in a process that has
the provider, the jars and a connection.
"""

import json
import os
import uuid

import pyarrow as pa
import pytest
from pyspark import TaskContext

from peakflow.core.attempt import Attempt
from peakflow.errors import InputError
from peakflow.flow.connections.storage import files_for
from peakflow.flow.connections.storage.bucket_access import access_to
from peakflow.flow.session import preflight
from peakflow.pipeline import result_kind
from peakflow.results import retention
from peakflow.results.migration import open_results
from peakflow.results.parquet import write_index
from peakflow.spark.buckets import grant_access
from peakflow.spark.folder import Folder
from peakflow.spark.hadoop_files import HadoopFiles, pattern_for
from peakflow.storage.fence import record_try
from tests.spark.test_publish import two_friends
from tests.wide.cloud.servers import BUCKET

ROOT = f"s3://{BUCKET}/faults"


@pytest.fixture(scope="module", autouse=True)
def access(spark):
    os.environ.update(access_to([ROOT]).to_environment())
    grant_access(spark.sparkContext.getConf(), spark._jsc.hadoopConfiguration())


@pytest.fixture
def place():
    return f"{ROOT}/{uuid.uuid4().hex}/标题 50% [a]+b"


@pytest.fixture
def files():
    return files_for(ROOT)


def started(spark, place, try_number):
    attempt, folder = Attempt("task", try_number), Folder(spark, place)
    record_try(files_for(place), place, attempt)
    folder.claim(attempt)
    return folder


def ids(frame):
    return sorted(row.id for row in frame.collect())


def during_the_copy(monkeypatch, fault):
    """Copy a table's first file, and then call `fault` with a function that copies the rest."""

    def rename(hadoop, source, target):
        monkeypatch.undo()
        names = [name for name in hadoop.names(source) if name.startswith("part-")]
        parts = {name: hadoop.read(f"{source}/{name}") for name in names}

        def copy(names):
            for name in names:
                hadoop.write(f"{target}/{name}", parts[name])

        copy(list(parts)[:1])
        fault(lambda: copy(list(parts)[1:]))

    monkeypatch.setattr(HadoopFiles, "rename", rename)


def lose_the_server(_):
    raise OSError("The copy stopped.")


def test_airflow_and_spark_see_each_others_changes_at_once(spark, files, place):
    hadoop = HadoopFiles(spark)
    for writer, reader in ((files, hadoop), (hadoop, files)):
        for content in (b"", b"one", b"two", b"longer"):
            writer.write(f"{place}/a/file", content)
            assert reader.read(f"{place}/a/file") == content
        writer.write(f"{place}/b", b"")
        assert reader.names(place) == ["a", "b"]
        writer.delete(place)
        assert "b" not in reader.names(place)  # SeaweedFS may list an empty folder for a while
        with pytest.raises(FileNotFoundError):
            reader.read(f"{place}/b")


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
    first = started(spark, place, 1, 90)
    first.write("rows", spark.range(100, 105))
    during_the_copy(monkeypatch, lose_the_server)
    with pytest.raises(OSError, match="copy stopped"):
        first.write("rows", spark.range(9, numPartitions=3))
    assert len(files.names(f"{place}/rows")) == 1
    with pytest.raises(InputError, match="is missing"):
        Folder(spark, place).read("rows")

    assert started(spark, place, 2).write("rows", spark.range(9, numPartitions=2)) == 9
    assert ids(Folder(spark, place).read("rows")) == list(range(9))
    assert len(files.names(f"{place}/rows")) == 2


def test_a_try_that_is_replaced_during_its_copy_commits_nothing(spark, files, place, monkeypatch):
    def start_the_retry(copy_the_rest):
        record_try(files, place, Attempt("task", 2))
        copy_the_rest()

    stale = started(spark, place, 1, 90)
    during_the_copy(monkeypatch, start_the_retry)
    with pytest.raises(RuntimeError, match="newer attempt"):
        stale.write("rows", spark.range(4, numPartitions=2))
    assert len(files.names(f"{place}/rows")) == 2
    with pytest.raises(InputError, match="is missing"):
        Folder(spark, place).read("rows")


def test_an_orphans_files_that_arrive_after_the_retrys_commit_are_not_read(
    spark, files, place, monkeypatch
):
    def let_the_retry_finish(copy_the_rest):
        started(spark, place, 2).write("rows", spark.range(5, numPartitions=1))
        copy_the_rest()

    orphan = started(spark, place, 1, 90)
    during_the_copy(monkeypatch, let_the_retry_finish)
    with pytest.raises(RuntimeError, match="newer attempt"):
        orphan.write("rows", spark.range(6, numPartitions=3))
    assert len(files.names(f"{place}/rows")) == 3
    assert ids(Folder(spark, place).read("rows")) == list(range(5))
    assert len(files.names(f"{place}/rows")) == 1


def test_an_orphan_changes_nothing_once_another_has_claimed(spark, place):
    orphan, retry = Folder(spark, place), Folder(spark, place)
    orphan.claim()
    retry.claim()
    for content in (b"old", b"new"):
        retry.put("model", content)
    for change in (lambda: orphan.put("model", b"bad"), lambda: orphan.clear("*")):
        with pytest.raises(RuntimeError, match="newer attempt"):
            change()
    assert retry.get("model") == b"new"


def test_a_task_that_spark_retries_leaves_no_row_twice(spark, place, monkeypatch):
    def fail_once_at_the_end(batches):
        yield from batches
        if TaskContext.get().attemptNumber() == 0:
            raise OSError("lost")

    monkeypatch.setattr("peakflow.spark.folder._ROWS_A_FILE", 3)
    folder, rows = started(spark, place, 1, 90), spark.range(10, numPartitions=2)
    assert folder.write("rows", rows.mapInArrow(fail_once_at_the_end, "id long")) == 10
    assert ids(folder.read("rows")) == list(range(10))


def test_a_lost_object_is_never_read_as_fewer_rows(spark, files, place):
    folder = started(spark, place, 1, 90)
    folder.write("rows", spark.range(4, numPartitions=2))
    files.delete(f"{place}/rows/{files.names(f'{place}/rows')[0]}")
    with pytest.raises(InputError, match="its files have changed"):
        folder.read("rows")


def test_a_users_object_is_neither_replaced_nor_cleared(spark, files, place):
    folder, table = started(spark, place, 1, 90), pa.table({"id": [1]})
    folder.write_small("iter_1/ours", table)
    folder.write_small("iter_2/ours", table)
    files.write(f"{place}/iter_1/theirs/data.csv", b"mine")
    with pytest.raises(InputError, match=r"did not write data\.csv"):
        folder.write_small("iter_1/theirs", table)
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
    started(spark, run, 1).write_small("rows", pa.table({"id": [1]}))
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
