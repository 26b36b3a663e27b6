"""The tasks that end a run, whatever became of it: save its report, and remove what is old."""

import sqlalchemy as sa
from airflow.sdk import get_current_context

from peakflow.core.request import Request
from peakflow.errors import error_line
from peakflow.flow import config
from peakflow.flow.connections.storage import files_for
from peakflow.flow.tasks.run import Run, fail_in_one_line, log
from peakflow.pipeline import result_kind
from peakflow.results import retention
from peakflow.storage.files import REPORT, locate


@fail_in_one_line()
def save_report() -> None:
    from peakflow.report.page import render  # heavy, and not needed to parse a DAG

    run = Run.of(get_current_context())
    page = render(run.findings(), run.pipeline.report)
    files_for(run.folder).write(f"{run.folder}/{REPORT}", page.encode())


@fail_in_one_line()
def clean_up() -> None:
    run = Run.of(get_current_context())
    request, engine, days = run.request, run.results(), config.site().keep_result_days
    output = request.settings.output
    if request.settings.publish:
        run.abandon_unfinished_result()
        if count := retention.expire_results(engine, output, days, result_kind):
            log.info("Removed %s old results.", count)
        assert run.pipeline.results is not None
        for name, option in run.pipeline.results.retention_options.items():
            kept = config.retention_days(option)
            if kept is not None and (
                count := retention.expire_table(engine, output, name, kept, result_kind)
            ):
                log.info("Removed the %s of %s old results.", name, count)
    _clean_root(engine, request, request.root)
    for root in retention.earlier_roots(engine, output, request.root):
        try:
            _clean_root(engine, request, root)
        except Exception as error:  # the root may be gone; the next run tries again
            log.warning("Old files may remain in the earlier root %s: %s", root, error_line(error))


def _clean_root(engine: sa.Engine, request: Request, root: str) -> None:
    """Remove the output's old models and Parquet results, and the DAG's old run folders."""
    site, files, settings = config.site(), files_for(root), request.settings
    days, idle_days = site.keep_result_days, max(1, site.keep_file_days)  # a run touches it daily
    if settings.publish:
        retention.expire_files(engine, files, root, settings.output, days, result_kind)
    dag_folder = locate(root, request.instance)
    if count := retention.expire_folders(engine, files, dag_folder, idle_days, days):
        log.info("Removed %s old run folders from %s.", count, root)
