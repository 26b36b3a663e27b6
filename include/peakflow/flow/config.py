"""What the site has set in Airflow's configuration."""

import json
import os
from collections.abc import Mapping
from typing import Any

from airflow.sdk import conf
from pendulum.tz.local_timezone import get_local_timezone

from peakflow.errors import InputError
from peakflow.store.files import LOCATIONS
from peakflow.store.object_location import object_location

_DEFAULTS = {
    "root": "",
    "cache": "",
    "pool": "default_pool",
    "retries": "2",
    "keep_file_days": "14",
    "keep_result_days": "90",
    "keep_recommendation_days": "",  # as long as their result
    "partitions": "0",
    "spark_conf": "{}",
    "yarn_environment": "",
    "yarn_packages": "",
    "shared_folders": "false",
}


def option(name: str) -> str:
    """A value from the `[peakflow]` section."""
    return conf.get("peakflow", name, fallback=None) or _DEFAULTS[name]


def timezone() -> str:
    name = conf.get_mandatory_value("core", "default_timezone")
    if name.lower() == "system":
        return str(get_local_timezone())
    return "UTC" if name.lower() == "utc" else name


def param_defaults(dag_id: str) -> dict[str, Any]:
    """The site's own defaults for a DAG's Params, from the section `[peakflow_<dag_id>]`."""
    section = f"peakflow_{dag_id}"
    prefix = f"AIRFLOW__{section.replace('.', '_').upper()}__"
    names = [key.removeprefix(prefix).lower() for key in os.environ if key.startswith(prefix)]
    names += conf.options(section) if conf.has_section(section) else []
    return {name: conf.get(section, name) for name in names}


def spark_conf() -> dict[str, str]:
    try:
        return as_spark_conf(dict(json.loads(option("spark_conf"))))
    except (ValueError, TypeError):
        raise InputError(
            '[peakflow] spark_conf must be a JSON object, such as {"spark.executor.memory": "4g"}.'
        ) from None


def as_spark_conf(values: Mapping[str, Any]) -> dict[str, str]:
    """Spell numbers and booleans as Spark reads them."""
    return {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()
    }


def root() -> str:
    return check_root(option("root"), "[peakflow] root", "it, or AIRFLOW__PEAKFLOW__ROOT,")


def check_root(location: str, name: str = "root", what_to_set: str = "it") -> str:
    if not location.startswith(("/", "file://", "hdfs://")) and not object_location(location):
        raise InputError(
            f"{name} is {repr(location) if location else 'not set'}. "
            f"Set {what_to_set} to {LOCATIONS}."
        )
    return location.rstrip("/")
