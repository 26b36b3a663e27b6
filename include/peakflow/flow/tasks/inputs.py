"""Getting a run's rows: from the database, or from the folder of an earlier step."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import Context, get_current_context

from peakflow.errors import InputError
from peakflow.flow.assets import source_asset
from peakflow.flow.connections.sources import source_secrets
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session.lease import end_servers
from peakflow.flow.tasks.run import Run, fail_in_one_line, log
from peakflow.flow.tasks.run_times import run_times
from peakflow.flow.tasks.spark_step import SparkStep
from peakflow.results import outputs
from peakflow.results.gates import judge_empty
from peakflow.storage.summary_files import read_summary, write_summary
from peakflow.store.ids import check_id_kind
from peakflow.summaries import CheckSummary, ExportSummary


class Export(SparkStep):
    """Copies the source table to Parquet."""

    def secrets(self, run: Run) -> dict[str, Any]:
        return source_secrets(run.request)

    def run_job(self, run: Run, context: Context) -> None:
        request = run.request
        # Cleared days later, this task would file today's rows as history.
        run_times(context, request.settings).check(request.day, bool(request.settings.date_column))
        self.inlets = [source_asset(request.source_conn_id, request.settings.table)]
        super().run_job(run, context)
        if run.pipeline.results and request.settings.publish:
            _check_ids_fit_the_output(run)


def _check_ids_fit_the_output(run: Run) -> None:
    """Refuse ids of another type than the output's now, rather than after all the clustering."""
    output = run.request.settings.output
    with run.results().connect() as connection:
        if outputs.has_results(connection, output) and (owner := outputs.owner(connection, output)):
            check_id_kind(output, owner.id_kind, run.summary(ExportSummary))


@fail_in_one_line()
def has_rows() -> bool:
    """Return whether the export found any rows. Fail if the table seems to have been emptied."""
    run = Run.of(get_current_context())
    export, settings = run.summary(ExportSummary), run.request.settings
    if export.rows:
        return True
    end_servers(run.folder)
    if run.pipeline.results and settings.publish:
        # A window of days may well be empty, but a whole table does not lose all its rows.
        last = None if settings.window_days else run.last_result()
        check = CheckSummary(gates=judge_empty(export, last.row_count if last else 0, settings))
        write_summary(run.files, run.request.output, check)
        for gate in check.failed:
            raise InputError(
                f"A gate failed, so the published result stays: {gate.finding}. To let an empty "
                f"table pass, run again with {gate.override}."
            )
    log.info("Table %s has no rows for %s: nothing to publish.", export.table, run.request.day)
    return False


@fail_in_one_line()
def input_is_there() -> bool:
    """Tell whether the previous step's whole output is there, and fail after `wait_minutes`."""
    context = get_current_context()
    run = Run.of(context)
    request, earlier = run.request, run.pipeline.follows
    assert earlier is not None
    summary = read_summary(files_for(request.input), request.input, earlier.jobs[-1].summary)
    if isinstance(summary, ExportSummary) and not summary.rows:
        raise InputError(f"The table that was copied to {request.input} has no rows.")
    is_there = summary is not None and summary.is_finished
    started = context["dag_run"].start_date or context["dag_run"].run_after
    deadline = started + timedelta(minutes=request.settings.wait_minutes)
    if not is_there and datetime.now(UTC) >= deadline:
        raise InputError(
            f"input_path {request.input} holds no output of {earlier.name}. "
            "Run that DAG first, with this folder as its output_path."
        )
    return is_there
