"""The script that `spark-submit` runs: `main.py JOB REQUEST PASS PASSES`."""

import logging
import re
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from pyspark.sql import SparkSession

from peakflow.errors import InputError
from peakflow.request import FAILED, PROGRESS, REFUSED, Request
from peakflow.spark.step import Step, log
from peakflow.store.files import Summary


def run(
    spark: SparkSession, job: str, request: Request, pass_number: int = 1, passes: int = 1
) -> Summary:
    """Run a job such as `friends.classify`, and return the summary that it saved."""
    step = Step(spark, request, job.rpartition(".")[2], pass_number, passes)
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


def refusal(error: Exception) -> str | None:
    """The message of an InputError, be it raised on the driver or inside a task."""
    if isinstance(error, InputError):
        return str(error)
    _, found, rest = str(error).partition("peakflow.errors.InputError: ")
    return rest.splitlines()[0] if found else None


def cause(error: Exception) -> str:
    """The innermost line of a trace that has passed through Python workers and the JVM."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    named = [line for line in lines if re.search(r"(Error|Exception)\)?: ", line)]
    return (named or lines or [repr(error)])[-1].strip()[:1000]


def main(job: str, request: str, pass_number: str, passes: str) -> int:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter(f"{PROGRESS}%(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", ".*support pandas")  # the jobs use Arrow alone
    try:
        run(start_session(job), job, Request.from_json(request), int(pass_number), int(passes))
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
