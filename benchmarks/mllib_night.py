"""The one job that a user would write instead: `mllib_night.py users|titles K ROWS TABLE`.

It reads a table by JDBC, runs MLlib's KMeans, and writes each row's cluster by JDBC.
"""

import json
import os
import sys

from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import IDF, CountVectorizer, VectorAssembler
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

DATABASE = "PEER_DATABASE"  # the variable with the JDBC options


def users(rows: DataFrame, k: int) -> tuple[KMeans, DataFrame]:
    assembler = VectorAssembler(inputCols=rows.drop("id").columns, outputCol="features")
    return KMeans(k=k, seed=1), assembler.transform(rows.fillna(0))


def titles(rows: DataFrame, k: int) -> tuple[KMeans, DataFrame]:
    @F.udf("array<string>")
    def words(title: str | None) -> list[str]:
        import jieba

        return [word for word in jieba.lcut((title or "").lower()) if word.isalnum()]

    rows = rows.select("id", words("title").alias("words")).cache()
    counter = CountVectorizer(inputCol="words", outputCol="counts", minDF=2).fit(rows)
    counts = counter.transform(rows)
    rows = IDF(inputCol="counts", outputCol="features").fit(counts).transform(counts)
    # Cosine distance is undefined for a title without a known word.
    rows = rows.where(F.size(F.unwrap_udt("features")["indices"]) > 0)
    return KMeans(k=k, maxIter=50, distanceMeasure="cosine", seed=1), rows


def main(kind: str, k: str, size: str, table: str) -> None:
    database = json.loads(os.environ[DATABASE])
    with SparkSession.builder.getOrCreate() as spark:
        halves = {"partitionColumn": "id", "lowerBound": 0, "upperBound": size, "numPartitions": 2}
        read = spark.read.format("jdbc").options(dbtable=table, fetchsize=10_000, **database)
        prepare = {"users": users, "titles": titles}[kind]
        kmeans, rows = prepare(read.options(**halves).load(), int(k))
        rows = rows.select("id", "features").cache()
        labels = kmeans.fit(rows).transform(rows).select("id", "prediction")
        write = labels.write.format("jdbc").mode("overwrite")
        write.options(dbtable="labels", batchsize=10_000, **database).save()


if __name__ == "__main__":
    main(*sys.argv[1:])
