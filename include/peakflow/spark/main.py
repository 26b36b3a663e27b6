"""Running one of a pipeline's jobs, as a client of a Spark Connect server."""

from importlib import import_module
from typing import Any

from pyspark.sql import SparkSession

from peakflow.core.request import Request
from peakflow.pipeline import find_pipeline
from peakflow.spark.step import Step
from peakflow.summaries import Summary


def run(
    spark: SparkSession, job_name: str, request: Request, pass_number: int = 1, **more: Any
) -> Summary:
    """Return the summary that the job saved. `more` are further fields of its `Step`."""
    job = find_pipeline(request.pipeline).job(job_name)
    return import_module(job.module).run(Step(spark, request, job, pass_number, **more))
