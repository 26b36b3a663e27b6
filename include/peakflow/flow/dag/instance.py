"""The arguments of one DAG or task group, checked while its file is imported."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from peakflow.core.request import DEFAULT_SOURCE_CONN_ID
from peakflow.errors import InputError, choices
from peakflow.flow import config
from peakflow.flow.connections import DEFAULT_SPARK_CONN_ID
from peakflow.flow.session.submission import SUBMIT_ARGUMENTS
from peakflow.flow.tasks.spark_step import TASK_ARGUMENTS
from peakflow.pipeline import Pipeline, find_pipeline

_PLACES = {
    "source_conn_id": DEFAULT_SOURCE_CONN_ID,
    "results_conn_id": None,
    "spark_conn_id": DEFAULT_SPARK_CONN_ID,
    "root": None,
}
_OWN_ARGUMENTS = (*_PLACES, "spark_conf", "operator_args")
# `operator_args` may not hold these: the wiring sets them, or they must differ between tasks.
_RESERVED = {
    *("task_id", "task_display_name", "dag", "task_group", "default_args", "params"),
    *("inlets", "outlets", "do_xcom_push", "multiple_outputs", "render_template_as_native_obj"),
}
_RETRY_DELAY = timedelta(seconds=30)  # time for a restarted server to come back


@dataclass(frozen=True)
class Instance:
    """One use of a pipeline. A value of `templates` or `places` may be a template or an XCom."""

    pipeline: Pipeline
    values: dict[str, Any]  # the settings that are known now
    templates: dict[str, Any]  # the settings that each run works out
    places: dict[str, Any]
    spark_conf: dict[str, Any]
    operator_args: dict[str, Any]
    is_set_up: bool  # whether anybody has given it an argument or a site default

    @classmethod
    def parse(
        cls,
        pipeline: Pipeline,
        arguments: Mapping[str, Any],
        container: type,
        site_defaults: Mapping[str, Any],
    ) -> tuple["Instance", dict[str, Any]]:
        """Check the arguments, and set apart those of the `container`, a DAG or a TaskGroup."""
        if find_pipeline(pipeline.name) is not pipeline:
            raise InputError(f"The name {pipeline.name!r} is not this pipeline's import path.")
        own_names = [*pipeline.settings.model_fields, *_OWN_ARGUMENTS]
        own = {name: value for name, value in arguments.items() if name in own_names}
        rest = {name: value for name, value in arguments.items() if name not in own}
        if unknown := sorted(rest.keys() - inspect.signature(container).parameters.keys()):
            raise InputError(
                f"Unknown argument {unknown[0]!r}. Choose from {container.__name__}'s own, "
                f"or: {choices(own_names)}."
            )
        _check_task_arguments("default_args", rest.get("default_args"), TASK_ARGUMENTS)
        _check_task_arguments("operator_args", own.get("operator_args"), TASK_ARGUMENTS - _RESERVED)

        given = {n: v for n, v in own.items() if n not in (*_OWN_ARGUMENTS, *site_defaults)}
        templates = {name: value for name, value in given.items() if is_template(value)}
        known = {name: value for name, value in given.items() if name not in templates}
        if not templates and not site_defaults:
            pipeline.settings.parse(known)
        instance = cls(
            pipeline,
            pipeline.settings.parse_each(known) | dict(site_defaults),
            templates,
            _places(own, pipeline),
            _mapping("spark_conf", own.get("spark_conf")),
            dict(own.get("operator_args") or {}),
            is_set_up=bool(own or site_defaults),
        )
        return instance, rest

    def known(self, name: str) -> Any:
        """Return a setting, a connection id or the root, or None if only a run can tell it."""
        if name in self.places:
            return None if is_template(self.places[name]) else self.places[name]
        default = self.pipeline.settings.model_fields[name].default
        return None if name in self.templates else self.values.get(name, default)

    def task_arguments(self, inherited: Mapping[str, Any], **defaults: Any) -> dict[str, Any]:
        """Merge a task's arguments: `operator_args` win, then `inherited`, then `defaults`."""
        defaults = {
            "retries": config.site().retries,
            "retry_delay": _RETRY_DELAY,
        } | defaults
        ours = {name: value for name, value in defaults.items() if name not in inherited}
        return ours | {n: v for n, v in self.operator_args.items() if n in TASK_ARGUMENTS}

    @property
    def submit_arguments(self) -> dict[str, Any]:
        return {n: v for n, v in self.operator_args.items() if n in SUBMIT_ARGUMENTS}


def is_template(value: Any) -> bool:
    """Tell whether Airflow must resolve a value, because it is Jinja or another task's output."""
    if isinstance(value, list | tuple):
        return any(map(is_template, value))
    if isinstance(value, str):
        return "{{" in value or "{%" in value
    return hasattr(value, "resolve") and not hasattr(value, "__fspath__")


def _places(arguments: Mapping[str, Any], pipeline: Pipeline) -> dict[str, Any]:
    places = {name: arguments.get(name) or default for name, default in _PLACES.items()}
    if not is_template(places["root"]) and places["root"]:
        places["root"] = config.check_root(str(places["root"]))
    for name, value in places.items():
        if not (value is None or isinstance(value, str) or is_template(value)):
            raise InputError(f"{name} must be text, not {value!r}.")
    unused = {"results_conn_id": not pipeline.results, "source_conn_id": pipeline.follows}
    for name, is_unused in unused.items():
        if is_unused and name in arguments:
            raise InputError(f"{pipeline.name} has no use for {name}.")
    return places


def _check_task_arguments(name: str, arguments: Any, allowed: set[str]) -> None:
    if unknown := sorted(_mapping(name, arguments).keys() - allowed - set(SUBMIT_ARGUMENTS)):
        raise InputError(
            f"{name} cannot hold {unknown[0]!r}. It takes what all Airflow operators take, such as "
            f"owner, retries, pool, queue and callbacks, and: {choices(SUBMIT_ARGUMENTS)}."
        )


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must be a dictionary, not {value!r}.")
    return dict(value or {})
