"""The tasks that end a run, whatever became of it: save its report, and remove what is old."""

from airflow.sdk import get_current_context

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
    request, engine = run.request, run.results()
    results = 0
    if request.settings.publish:
        run.abandon_unfinished_result()
        place = engine, run.files, request.root, request.settings.output
        results = retention.expire_results(*place, config.site().keep_result_days, result_kind)
        assert run.pipeline.results is not None
        for name, option in run.pipeline.results.retention_options.items():
            kept = config.retention_days(option)
            if kept is not None and (
                count := retention.expire_table(*place, name, kept, result_kind)
            ):
                log.info("Removed the %s of %s old results.", name, count)
    site, dag_folder = config.site(), locate(request.root, request.instance)
    days = max(1, site.keep_file_days), site.keep_result_days  # a run touches its folder daily
    folders = retention.expire_folders(engine, run.files, dag_folder, *days)
    if results or folders:
        log.info("Removed %s old results and %s old run folders.", results, folders)
