"""The declaration of a pipeline: its settings, jobs, result tables and report.

The DAG builders, the job runner, the store, the report and the command are all given one of
these, and none of them knows any pipeline by name.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from peakflow.core.request import Request
from peakflow.errors import InputError
from peakflow.report.findings import Outline
from peakflow.report.section import ReportSection
from peakflow.results.ledger import Result
from peakflow.results.outputs import tables_of
from peakflow.results.queries.lookup import Answer, Lookup
from peakflow.results.queries.status import ResultStatus, read_status
from peakflow.results.tables import ResultKind, ResultTables
from peakflow.sources.database_table import Source
from peakflow.sources.export_plan import ExportPlan, rows_to_export
from peakflow.sources.links import Links
from peakflow.sources.table import SourceTable
from peakflow.storage.files import Files
from peakflow.store.result_tables import ResultSchema
from peakflow.summaries import CheckSummary, ExportSummary, PublishSummary, ResultSummary, Summary

if TYPE_CHECKING:  # executors need not have pydantic
    from peakflow.settings import Settings

# Ledgers store these names, so they stay the same when a module moves.
_SHIPPED = {
    "friend_groups": "peakflow.friends.pipeline:FRIEND_GROUPS",
    "find_centers": "peakflow.friends.pipeline:FIND_CENTERS",
    "classify": "peakflow.friends.pipeline:CLASSIFY",
    "title_topics": "peakflow.titles.pipeline:TITLE_TOPICS",
    "density_kmeans": "peakflow.titles.pipeline:DENSITY_KMEANS",
    "db_to_hdfs": "peakflow.table_copy:DB_TO_HDFS",
}


@dataclass(frozen=True)
class Job:
    """A Spark job, which is a module whose `run(step)` saves a summary of the type `summary`."""

    module: str
    summary: type[Summary]

    @property
    def name(self) -> str:
        return self.summary.step


@dataclass(frozen=True)
class Loop(Job):
    """A job that runs many rounds. It is submitted up to `passes` times, until it is done."""

    passes: int
    group_id: str


@dataclass(frozen=True)
class Rollback:
    """A rollback that is about to show an earlier result again."""

    connection: sa.Connection  # to the results, in the rollback's own transaction
    tables: ResultTables
    id_kind: str
    withdrawn: Result
    returning: Result
    source: Callable[[], sa.Engine]  # connects to the database that the results were made from
    files: Callable[[], Files]  # reaches the returning result's Parquet folder


EXPORT = Job("peakflow.spark.export", ExportSummary)
PUBLISH = Job("peakflow.spark.publish", PublishSummary)


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    name: str  # outside this package, its own import path, such as `shop.tiers:PRICE_TIERS`
    title: str
    row_noun: str = "row"
    cluster_noun: str = "cluster"
    settings: type[Settings]
    jobs: Sequence[Job]
    report: ReportSection
    saves_report: bool = True  # as a file; the Report tab draws one either way
    results: ResultSchema | None = None  # None for a pipeline that only writes files

    # `source_columns` is given the settings, and returns the columns to read. If it is None or
    # returns None, all are read. `pick_columns` is the alternative: it is given the engine, the
    # settings and the table, which it may refuse, and returns the columns to read and its reasons
    # for leaving others out. `links` is given the engine, the request, the table and its id column,
    # and returns the other tables that refer to the table's rows.
    source_columns: Callable[[Any], Sequence[str] | None] | None = None
    pick_columns: Callable[[Any, Any, SourceTable], tuple[list[str], dict[str, str]]] | None = None
    links: Callable[[Any, Request, SourceTable, str], dict[str, Links]] | None = None
    # The import path of a function that is given a `Rollback`, to amend the result or to refuse.
    before_rollback: str | None = None
    file_settings: Sequence[str] = ()  # the settings that name a file on the storage root
    fresh_start_settings: Sequence[str] = ()  # a change in one of these ends a warm start
    follows: Pipeline | None = None  # the step whose output folder it reads, in place of a table

    def __reduce__(self) -> tuple[Any, ...]:
        return find_pipeline, (self.name,)  # so that a copy of a task shares its pipeline

    @property
    def summaries(self) -> list[type[Summary]]:
        """Return the types of the summaries that a complete run saves, in order."""
        own = [job.summary for job in self.jobs]
        return [*own, CheckSummary, PublishSummary] if self.results else own

    @property
    def result_summary(self) -> type[ResultSummary]:
        last = self.jobs[-1].summary
        if not issubclass(last, ResultSummary):
            raise TypeError(f"The last job of {self.name} must save a ResultSummary.")
        return last

    @property
    def outline(self) -> Outline:
        nouns = self.row_noun, self.cluster_noun
        return Outline(self.title, *nouns, self.summaries, publishes=self.results is not None)

    def status(self, connection: sa.Connection, result_id: str) -> ResultStatus:
        """Return a result's current status, with the history that its report shows."""
        status = read_status(connection, result_id, result_kind)
        if not status.history:
            return status
        tables = tables_of(connection, status.history[-1].output, result_kind)
        return replace(status, own=self.report.history(connection, tables, status.history))

    def job(self, name: str) -> Job:
        return {job.name: job for job in (*self.jobs, PUBLISH)}[name]


def find_pipeline(name: str) -> Pipeline:
    """Import and return the pipeline that a request or the ledger names."""
    try:
        found = pkgutil.resolve_name(_SHIPPED.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import the pipeline {name!r}: {error}. Install its module wherever Airflow "
            "runs, or put it in the plugins folder."
        ) from None
    if not isinstance(found, Pipeline):
        raise InputError(f"{name!r} is not a pipeline.")
    return found


def load_request(values: Mapping[str, Any]) -> Request:
    """Rebuild a request from the values that `Request.dump` returned."""
    settings = find_pipeline(values["pipeline"]).settings.parse(values["settings"])
    return Request(**{**values, "settings": settings, "day": date.fromisoformat(values["day"])})


def result_kind(name: str) -> ResultKind:
    pipeline = find_pipeline(name)
    assert pipeline.results is not None
    return ResultKind(name, pipeline.row_noun, pipeline.cluster_noun, pipeline.results)


def answer(lookup: Lookup, text: str) -> Answer:
    """Look up an id or a text in a result, and return the answer of the result's pipeline."""
    return find_pipeline(lookup.tables.kind.pipeline).report.look_up(lookup, text)


def plan_export(engine: Any, request: Request, kind: type[SourceTable] = Source) -> ExportPlan:
    """Check and plan what a run will copy. This reads few rows, so it can precede the jobs."""
    pipeline, settings = find_pipeline(request.pipeline), request.settings
    source = kind.find(engine, settings.table)
    key, left_out = source.column(settings.id_column), request.left_out
    needed: Sequence[str] | None = request.columns
    if needed is None and pipeline.pick_columns:
        needed, left_out = pipeline.pick_columns(engine, settings, source)
    elif needed is None and pipeline.source_columns:
        needed = pipeline.source_columns(settings)
    rows = rows_to_export(request, source, needed)
    links = pipeline.links(engine, request, source, key) if pipeline.links else {}
    return ExportPlan(rows, key, links, left_out)
