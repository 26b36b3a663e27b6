"""The tasks that end a run, whatever became of it: save its report, and remove what is old."""

from airflow.sdk import get_current_context

from peakflow.flow import config
from peakflow.flow.run import Run, fail_in_one_line, log
from peakflow.flow.storage import files_for
from peakflow.store import retention
from peakflow.store.files import REPORT, locate


@fail_in_one_line()
def save_report() -> None:
    from peakflow.report.page import render  # heavy, and not needed to parse a DAG

    run = Run.of(get_current_context())
    page = render(run.findings())
    files_for(run.folder).write(f"{run.folder}/{REPORT}", page.encode())


@fail_in_one_line()
def clean_up() -> None:
    run = Run.of(get_current_context())
    request, engine = run.request, run.results()
    results = 0
    if request.settings.publish:
        run.abandon_unfinished_result()
        place = engine, run.files, request.root, request.settings.output
        results = retention.expire_results(*place, int(config.option("keep_result_days")))
        assert request.pipeline.results is not None
        for name, option in request.pipeline.results.retention_options.items():
            kept = config.option(option)
            if kept and (count := retention.expire_table(*place, name, int(kept))):
                log.info("Removed the %s of %s old results.", name, count)
    days = max(1, int(config.option("keep_file_days")))  # a run at work touches its folder daily
    folders = retention.expire_folders(
        engine, run.files, locate(request.root, request.instance), days
    )
    if results or folders:
        log.info("Removed %s old results and %s old run folders.", results, folders)
