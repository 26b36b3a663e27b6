"""One job as a client of its server, or one peer under `spark-submit`, timed from inside."""

import json
import os
import sys
import time
from dataclasses import asdict

from pyspark.sql import SparkSession

from peakflow.core.endpoint import Endpoint
from peakflow.core.request import RESULTS_URL, SOURCE_URL
from peakflow.pipeline import find_pipeline, load_request

MARK = "measured: "
GIVEN = "PEAKFLOW_BENCH"  # the variable with the database's URL, and the server


def main(job: str, request_json: str) -> None:
    request, given = load_request(json.loads(request_json)), json.loads(os.environ[GIVEN])
    if job.startswith("mllib."):
        from benchmarks import mllib

        with SparkSession.builder.getOrCreate() as spark:
            started = time.perf_counter()
            summary = getattr(mllib, job.removeprefix("mllib."))(spark, request)
    else:
        from peakflow.spark.client import session_on
        from peakflow.spark.main import run

        last_pass = getattr(find_pipeline(request.pipeline).job(job), "passes", 1)
        secrets = dict.fromkeys((SOURCE_URL, RESULTS_URL), given["url"])
        with session_on(Endpoint(**given["server"])) as spark:
            started = time.perf_counter()
            summary = asdict(run(lambda: spark, job, request, last_pass, secrets=secrets))
    seconds = time.perf_counter() - started
    print(MARK + json.dumps({"seconds": seconds, "summary": summary}, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
