import pyarrow as pa
import pyarrow.compute as pc
import pytest

from peakflow.spark.arrow_rows import ArrowRows
from peakflow.spark.folder import Folder


@pytest.fixture
def folder(spark, tmp_path):
    folder = Folder(spark, str(tmp_path))
    folder.claim()
    return folder


def test_a_task_that_fails_after_writing_leaves_no_row_twice(spark, folder, tmp_path):
    def doubled(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield pa.record_batch({"twice": pc.multiply(batch["id"], 2)})
        if TaskContext.get().attemptNumber() == 0:
            raise OSError("the disk is full")

    rows = ArrowRows.of(spark.range(600_000, numPartitions=2)).map(doubled, "twice int")
    assert folder.write("rows", rows) == 600_000
    assert spark.read.parquet(f"{tmp_path}/rows").distinct().count() == 600_000
    counts = folder.scan("rows").gather(lambda batches: sum(map(len, batches)))
    assert sum(counts) == 600_000


def test_what_spark_wrote_is_scanned_by_its_columns(spark, folder):
    folder.write("rows", spark.range(3).selectExpr("id", "string(id) AS text", "array(id) AS ids"))
    scanned = folder.scan("rows", ["ids", "id"])
    assert sorted(map(tuple, scanned.frame().collect())) == [([0], 0), ([1], 1), ([2], 2)]


def test_no_rows_make_a_table_that_keeps_its_columns(spark, folder):
    assert folder.write("none", ArrowRows.of(spark.range(0))) == 0
    assert folder.read_small("none").column_names == ["id"]
