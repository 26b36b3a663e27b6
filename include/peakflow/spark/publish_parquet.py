"""Write a result's rows as Parquet on the storage root, with the columns of its views."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.results.parquet import result_folder
from peakflow.results.publication import Publication
from peakflow.spark.folder import write_parquet
from peakflow.spark.hadoop_files import pattern_for
from peakflow.spark.step import Step
from peakflow.summaries import PublishSummary, ResultSummary


def write_as_parquet(
    step: Step, publication: Publication, result: ResultSummary, ids: PublishSummary
) -> None:
    tables = publication.tables
    key = f"{tables.kind.cluster_noun}_id"
    folder = result_folder(step.request.root, tables.output, publication.result_id)
    clusters = step.spark.createDataFrame(
        pa.table(
            {
                "cluster": pa.array([each.cluster for each in result.clusters], pa.int32()),
                key: pa.array([ids.ids[each.cluster] for each in result.clusters], pa.int64()),
                "size": pa.array([each.size for each in result.clusters], pa.int64()),
                "name": pa.array([each.name or None for each in result.clusters], pa.string()),
            }
        )
    )
    for name, table in tables.rows.items():
        rows = step.input.read(name).withColumnRenamed(key, "cluster")
        if "cluster" in table.c:
            rows = rows.join(F.broadcast(clusters.select("cluster", key)), "cluster", "left")
        for column in tables.subcluster_tables.keys() & table.c.keys():
            rows = _replace(step, rows, column, ids.renumbered)
        columns = [key if column == "cluster" else column for column in table.c.keys()[1:]]
        _write(step, f"{folder}/{name}", rows.select(columns), step.input.rows(name))
    location = f"{folder}/{tables.parquet_names[-1]}"
    _write(step, location, clusters.drop("cluster").coalesce(1), len(ids.ids))


def _replace(step: Step, rows: DataFrame, column: str, new_ids: dict[int, int]) -> DataFrame:
    if not new_ids:
        return rows
    pairs = pa.table({column: list(new_ids), "new_id": list(new_ids.values())})
    joined = rows.join(F.broadcast(step.spark.createDataFrame(pairs)), column, "left")
    return joined.withColumn(column, F.coalesce("new_id", column))


def _write(step: Step, location: str, rows: DataFrame, expected: int) -> None:
    """Nobody reads the folder before the result is published, so it needs no draft."""
    dated = rows.select(F.lit(step.request.day).alias("day"), "*")
    write_parquet(dated, location)
    written = step.spark.read.schema(dated.schema).parquet(pattern_for(location)).count()
    if written != expected:
        raise RuntimeError(f"{location} holds {written:,} of {expected:,} rows.")
