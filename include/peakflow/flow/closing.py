"""The tasks that close a run: check the result, publish it, report on it, and tidy up."""

from dataclasses import asdict
from datetime import date
from typing import Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import Asset, Context, get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from peakflow.errors import InputError
from peakflow.flow import progress, site
from peakflow.flow.run import Run, refusing
from peakflow.flow.spark_step import SparkStep
from peakflow.request import RESULTS_URL, Request
from peakflow.store import ledger, outputs, retention
from peakflow.store.database import connect
from peakflow.store.files import REPORT, locate, write_summary
from peakflow.store.gates import judge
from peakflow.store.result_tables import PIPELINES


def check() -> PythonOperator:
    """Stop a result that looks wrong, so that the published one stays."""
    return PythonOperator(task_id="check", python_callable=_check)


class Publish(SparkStep):
    """Publishes the result, and tells the DAGs that follow its Asset."""

    def secrets(self) -> dict[str, str]:
        return {RESULTS_URL: site.results_url()}

    def execute(self, context: Context) -> Any:
        run = Run.of(context)
        if not run.request.settings.publish:
            raise AirflowSkipException("publish is off.")
        self.run_job(run)
        result = {
            "result_id": run.summary("publish")["result_id"],
            "output": run.request.settings.output,
            "day": run.request.day,
        }
        context["outlet_events"][self.outlets[0]].extra = result
        return result


def publish(dag_id: str) -> Publish:
    asset = Asset(name=f"peakflow_{dag_id}", uri=f"peakflow://{dag_id}")
    return Publish(task_id="publish", job="publish", outlets=[asset])


def report() -> PythonOperator:
    return PythonOperator(task_id="report", python_callable=_report)


def clean_up() -> PythonOperator:
    return PythonOperator(task_id="clean_up", python_callable=_clean_up)


@refusing()
def _check() -> None:
    run = Run.of(get_current_context())
    request = run.request
    result = run.summary(PIPELINES[request.dag_id].last_step)
    gates = judge(result, _last_rows(request, run.summary("export")["table"]), request.settings)
    write_summary(run.files, run.folder, "check", {"gates": [asdict(gate) for gate in gates]})
    failed = [gate for gate in gates if gate.outcome == "failed"]
    findings = "; ".join(gate.finding for gate in failed)
    if failed and request.settings.publish:
        raise InputError(
            f"A gate failed, so the published result stays: {findings}. To publish all the "
            f"same, run again with {' '.join(gate.override for gate in failed)}."
        )
    progress.tell(f"A gate would fail: {findings}." if failed else "No gate failed.")


def _last_rows(request: Request, table: str) -> int | None:
    output = request.settings.output
    with connect(site.results_url()).connect() as connection:
        owner = outputs.owner(connection, output)
        last = ledger.last_published(connection, output, date.fromisoformat(request.day))
    return last.row_count if last and owner and owner.source_table == table else None


def _report() -> None:
    from peakflow.report.page import render  # heavy, and not needed to parse a DAG

    run = Run.of(get_current_context())
    page = render(run.request, run.files)
    site.files_for(run.folder).write(f"{run.folder}/{REPORT}", page.encode())


def _clean_up() -> None:
    run = Run.of(get_current_context())
    request, engine = run.request, connect(site.results_url())
    results = 0
    if request.settings.publish:
        days = int(site.option("keep_result_days"))
        results = retention.expire_results(
            engine, run.files, request.root, request.settings.output, days
        )
    days = max(1, int(site.option("keep_file_days")))  # a run at work touches its folder daily
    folders = retention.expire_folders(
        engine, run.files, locate(request.root, request.dag_id), days
    )
    if results or folders:
        progress.tell(f"Removed {results} old results and {folders} old run folders.")
