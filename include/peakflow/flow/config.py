"""What the site has set in Airflow's configuration."""

import json
import os
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from airflow.sdk import conf
from pendulum.tz.local_timezone import get_local_timezone
from pydantic import BeforeValidator, Field, NonNegativeInt, create_model

from peakflow.errors import InputError
from peakflow.settings import Settings
from peakflow.storage.files import LOCATIONS
from peakflow.storage.object_location import object_location

S = TypeVar("S", bound=Settings)


def _spark_conf(text: Any) -> dict[str, str]:
    try:
        return as_spark_conf(dict(json.loads(text)))
    except (ValueError, TypeError):
        raise ValueError('must be a JSON object, such as {"spark.executor.memory": "4g"}') from None


class SiteConfig(Settings):
    """The section `[peakflow]`."""

    root: str = ""
    cache: str = ""
    pool: str = "default_pool"
    retries: NonNegativeInt = 2
    keep_file_days: NonNegativeInt = 14
    keep_result_days: NonNegativeInt = 90
    keep_recommendation_days: NonNegativeInt | None = None  # None: as long as their result
    partitions: NonNegativeInt = 0
    spark_conf: Annotated[dict[str, str], BeforeValidator(_spark_conf)] = Field(default={})
    spark_idle_seconds: NonNegativeInt | None = None  # None: by where the next task may run
    yarn_environment: str = ""
    yarn_packages: str = ""
    shared_folders: bool = False
    readers_see_members: bool = False


def remote_executors() -> list[str]:
    """Return those of Airflow's executors that run tasks away from the scheduler."""
    names = conf.get_mandatory_value("core", "executor").replace(";", ",").split(",")
    return [name.strip() for name in names if not name.strip().endswith("LocalExecutor")]


def site() -> SiteConfig:
    """The site's options. One that is not valid is refused, whichever of them is needed."""
    return _read(SiteConfig)


def retention_days(option: str | None) -> int | None:
    """The value of one of a pipeline's `retention_options`, if the site has set it."""
    if option is None:
        return None
    field: Any = {option: (NonNegativeInt | None, None)}
    return getattr(_read(create_model("Retention", __base__=Settings, **field)), option)


def _read(options: type[S]) -> S:
    given = {name: conf.get("peakflow", name, fallback=None) for name in options.model_fields}
    try:
        return options.parse(given)
    except InputError as error:
        raise InputError(f"[peakflow] {error}") from None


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


def as_spark_conf(values: Mapping[str, Any]) -> dict[str, str]:
    """Spell numbers and booleans as Spark reads them."""
    return {
        key: each if isinstance(each, str) else json.dumps(each) for key, each in values.items()
    }


def root() -> str:
    return check_root(site().root, "[peakflow] root", "it, or AIRFLOW__PEAKFLOW__ROOT,")


def check_root(location: str, name: str = "root", what_to_set: str = "it") -> str:
    if not location.startswith(("/", "file://", "hdfs://")) and not object_location(location):
        raise InputError(
            f"{name} is {repr(location) if location else 'not set'}. "
            f"Set {what_to_set} to {LOCATIONS}."
        )
    return location.rstrip("/")
