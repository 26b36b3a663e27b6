"""Work that makes a new server load what the jobs will need, while no step is ready for it."""

import tempfile
from collections.abc import Sequence
from importlib import import_module

from pyspark.sql import SparkSession

from peakflow.spark.arrow_rows import ArrowRows, Batches
from peakflow.spark.folder import Folder


def warm_up(spark: SparkSession, modules: Sequence[str]) -> None:
    """Each core's Python worker imports the modules, and the JVM plans a few queries."""

    def load(batches: Batches) -> Batches:
        for name in modules:
            import_module(name)
        return batches

    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(spark, scratch)
        folder.claim()
        rows = ArrowRows.of(spark.range(9))
        folder.write("rows", rows.map(load, rows.schema))
        folder.read("rows").repartition(1).groupBy("id").count().toArrow()
