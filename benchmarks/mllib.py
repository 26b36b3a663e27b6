"""What a user would wire up from Spark MLlib. Each reads the same export and writes Parquet."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import BucketedRandomProjectionLSH, VectorAssembler
from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from scipy.spatial import KDTree

from peakflow.core.request import Request

_TUNING_QUERIES, _TIMED_QUERIES = 100, 1000
# ALS scores users in blocks of 4,096, so the larger sample is a few whole blocks.
_ALS_SAMPLES = (512, 8192)
ALS_SETTINGS = {
    "default": {},  # rank 10
    "rank 32": {"rank": 32, "alpha": 5.0, "regParam": 0.3},
}


def _features(spark: SparkSession, request: Request) -> DataFrame:
    rows, columns = spark.read.parquet(f"{request.input}/rows"), request.settings.feature_columns
    if request.settings.scale == "log":
        rows = rows.withColumns({name: F.log1p(F.col(name) / 10) for name in columns})
    assembler = VectorAssembler(inputCols=list(columns), outputCol="features", handleInvalid="skip")
    return assembler.transform(rows).select("id", "features")


def _cluster(kmeans: KMeans, rows: DataFrame, request: Request) -> dict[str, Any]:
    model = kmeans.fit(rows.cache())
    model.transform(rows).select("id", "prediction").write.parquet(f"{request.output}/mllib")
    return {"iterations": model.summary.numIter}


def kmeans(spark: SparkSession, request: Request) -> dict[str, Any]:
    return _cluster(KMeans(k=request.settings.k, seed=1), _features(spark, request), request)


def lsh(spark: SparkSession, request: Request) -> dict[str, Any]:
    """The top 10 of a sample of users among all, with the quickest setting of 90% recall."""
    rows = _features(spark, request).cache()
    table = spark.read.parquet(f"{request.input}/rows").orderBy("id").toArrow()
    points = np.column_stack([table[name] for name in request.settings.feature_columns])
    distances, nearest = KDTree(points).query(points[:_TIMED_QUERIES], 11)
    reach = float(np.quantile(distances[:, -1], 0.99))

    def trial(tables: int, bucket: float, queries: int) -> dict[str, Any]:
        started = time.perf_counter()
        model = BucketedRandomProjectionLSH(
            inputCol="features", outputCol="hash", numHashTables=tables, bucketLength=bucket, seed=1
        ).fit(rows)
        pairs = model.approxSimilarityJoin(rows.where(F.col("id") < queries), rows, reach)
        pairs = pairs.selectExpr("datasetA.id AS id", "datasetB.id AS friend", "distCol")
        place = F.row_number().over(Window.partitionBy("id").orderBy("distCol"))
        top = pairs.where("id != friend").withColumn("place", place).where("place <= 10").collect()
        hits = sum(row["friend"] in nearest[row["id"], 1:] for row in top)
        seconds = time.perf_counter() - started
        return {"tables": tables, "bucket": bucket, "recall": hits / queries / 10, "time": seconds}

    def narrowest(tables: int) -> dict[str, Any]:
        bucket = float(np.median(distances[:, -1])) / tables
        while (found := trial(tables, bucket, _TUNING_QUERIES))["recall"] < 0.9:
            bucket *= 1.3
        return found

    best = min(map(narrowest, (2, 4, 8)), key=lambda found: found["tables"] * found["bucket"])
    few = trial(best["tables"], best["bucket"], _TUNING_QUERIES)
    many = trial(best["tables"], best["bucket"], _TIMED_QUERIES)
    each = (many["time"] - few["time"]) / (_TIMED_QUERIES - _TUNING_QUERIES)
    return many | {"queries": _TIMED_QUERIES, "for_all": few["time"] + each * len(points)}


def _fit_als(spark: SparkSession, folder: str, name: str, **settings: Any) -> ALSModel:
    """Fit implicit ALS to a folder's friendships, taken both ways, and write its factors there."""
    pairs = spark.read.parquet(f"{folder}/friendships").select("id", "friend_id")
    ratings = pairs.union(pairs.select("friend_id", "id")).withColumn("rating", F.lit(1.0))
    blocks = dict.fromkeys(("numUserBlocks", "numItemBlocks"), 4)
    als = ALS(userCol="id", itemCol="friend_id", implicitPrefs=True, seed=1, **blocks, **settings)
    model = als.fit(ratings)
    model.userFactors.write.parquet(f"{folder}/{name}/users")
    model.itemFactors.write.parquet(f"{folder}/{name}/items")
    return model


def als_factors(spark: SparkSession, request: Request) -> dict[str, Any]:
    """Fit each setting to each graph in a sub-folder of the input."""
    for folder in sorted(Path(request.input).iterdir()):
        for name, settings in ALS_SETTINGS.items():
            _fit_als(spark, str(folder), name, **settings)
    return {}


def als(spark: SparkSession, request: Request) -> dict[str, Any]:
    """Fit with the defaults, and extrapolate `recommendForAllUsers` from two samples of users."""
    started = time.perf_counter()
    model = _fit_als(spark, request.input, "default")
    fit, users = time.perf_counter() - started, model.userFactors.select("id")

    def seconds(count: int) -> float:
        started = time.perf_counter()
        lists = model.recommendForUserSubset(users.orderBy("id").limit(count), 10)
        lists.write.mode("overwrite").parquet(f"{request.output}/mllib")
        return time.perf_counter() - started

    few, many = _ALS_SAMPLES
    seconds(few)  # warms the compiler up
    first = seconds(few)
    each = (seconds(many) - first) / (many - few)
    return {"fit": fit, "sample": many, "for_all": first + each * (users.count() - few)}
