"""A script that makes Spark load the classes that the jobs use, for the JVM to archive."""

import tempfile

import pyarrow as pa
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

from peakflow.spark.folder import Folder
from peakflow.spark.submitter import exit_with_submitter


def warm_up(spark: SparkSession, folder: Folder) -> None:
    spark.conf.set("spark.sql.shuffle.partitions", 2)
    folder.claim()
    folder.write("rows", spark.range(9).selectExpr("id", "string(id) AS text", "id / 2 AS x"))
    rows = folder.read("rows")
    by_text = rows.mapInArrow(lambda batches: batches, rows.schema).repartition(2).groupBy("text")
    folder.write("grouped", by_text.applyInArrow(lambda table: table, rows.schema))
    both = rows.groupBy("id").cogroup(spark.range(9).groupBy("id"))
    both.applyInArrow(lambda left, _: left, rows.schema).toArrow()
    rank = F.row_number().over(Window.partitionBy("text").orderBy(F.xxhash64("id")))
    totals = rows.groupBy("id").agg(F.count("x"), F.min("text"), F.percentile_approx("x", 0.5))
    rows.withColumn("rank", rank).join(totals, "id").orderBy("x").limit(1).collect()
    rows.join(F.broadcast(spark.createDataFrame(pa.table({"id": [1]}))), "id").rdd.map(len).sum()


if __name__ == "__main__":
    exit_with_submitter()
    with SparkSession.builder.getOrCreate() as session, tempfile.TemporaryDirectory() as scratch:
        warm_up(session, Folder(session, scratch))
