"""The tasks that check a result against the gates, and publish it."""

from contextlib import suppress
from typing import Any

from airflow.sdk import Asset, Context, get_current_context

from peakflow.core.request import RESULTS_URL
from peakflow.errors import InputError
from peakflow.flow.assets import RUN_TIME_OUTPUTS, output_asset
from peakflow.flow.connections import DEFAULT_RESULTS_CONN_ID, results_marker
from peakflow.flow.session.lease import end_servers
from peakflow.flow.tasks.run import Run, fail_in_one_line, log, skip
from peakflow.flow.tasks.spark_step import SparkStep, attempt_of
from peakflow.pipeline import result_kind
from peakflow.results.gates import judge, judge_links
from peakflow.results.parquet import write_index
from peakflow.storage.commits import is_latest_try
from peakflow.storage.summary_files import write_summary
from peakflow.summaries import CheckSummary, ExportSummary, PublishSummary


@fail_in_one_line()
def check_gates() -> None:
    """Stop a result that looks wrong, so that the published one stays."""
    run = Run.of(get_current_context())
    pipeline, settings = run.pipeline, run.request.settings
    assert pipeline.results is not None
    result, last = run.summary(pipeline.result_summary), run.last_result()
    gates = judge(result, last.row_count if last else None, settings)
    gates += judge_links(run.summary(ExportSummary).links, last.metrics if last else None, settings)
    check = CheckSummary(gates=gates + pipeline.results.gates(result, last, settings))
    write_summary(run.files, run.folder, check)
    findings = "; ".join(gate.finding for gate in check.failed)
    if check.failed and settings.publish:
        overrides = dict.fromkeys(gate.override for gate in check.failed)
        end_servers(run.folder)
        raise InputError(
            f"A gate failed, so the published result stays: {findings}. To publish all the "
            f"same, run again with {' '.join(overrides)}."
        )
    log.info("%s", f"A gate would fail: {findings}." if findings else "No gate failed.")


class Publish(SparkStep):
    """Publishes the result, and updates its output's Asset.

    `output_name` is the output that it was configured with, or None if that is a template.
    """

    def __init__(self, *, output_name: str | None, dag_asset: Asset | None, **kwargs: Any) -> None:
        own_assets = [dag_asset] if dag_asset else []
        own_assets += [output_asset(output_name)] if output_name else []
        super().__init__(outlets=[*own_assets, RUN_TIME_OUTPUTS], **kwargs)
        self.output_name, self.own_assets = output_name, own_assets

    def secrets(self, run: Run) -> dict[str, Any]:
        return {RESULTS_URL: run.results_url()}

    def run_job(self, run: Run, context: Context) -> None:
        request = run.request
        if not request.settings.publish:
            skip(context, "publish is off.")
        if request.results_conn_id == DEFAULT_RESULTS_CONN_ID:
            run.files.write(results_marker(request.root, request.settings.output), b"")
        try:
            super().run_job(run, context)
        except BaseException:
            with suppress(Exception):  # `clean_up` tries again
                if is_latest_try(run.files, request.output, attempt_of(context)):
                    run.abandon_unfinished_result()
            raise
        write_index(run.results(), run.files, request.root, request.settings.output, result_kind)
        self._update_assets(run, context)

    def task_result(self, run: Run) -> dict[str, Any]:
        return {
            "result_id": run.summary(PublishSummary).result_id,
            "output": run.request.settings.output,
            "day": str(run.request.day),
        }

    def _update_assets(self, run: Run, context: Context) -> None:
        """Choose the Assets that Airflow updates when the task ends, and describe the result."""
        output, events = run.request.settings.output, context["outlet_events"]
        extra = self.task_result(run)
        if output != self.output_name:
            events[RUN_TIME_OUTPUTS].add(output_asset(output), extra=extra)
            is_overridden = self.output_name or (context["dag_run"].conf or {}).get("output")
            if is_overridden:
                self.outlets = [RUN_TIME_OUTPUTS]
                return
        for asset in self.own_assets:
            events[asset].extra = extra
