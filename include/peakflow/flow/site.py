"""What the site has set up in Airflow: configuration and connections."""

import json
import os
from typing import Any

from airflow.sdk import BaseHook, Connection
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowNotFoundException
from pendulum.tz.local_timezone import get_local_timezone

from peakflow.errors import InputError
from peakflow.flow.databases import database_url
from peakflow.store.files import Files, LocalFiles

SOURCE, RESULTS, SPARK = "peakflow_db", "peakflow_results", "spark_default"

_OPTIONS = {
    "root": "",
    "cache": "",
    "pool": "default_pool",
    "retries": "2",
    "keep_file_days": "14",
    "keep_result_days": "90",
    "partitions": "0",
    "spark_conf": "{}",
}


def option(name: str) -> str:
    """A value from the `[peakflow]` section."""
    return conf.get("peakflow", name, fallback=None) or _OPTIONS[name]


def timezone() -> str:
    name = conf.get_mandatory_value("core", "default_timezone")
    if name.lower() == "system":
        return str(get_local_timezone())
    return "UTC" if name.lower() == "utc" else name


def param_defaults(dag_id: str) -> dict[str, Any]:
    """The site's own defaults for a DAG's Params, from the section `[peakflow_<dag_id>]`."""
    section = f"peakflow_{dag_id}"
    prefix = f"AIRFLOW__{section.upper()}__"
    names = [key.removeprefix(prefix).lower() for key in os.environ if key.startswith(prefix)]
    names += conf.options(section) if conf.has_section(section) else []
    return {name: conf.get(section, name) for name in names}


def extra_spark_conf() -> dict[str, str]:
    try:
        values = dict(json.loads(option("spark_conf")))
    except (ValueError, TypeError):
        raise InputError(
            '[peakflow] spark_conf must be a JSON object, such as {"spark.executor.memory": "4g"}.'
        ) from None
    return {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()
    }


def root() -> str:
    location = option("root")
    if not location.startswith(("/", "file://", "hdfs://")):
        raise InputError(
            f"[peakflow] root is {repr(location) if location else 'not set'}. Set it, or "
            "AIRFLOW__PEAKFLOW__ROOT, to an absolute path or an hdfs:// URI."
        )
    return location.rstrip("/")


def files_for(location: str) -> Files:
    if location.startswith(("/", "file://")):
        return LocalFiles()
    if not location.startswith("hdfs://"):
        raise InputError(f"{location} is neither an absolute path nor a file:// or hdfs:// URI.")
    try:
        from peakflow.flow.webhdfs import WebHdfsFiles
    except ModuleNotFoundError:
        raise InputError(f"{location} is on HDFS: install peakflow's `hdfs` extra.") from None
    return WebHdfsFiles(connection("webhdfs_default"))


def connection(conn_id: str) -> Connection:
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        raise InputError(
            f"The Airflow connection {conn_id!r} is missing. Add it under Admin > Connections, "
            f"or set AIRFLOW_CONN_{conn_id.upper()}."
        ) from None


def source_url() -> str:
    return database_url(connection(SOURCE))


def results_url() -> str:
    """Results go to `peakflow_results` if the site has it, and else beside the source."""
    try:
        return database_url(BaseHook.get_connection(RESULTS))
    except AirflowNotFoundException:
        return source_url()
