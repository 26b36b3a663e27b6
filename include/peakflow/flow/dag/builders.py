"""A pipeline as a DAG of its own, or as a task group in somebody else's."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pendulum
from airflow.sdk import DAG, CronDataIntervalTimetable, TaskGroup
from airflow.sdk.definitions.param import ParamsDict

from peakflow.errors import InputError
from peakflow.flow import config
from peakflow.flow.dag.form import form
from peakflow.flow.dag.instance import Instance
from peakflow.flow.dag.wiring import add_tasks
from peakflow.pipeline import Pipeline

_NOT_CRON = ("@once", "@continuous")
_FIRST_YEAR = 2000  # how far back a backfill may go, unless the DAG has a start_date


class PipelineDag(DAG):
    """A DAG that runs a pipeline.

    It takes `DAG`'s own arguments, each of the pipeline's Params by name, and:

    :param source_conn_id: the database that holds the table. Default: `peakflow_db`.
    :param results_conn_id: Default: `peakflow_results` if there is one, else the source.
    :param spark_conn_id: Default: `spark_default`.
    :param root: the storage root. Default: `[peakflow] root`.
    :param spark_conf: laid over `[peakflow] spark_conf`.
    :param operator_args: for every task, such as `pool`; or for Spark's, such as `yarn_queue`.
    """

    pipeline: Pipeline

    def __init__(self, dag_id: str, *, pipeline: Pipeline | None = None, **arguments: Any) -> None:
        pipeline = pipeline or self.pipeline
        with _prefix_errors(f"In Airflow's configuration, [peakflow_{dag_id}]"):
            site_defaults = pipeline.settings.parse_each(config.param_defaults(dag_id))
        with _prefix_errors(f"{type(self).__name__} {dag_id!r}"):
            instance, dag_arguments = Instance.parse(pipeline, arguments, DAG, site_defaults)
            params = form(pipeline.settings, instance.values, instance.templates)
            own_params = dag_arguments.pop("params", None) or {}
            if taken := sorted(params.keys() & own_params.keys()):
                raise InputError(f"Give {taken[0]} as an argument, and not in params.")
        super().__init__(dag_id, params={**params, **own_params}, **_with_defaults(dag_arguments))
        self.fileloc = _calling_file()
        # Tasks read the DAG's Params anyway. Made while it has them, each would also hold a copy,
        # and Airflow would take several times as long to parse, store and load the DAG.
        with_form, self.params = self.params, ParamsDict()
        with self:
            add_tasks(instance, self.task_group, self.default_args, has_form=True)
        self.params = with_form


class PipelineTaskGroup(TaskGroup):
    """A pipeline's tasks inside any DAG.

    It takes `TaskGroup`'s own arguments, and the rest as `PipelineDag` does. It adds no Param to
    the DAG: pass one of your own as a template, such as `table="{{ params.table }}"`.
    """

    pipeline: Pipeline

    def __init__(
        self, group_id: str, *, pipeline: Pipeline | None = None, **arguments: Any
    ) -> None:
        with _prefix_errors(f"{type(self).__name__} {group_id!r}"):
            instance, group_arguments = Instance.parse(
                pipeline or self.pipeline, arguments, TaskGroup, site_defaults={}
            )
            super().__init__(group_id, **group_arguments)
            if any(self.iter_mapped_task_groups()):
                raise InputError("It cannot be mapped. Make one task group for each table.")
        with self.dag, self:
            add_tasks(instance, self, self.dag.default_args | self.default_args, has_form=False)


def _with_defaults(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the DAG's arguments, with the defaults that let it be backfilled."""
    default_args = {"owner": "peakflow", **(arguments.get("default_args") or {})}
    completed = {"catchup": False, "tags": ["peakflow"], **arguments, "default_args": default_args}
    start = completed.get("start_date") or default_args.get("start_date")
    zone: Any = config.timezone()
    if getattr(start, "tzinfo", None):
        zone = pendulum.instance(start).timezone  # type: ignore[arg-type]
    elif start is None and not completed["catchup"]:
        completed["start_date"] = pendulum.datetime(_FIRST_YEAR, 1, 1, tz=zone)
    if isinstance(schedule := completed.get("schedule"), str) and schedule not in _NOT_CRON:
        # Given the bare string, Airflow would date each run by the day that has just begun.
        completed["schedule"] = CronDataIntervalTimetable(schedule, timezone=zone)
    return completed


def _calling_file() -> str:
    """Return the DAG file's path. Airflow would record this module, which calls `DAG.__init__`."""
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_name in ("_calling_file", "__init__"):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


@contextmanager
def _prefix_errors(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
