"""The script that `spark-submit` runs: `main.py JOB REQUEST PASS PASSES ATTEMPT`."""

import logging
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from pyspark.sql import SparkSession

from peakflow.attempt import Attempt
from peakflow.failure import cause, refusal
from peakflow.request import FAILED, PROGRESS, REFUSED, Request
from peakflow.spark.step import Step, log
from peakflow.spark.submitter import exit_with_submitter
from peakflow.store.files import Summary


def run(
    spark: SparkSession,
    job: str,
    request: Request,
    pass_number: int = 1,
    passes: int = 1,
    attempt: Attempt | None = None,
) -> Summary:
    """Run a job such as `friends.classify`, and return the summary that it saved."""
    step = Step(spark, request, job.rpartition(".")[2], pass_number, passes, attempt)
    return import_module(_module(job)).run(step)


def _module(job: str) -> str:
    package, _, name = job.rpartition(".")
    return f"peakflow.{package}.jobs.{name}" if package else f"peakflow.spark.{name}"


def start_session(job: str) -> SparkSession:
    """Start Spark, and import the job while the JVM is busy with that.

    The JVM stops the session as it exits, sooner than `stop` would.
    """
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(import_module, _module(job))
        return SparkSession.builder.getOrCreate()


def main(job: str, request: str, pass_number: str, passes: str, attempt: str) -> int:
    exit_with_submitter()
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter(f"{PROGRESS}%(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", ".*support pandas")  # the jobs use Arrow alone
    try:
        spark, loop = start_session(job), (int(pass_number), int(passes))
        run(spark, job, Request.from_json(request), *loop, Attempt.from_json(attempt))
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
