"""Running one of a pipeline's jobs."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from peakflow.core.request import Request
from peakflow.pipeline import find_pipeline
from peakflow.spark.step import Step
from peakflow.summaries import Summary

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def run(
    open_session: Callable[[], SparkSession],
    job_name: str,
    request: Request,
    pass_number: int = 1,
    **more: Any,
) -> Summary:
    """Run a job, and return the summary that it saved. `more` are further fields of its `Step`."""
    job = find_pipeline(request.pipeline).job(job_name)
    step: Step[Any] = Step(open_session, request, job, pass_number, **more)
    with step.folder(request.output).writing_in_background():
        return import_module(job.module).run(step)
