"""The script that `spark-submit` runs: one job or one peer, timed from inside the driver."""

import json
import sys
import time

from pyspark.sql import SparkSession

from peakflow.request import Request

MARK = "measured: "
ON_EXECUTORS = "friends.classify, with no round on the driver"
RESTLESS = "titles.kmeans, with centres that change places each round"


def main(job: str, request: str) -> None:
    if job == ON_EXECUTORS:
        from peakflow.friends.jobs import classify

        job, classify.DRIVER_VALUES = "friends.classify", 0
    elif job == RESTLESS:
        from peakflow.titles.jobs import kmeans

        job, move = "titles.kmeans", kmeans.next_centers
        kmeans.next_centers = lambda *state: move(*state)[::-1]
    with SparkSession.builder.getOrCreate() as spark:
        started = time.perf_counter()
        if job.startswith("mllib."):
            from benchmarks import mllib

            summary = getattr(mllib, job.removeprefix("mllib."))(spark, Request.from_json(request))
        else:
            from peakflow.spark.main import run

            summary = run(spark, job, Request.from_json(request))
        seconds = time.perf_counter() - started
        executors = spark._jsc.sc().statusStore().executorList(False)
        shuffled = sum(executors.apply(at).totalShuffleWrite() for at in range(executors.size()))
    print(MARK + json.dumps({"seconds": seconds, "shuffled": shuffled, "summary": summary}))


if __name__ == "__main__":
    main(*sys.argv[1:])
