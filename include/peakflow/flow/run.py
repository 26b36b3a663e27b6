"""What every task of a run shares: its request, its summaries, and how it fails."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from peakflow.errors import InputError
from peakflow.flow import site
from peakflow.request import Request
from peakflow.store.files import Files, Summary, read_summary, run_folder


@dataclass
class Run:
    request: Request

    @classmethod
    def of(cls, context: Context) -> "Run":
        """The run as its first task resolved it."""
        prepared = context["ti"].xcom_pull(task_ids="prepare")
        if prepared is None:
            raise AirflowSkipException("The run was never prepared.")
        return cls(Request.from_json(json.dumps(prepared)))

    @property
    def folder(self) -> str:
        """Its own folder under the root. A nightly run's steps all write there."""
        request = self.request
        return run_folder(request.root, request.dag_id, request.day, request.run_id)

    @cached_property
    def files(self) -> Files:
        return site.files_for(self.request.output)

    def summary(self, step: str) -> Summary:
        summary = read_summary(self.files, self.request.output, step)
        if summary is None:
            raise InputError(f"{self.request.output} holds no output of the {step} step.")
        return summary


@contextmanager
def refusing() -> Iterator[None]:
    """Bad input fails a task for good, where any other fault is retried."""
    try:
        yield
    except InputError as error:
        get_current_context()["ti"].xcom_push("cause", str(error))
        raise AirflowFailException(str(error)) from None
