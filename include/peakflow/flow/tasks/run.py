"""What every task of a run shares: its request, its summaries, and how it fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import sqlalchemy as sa
from airflow.sdk import Context, get_current_context
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException

from peakflow.core.request import Request
from peakflow.errors import InputError, error_line
from peakflow.flow import connections
from peakflow.flow.connections.storage import files_for
from peakflow.flow.tasks import workers
from peakflow.pipeline import Pipeline, find_pipeline, load_request, result_kind
from peakflow.report.findings import Findings
from peakflow.results import ledger, outputs
from peakflow.results.migration import open_results
from peakflow.results.queries.status import ResultStatus
from peakflow.storage.files import Files, run_folder
from peakflow.storage.summary_files import read_summary
from peakflow.store.database import exclusive
from peakflow.summaries import CheckSummary, ExportSummary, Summary

S = TypeVar("S", bound=Summary)

PREPARE, DONE = "prepare", "done"  # the first task of a pipeline, and the end of it or of a loop
CAUSE = "cause"  # the XCom that says why a task refused its input, or skipped
SKIP_REASON = "skip_reason"  # the XCom by which the last task knows that a skip was meant

log = logging.getLogger("peakflow")


@dataclass
class Run:
    request: Request

    @classmethod
    def of(cls, context: Context) -> "Run":
        """Load the run that the pipeline's first task prepared. Skip if there is none."""
        prepare = nearest_task(context["task"], PREPARE)
        prepared = context["ti"].xcom_pull(task_ids=prepare.task_id)
        if prepared is None:
            skip(context, "The run was never prepared.")
        request = load_request(prepared)
        workers.check_shared(request)
        return cls(request)

    @property
    def pipeline(self) -> Pipeline:
        return find_pipeline(self.request.pipeline)

    @property
    def folder(self) -> str:
        """Return the run's folder, to which all steps of a publishing pipeline write."""
        request = self.request
        return run_folder(request.root, request.instance, str(request.day), request.run_id)

    @cached_property
    def files(self) -> Files:
        return files_for(self.request.output)

    def summary(self, kind: type[S]) -> S:
        summary = read_summary(self.files, self.request.output, kind)
        if summary is None:
            raise InputError(f"{self.request.output} holds no output of the {kind.step} step.")
        return summary

    def findings(self) -> Findings:
        """Return the run's summaries, with the present status of its result."""
        findings = Findings.read(self.request, self.pipeline.outline, self.files)
        if findings.export and not findings.export.rows:  # then `has_rows` has applied a gate
            check = read_summary(self.files, self.request.output, CheckSummary)
            return replace(findings, summaries=[*findings.summaries, *filter(None, [check])])
        if findings.publication is None:
            return findings
        try:
            with self.results().connect() as connection:
                status = self.pipeline.status(connection, findings.publication.result_id)
        except (InputError, ConnectionError, sa.exc.DBAPIError):
            status = ResultStatus()
        return replace(findings, status=status)

    def results_url(self) -> str:
        conn_id = self.request.results_conn_id or connections.default_results_conn_id()
        return connections.url_of(conn_id)

    def results(self) -> sa.Engine:
        return open_results(self.results_url(), result_kind)

    def last_result(self) -> ledger.Result | None:
        """Return the output's result for this day or an earlier one, if it is of the same table."""
        output, table = self.request.settings.output, self.summary(ExportSummary).table
        with self.results().connect() as connection:
            owner = outputs.owner(connection, output)
            last = ledger.last_published(connection, output, self.request.day)
        return last if owner and owner.source_table == table else None

    def abandon_unfinished_result(self) -> None:
        with exclusive(self.results()) as connection:
            ledger.abandon(connection, self.request)


def skip(context: Context, reason: str) -> NoReturn:
    """Skip the current task, and record that the run is meant to end without a result."""
    context["ti"].xcom_push(SKIP_REASON, reason)
    raise AirflowSkipException(reason) from None


def nearest_task(task: Any, name: str) -> Any:
    """Return the task with this name in a task's own group, or else in an enclosing group."""
    group = task.task_group
    while group.child_id(name) not in group.children:
        group = group.parent_group
    return group.get_child_by_label(name)


@contextmanager
def fail_in_one_line(connections_are_known: bool = True) -> Iterator[None]:
    """Shorten any error to one line, for callbacks and mails. Bad input is not retried.

    If a connection that `prepare` found is now missing, the fault is taken as temporary.
    """
    try:
        yield
    except AirflowException:
        raise
    except InputError as error:
        if connections_are_known and isinstance(error, connections.MissingConnectionError):
            raise AirflowException(error_line(error)) from None
        get_current_context()["ti"].xcom_push(CAUSE, error_line(error))
        raise AirflowFailException(error_line(error)) from None
    except Exception as error:
        raise AirflowException(error_line(error)) from error
