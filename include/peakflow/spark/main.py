"""The script that `spark-submit` runs: `main.py JOB REQUEST PASS ATTEMPT`."""

import json
import logging
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from pyspark.sql import SparkSession

from peakflow.core.attempt import Attempt
from peakflow.core.failure import cause, refusal
from peakflow.core.request import FAILED, PROGRESS, REFUSED, Request
from peakflow.pipeline import find_pipeline, load_request
from peakflow.spark.buckets import grant_access
from peakflow.spark.step import Step, log
from peakflow.spark.submitter import exit_with_submitter
from peakflow.summaries import Summary


def run(
    spark: SparkSession,
    job_name: str,
    request: Request,
    pass_number: int = 1,
    attempt: Attempt | None = None,
) -> Summary:
    """Run one of the pipeline's jobs, and return the summary that it saved."""
    job = find_pipeline(request.pipeline).job(job_name)
    return import_module(job.module).run(Step(spark, request, job, pass_number, attempt))


def start_session(job_name: str, request_json: str) -> tuple[SparkSession, Request]:
    """Start Spark, and import the pipeline and its job while the JVM is busy with that.

    The JVM stops the session as it exits, sooner than `stop` would.
    """

    def load() -> Request:
        request = load_request(json.loads(request_json))
        import_module(find_pipeline(request.pipeline).job(job_name).module)
        return request

    with ThreadPoolExecutor(1) as meanwhile:
        loading = meanwhile.submit(load)
        return SparkSession.builder.getOrCreate(), loading.result()


def main(job_name: str, request_json: str, pass_number: str, attempt: str) -> int:
    exit_with_submitter()
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter(f"{PROGRESS}%(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", ".*support pandas")  # the jobs use Arrow alone
    try:
        spark, request = start_session(job_name, request_json)
        grant_access(spark.sparkContext.getConf(), spark._jsc.hadoopConfiguration())
        run(spark, job_name, request, int(pass_number), Attempt.from_json(attempt))
    except Exception as error:
        if message := refusal(error):
            print(REFUSED + " ".join(message.splitlines()), flush=True)
        else:
            traceback.print_exc()
            print(FAILED + cause(error), flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
