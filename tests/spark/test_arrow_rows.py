from dataclasses import replace
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from peakflow import samples
from peakflow.intake.load import load_rows
from peakflow.pipeline import find_pipeline
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.rows.shuffle import aggregate, join
from peakflow.spark.compute import Compute
from peakflow.spark.folder import Folder


@pytest.fixture
def folder(spark, tmp_path):
    folder = Folder(Compute(lambda: spark), str(tmp_path))
    folder.claim()
    return folder


def test_a_task_that_fails_after_writing_leaves_no_row_twice(spark, folder, tmp_path):
    def doubled(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield pa.record_batch({"twice": pc.multiply(batch["id"], 2)})
        if TaskContext.get().attemptNumber() == 0:
            raise OSError("the disk is full")

    rows = ArrowRows.of_frame(spark.range(600_000, numPartitions=2)).map(doubled, "twice int")
    assert folder.write("rows", rows) == 600_000
    assert spark.read.parquet(f"{tmp_path}/rows").distinct().count() == 600_000
    counts = folder.scan("rows").gather(lambda batches: sum(map(len, batches)))
    assert sum(counts) == 600_000


def test_what_spark_wrote_is_scanned_by_its_columns(spark, folder):
    folder.write("rows", spark.range(3).selectExpr("id", "string(id) AS text", "array(id) AS ids"))
    scanned = folder.scan("rows", ["ids", "id"])
    assert sorted(map(tuple, scanned.frame().collect())) == [([0], 0), ([1], 1), ([2], 2)]


def test_no_rows_make_a_table_that_keeps_its_columns(spark, folder):
    assert folder.write("none", ArrowRows.of_frame(spark.range(0))) == 0
    assert folder.read_small("none").column_names == ["id"]


@pytest.mark.parametrize("is_local", [True, False])
def test_a_join_and_an_aggregate_give_the_same_rows_here_and_on_spark(folder, is_local):
    folder.write("left", pa.table({"key": ["a", "b", "a", None, "c"], "n": [1, 2, 3, 4, 5]}))
    left = replace(folder.scan("left"), is_local=is_local)
    names = ArrowRows.of(pa.table({"key": ["a", "b", "d"], "name": ["A", "B", "D"]}))
    joined = join(3, left, names, "key", "left outer")
    sums = aggregate(3, joined, ["name"], "n", "sum").table()
    assert dict(zip(*sums.to_pydict().values(), strict=True)) == {"A": 4, "B": 2, None: 9}


def test_a_schema_may_be_given_as_spark_writes_it(folder):
    folder.write("rows", pa.table({"id": [1, 2]}))
    texts = folder.scan("rows").map(iter, "id string")
    assert texts.table().to_pydict() == {"id": ["1", "2"]}


@pytest.mark.parametrize("pipeline", ["friend_groups", "title_topics"])
def test_a_small_table_is_published_without_spark(site, pipeline):
    day = date(2026, 1, 10)
    load_rows(site.engine, "users", samples.users(300, 1, day))
    load_rows(site.engine, "titles", samples.titles(300, 1, day))
    site.spark = None
    jobs = [job.name for job in find_pipeline(pipeline).jobs]
    site.run(site.request(pipeline), *jobs, "publish")
    assert site.query("SELECT status, row_count FROM peakflow_runs") == [("published", 300)]
