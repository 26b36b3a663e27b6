"""A run's first task, which settles what the run is for and checks that it can work."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from airflow.sdk import BaseOperator, BaseOperatorLink, Context
from airflow.sdk.exceptions import AirflowRescheduleException

from peakflow.core.request import Request
from peakflow.errors import InputError, choices
from peakflow.flow import config, connections
from peakflow.flow.connections.sources import find_source
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session import preflight
from peakflow.flow.tasks.run import (
    CAUSE,
    DONE,
    PREPARE,
    Run,
    fail_in_one_line,
    log,
    nearest_task,
    skip,
)
from peakflow.flow.tasks.run_times import BY_TIMETABLE, run_times
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.pipeline import Pipeline, result_kind
from peakflow.results import ledger, outputs
from peakflow.results.retention import touch
from peakflow.results.warm_start import previous_result
from peakflow.settings import (
    InputFolderSettings,
    OutputFolderSettings,
    SourceSettings,
    WarmStartSettings,
)
from peakflow.storage.files import locate
from peakflow.storage.summary_files import write_summary

RESULTS_CONN_ID = "peakflow_results_conn_id"  # the XCom by which the command finds every ledger

_POKE_INTERVAL = timedelta(seconds=30)  # between checks on an earlier day; each is a task run


class ReportLink(BaseOperatorLink):
    """Links to the report, since Airflow hides the tab from users who may not list plugins."""

    name = "Open the report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        """Return a link relative to Airflow's base URL, which a worker need not know."""
        place = {"run_id": ti_key.run_id, "group": operator.group_path}
        return f"peakflow/{ti_key.dag_id}/tab?{urlencode(place)}"


class PreparePipeline(BaseOperator):
    """Resolves the settings, the day, the connections and the folders once, for all tasks.

    Only what the DAG's author wrote is rendered. A Param's value, or what a template yields, is
    never taken for a template.
    """

    template_fields = ("templates", "places")
    operator_extra_links = (ReportLink(),)

    def __init__(
        self,
        *,
        pipeline: Pipeline,
        values: dict[str, Any],
        templates: dict[str, Any],
        places: dict[str, Any],
        group_path: str,
        has_form: bool,
        is_set_up: bool,
        **kwargs: Any,
    ) -> None:
        # Native rendering would turn a table named 1e3 into a number.
        super().__init__(
            render_template_as_native_obj=False, do_xcom_push=True, multiple_outputs=False, **kwargs
        )
        self.pipeline, self.values = pipeline, values
        self.templates, self.places = templates, places
        self.group_path, self.has_form, self.is_set_up = group_path, has_form, is_set_up

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        environment = context["dag"].get_template_env(force_sandboxed=True)
        super().render_template_fields(context, environment.overlay(finalize=_as_typed))

    def execute(self, context: Context) -> dict[str, Any]:
        with fail_in_one_line(connections_are_known=False):
            run = Run(self._request(context))
            request, previous = run.request, None
            if isinstance(request.settings, SourceSettings):
                table, request = self._check_source(run, context)
                if isinstance(request.settings, WarmStartSettings) and request.settings.warm_start:
                    _wait_for_earlier_days(context)
                    with run.results().connect() as connection:
                        previous = previous_result(
                            connection,
                            request,
                            table,
                            self.pipeline.fresh_start_settings,
                            result_kind,
                            config.site().keep_result_days,
                        )
            for option in (
                self.pipeline.results.retention_options.values() if self.pipeline.results else ()
            ):
                config.retention_days(option)  # refuses a wrong value before publishing
            _any_job(context["task"]).check_cluster(self.places["spark_conn_id"], request)
            preflight.setting_files(request)
            if request.output == run.folder:
                run.files.delete(run.folder)  # a reprocessed run keeps its id, but no file
                touch(run.files, run.folder)
            preflight.storage(request.output)
            if previous:
                write_summary(run.files, request.output, previous)
                request = replace(request, builds_on=previous.result_id)
        if request.results_conn_id:
            context["ti"].xcom_push(RESULTS_CONN_ID, request.results_conn_id)
        return request.dump()

    def _request(self, context: Context) -> Request:
        settings = self.pipeline.settings.parse(self._values(context))
        times, own_root = run_times(context, settings), self.places["root"]
        root = config.check_root(own_root) if own_root else config.root()
        day = getattr(settings, "day", None) or times.day
        request = Request(
            pipeline=self.pipeline.name,
            settings=settings,
            dag_id=self.dag_id,
            run_id=context["run_id"],
            task_group=self.group_path,
            day=day,
            is_past_day=times.is_past(day),
            timezone=times.timezone,
            source_conn_id=self.places["source_conn_id"],
            results_conn_id=self._results_conn_id(root, settings),
            root=root,
            has_own_root=bool(own_root),
            input="",
            output="",
            partitions=config.site().partitions or None,
        )
        source = target = Run(request).folder
        if isinstance(settings, InputFolderSettings):
            source = locate(root, settings.input_path)
        if isinstance(settings, OutputFolderSettings):
            target = locate(root, settings.output_path)
        return replace(request, input=source, output=target)

    def _values(self, context: Context) -> dict[str, Any]:
        """Return the DAG's own settings, overridden by those that the run was triggered with."""
        own = self.values | self.templates
        if not self.has_form:
            return own
        settings, params = self.pipeline.settings, context["dag"].params
        given = {**context["params"], **(context["dag_run"].conf or {})}
        if unknown := [name for name in given if name not in params]:
            raise InputError(f"Unknown Param {unknown[0]!r}. Choose from: {choices(params)}.")
        typed = settings.parse_each({n: v for n, v in given.items() if n in settings.model_fields})
        return own | {n: v for n, v in typed.items() if v is not None or n not in self.templates}

    def _results_conn_id(self, root: str, settings: Any) -> str | None:
        if not self.pipeline.results:
            return None
        if named := self.places["results_conn_id"]:
            return named
        conn_id = connections.default_results_conn_id(self.places["source_conn_id"])
        folder, _, marker = connections.results_marker(root, settings.output).rpartition("/")
        if conn_id != connections.DEFAULT_RESULTS_CONN_ID and marker in files_for(root).names(
            folder
        ):
            raise ConnectionError(
                f"The output {settings.output!r} publishes to the connection "
                f"{connections.DEFAULT_RESULTS_CONN_ID!r}, which Airflow cannot find now. If its "
                f"results are to go beside the source from now on, delete {folder}/{marker}."
            )
        return conn_id

    def _check_source(self, run: Run, context: Context) -> tuple[str, Request]:
        """Check the table, columns, day and output, and return what `find_source` returns."""
        try:
            table, request = find_source(run.request)
            if self.pipeline.results and request.settings.publish:
                with run.results().connect() as connection:
                    outputs.check(connection, request, table, result_kind)
        except InputError as error:
            if not self._is_unconfigured(run, context):
                raise
            reason = (
                f"Skipped, as nobody has set {self.dag_id} up yet. {error} Name your table and "
                f"columns in Airflow's configuration, under [peakflow_{self.dag_id}]."
            )
            log.info("%s", reason)
            context["ti"].xcom_push(CAUSE, reason)
            skip(context, reason)
        run_times(context, request.settings).check(request.day, bool(request.settings.date_column))
        return table, request

    def _is_unconfigured(self, run: Run, context: Context) -> bool:
        """Tell whether the schedule alone started this run, with defaults that have never worked.

        A try from the form unpauses the DAG. Its result counts only if it read what the defaults
        name, so a try on another table or other columns never turns the nights red.
        """
        dag_run = context["dag_run"]
        if self.is_set_up or dag_run.conf or dag_run.run_type not in BY_TIMETABLE:
            return False
        if not self.pipeline.results:
            return True
        settings = run.request.settings.model_dump(mode="json")
        source = {n: v for n, v in settings.items() if n.endswith(("table", "column", "columns"))}
        with run.results().connect() as connection:
            results = ledger.published(connection, settings["output"])
        return not any(
            all(result.settings.get(name, value) == value for name, value in source.items())
            for result in results
        )


def _any_job(prepare: Any) -> SparkStep:
    """Return one of the pipeline's Spark steps. All of them are submitted in the same way."""
    return next(
        task
        for task in prepare.get_flat_relatives(upstream=False)
        if isinstance(task, SparkStep) and nearest_task(task, PREPARE).task_id == prepare.task_id
    )


def _wait_for_earlier_days(context: Context) -> None:
    """Reschedule this task until the previous day's run is done, as each day builds on the last.

    A backfill starts several days at once. Only a running run is waited for, because a queued one
    may be waiting for this run's slot.
    """
    ti, run_type = context["ti"], context["dag_run"].run_type
    earlier = ti.get_previous_dagrun(state="running") if run_type in BY_TIMETABLE else None
    if earlier and earlier.run_type == run_type:
        done = nearest_task(context["task"], DONE).task_id
        states = ti.get_task_states(ti.dag_id, task_ids=[done], run_ids=[earlier.run_id])
        if states.get(earlier.run_id, {}).get(done, "removed") is None:
            log.info("Waiting for the run %s, whose result this one builds on.", earlier.run_id)
            raise AirflowRescheduleException(datetime.now(UTC) + _POKE_INTERVAL)


def _as_typed(value: Any) -> Any:
    """Write a template's value as a user would type it: nothing for None, and a list as JSON."""
    if isinstance(value, list | tuple):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value
