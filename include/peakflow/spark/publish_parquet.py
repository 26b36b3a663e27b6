"""Write a result's rows as Parquet on the storage root, with the columns of its views."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.results.parquet import result_folder
from peakflow.results.publication import Publication
from peakflow.spark.folder import write_parquet
from peakflow.spark.hadoop_files import HadoopFiles, pattern_for
from peakflow.spark.step import Step, log
from peakflow.summaries import ResultSummary


def publish_as_parquet(step: Step, publication: Publication, result: ResultSummary) -> None:
    while True:
        reserved = publication.reserve_ids(result.clusters, result.warm)
        _write_tables(step, publication, result, reserved.ids)
        if publication.publish(result.clusters, result.warm, reserved):
            return
        log.info("A nearer day was published meanwhile, so the ids are matched with that one.")


def _write_tables(
    step: Step, publication: Publication, result: ResultSummary, ids: list[int]
) -> None:
    tables = publication.tables
    key = f"{tables.kind.cluster_noun}_id"
    folder = result_folder(step.request.root, tables.output, publication.result_id)
    HadoopFiles(step.spark).delete(folder)
    clusters = step.spark.createDataFrame(
        pa.table(
            {
                "cluster": pa.array([each.cluster for each in result.clusters], pa.int32()),
                key: pa.array(ids, pa.int64()),
                "size": pa.array([each.size for each in result.clusters], pa.int64()),
                "name": pa.array([each.name or None for each in result.clusters], pa.string()),
            }
        )
    )
    for name, table in tables.rows.items():
        rows = step.input.read(name).withColumnRenamed(key, "cluster")
        if "cluster" in table.c:
            rows = rows.join(F.broadcast(clusters.select("cluster", key)), "cluster", "left")
        columns = [key if column == "cluster" else column for column in table.c.keys()[1:]]
        _write(step, f"{folder}/{name}", rows.select(columns), step.input.rows(name))
    _write(
        step, f"{folder}/{tables.parquet_names[-1]}", clusters.drop("cluster").coalesce(1), len(ids)
    )


def _write(step: Step, location: str, rows: DataFrame, expected: int) -> None:
    """Nobody reads the folder before the result is published, so it needs no draft."""
    dated = rows.select(F.lit(step.request.day).alias("day"), "*")
    write_parquet(dated, location)
    written = step.spark.read.schema(dated.schema).parquet(pattern_for(location)).count()
    if written != expected:
        raise RuntimeError(f"{location} holds {written:,} of {expected:,} rows.")
