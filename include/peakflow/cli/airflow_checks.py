"""The doctor's checks of object storage, Celery, the Report tab and OpenLineage."""

from http import HTTPStatus
from importlib.util import find_spec
from urllib.parse import urlsplit

from airflow.sdk import conf

from peakflow.errors import InputError, choices
from peakflow.flow import airflow_internals, config, connections
from peakflow.flow.connections.storage import files_for
from peakflow.flow.session import preflight
from peakflow.flow.session.scripts import check_buckets
from peakflow.flow.session.site_server import site_server
from peakflow.flow.session.submission import Submission
from peakflow.flow.tasks import workers
from peakflow.flow.tasks.datasets import reports_lineage
from peakflow.report.wording import count
from peakflow.storage.object_location import object_location

_SECONDS_TO_ANSWER = 20
_SECONDS_FOR_WORKERS = 5  # Celery can't know how many will answer, so it waits all of them


def spark_on_object_storage() -> str | None:
    root = config.site().root
    if not object_location(root):
        return None
    files_for(root).names(root)  # fails sooner than Spark would
    spark = preflight.spark_connection(connections.DEFAULT_SPARK_CONN_ID)
    if site_server(spark):  # which logs in by itself
        return None
    return choices(check_buckets(Submission(spark), [root]))


def celery() -> str | None:
    if not any("Celery" in name for name in config.remote_executors()):
        return None
    _require("celery", "CeleryExecutor")
    answers = airflow_internals.ping_celery_workers(_SECONDS_TO_ANSWER, _SECONDS_FOR_WORKERS)
    if not answers:
        raise InputError("No worker answers. Start one with `airflow celery worker`.")
    local = workers.local_paths(config.root(), connections.default_results_conn_id())
    shared = f", which must all see the same {' and '.join(map(str, local))}" if local else ""
    return count(len(answers), "worker") + shared


def report_tab() -> str | None:
    """Check that the plugin is served and guarded, by requesting a tab without a login."""
    import httpx

    base_url = conf.get("api", "base_url", fallback=None) or ""
    guard = conf.get_mandatory_value("core", "auth_manager").rpartition(".")[2]
    if guard == "FabAuthManager":
        _require("fab", guard)
    elif not urlsplit(base_url).path.strip("/"):
        return None
    if not urlsplit(base_url).netloc:
        base_url = f"http://localhost:{conf.get('api', 'port')}{base_url}"
    address = f"{base_url.rstrip('/')}/peakflow/"
    answer = httpx.get(f"{address}doctor/tab", timeout=_SECONDS_TO_ANSWER)
    if answer.is_redirect:
        return f"{address} is behind a proxy's login, so it was not checked"
    if answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        hint = ". A role needs `can read on Plugins` to see it" if guard == "FabAuthManager" else ""
        return f"{address}, guarded by {guard}{hint}"
    if conf.getboolean("core", "simple_auth_manager_all_admins") and "peakflow" in answer.text:
        return f"{address}, open to all"
    raise InputError(
        f"{address} answers {answer.status_code}, and asks for no login. Install peakflow on the "
        "API server, restart it, and check [api] base_url."
    )


def open_lineage() -> str | None:
    if conf.get("openlineage", "transport", fallback=None):
        _require("openlineage", "[openlineage] transport")
    if not reports_lineage():
        return None
    transport, namespace = airflow_internals.openlineage_destination()
    return f"the {transport} transport, in the namespace {namespace}"


def _require(provider: str, setting: str) -> None:
    if not find_spec(f"airflow.providers.{provider}"):
        raise InputError(f"{setting} needs apache-airflow-providers-{provider}. Install it.")
