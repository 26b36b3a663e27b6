"""The script that `spark-submit` runs: one job or one peer, timed from inside the driver."""

import json
import sys
import time
from dataclasses import asdict

from pyspark.sql import SparkSession

from peakflow.pipeline import find_pipeline, load_request

MARK = "measured: "
ON_EXECUTORS = "classify, with no round on the driver"
RESTLESS = "kmeans, with centres that change places each round"


def main(job: str, request_json: str) -> None:
    request = load_request(json.loads(request_json))
    if job == ON_EXECUTORS:
        from peakflow.friends.jobs import classify

        job, classify.DRIVER_VALUES = "classify", 0
    elif job == RESTLESS:
        from peakflow.titles.jobs import kmeans

        job, move = "kmeans", kmeans.next_centers
        kmeans.next_centers = lambda *state: move(*state)[::-1]
    with SparkSession.builder.getOrCreate() as spark:
        started = time.perf_counter()
        if job.startswith("mllib."):
            from benchmarks import mllib

            summary = getattr(mllib, job.removeprefix("mllib."))(spark, request)
        else:
            from peakflow.spark.main import run

            last_pass = getattr(
                find_pipeline(request.pipeline).job(job), "passes", 1
            )  # runs a loop to its end
            summary = asdict(run(spark, job, request, last_pass))
        seconds = time.perf_counter() - started
        executors = spark._jsc.sc().statusStore().executorList(False)
        shuffled = sum(executors.apply(at).totalShuffleWrite() for at in range(executors.size()))
    print(
        MARK
        + json.dumps({"seconds": seconds, "shuffled": shuffled, "summary": summary}, default=str)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
