"""Finding the DAG that the command names, and typing the Params that it is given."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from airflow.sdk import DAG, Param

from peakflow.errors import InputError, choices
from peakflow.flow import airflow_internals
from peakflow.flow.tasks.prepare import PreparePipeline


def find_dag(dag_id: str) -> DAG:
    dag_ids: list[str] = []
    errors: dict[str, str] = {}
    for dags, import_errors in airflow_internals.parse_dags():
        if dag_id in dags:
            return dags[dag_id]
        dag_ids += dags
        errors |= import_errors
    message = f"No DAG {dag_id!r}. Choose from: {choices(sorted(dag_ids))}."
    for file, trace in errors.items():
        message += f" {file} does not import: {trace.strip().splitlines()[-1]}"
    raise InputError(message)


def run_conf(dag: DAG, values: Mapping[str, str]) -> dict[str, Any]:
    """Convert the command line's values to the JSON types that the DAG's Params take."""
    if unknown := [name for name in values if name not in dag.params]:
        raise InputError(f"Unknown Param {unknown[0]!r}. Choose from: {choices(dag.params)}.")
    conf, rest = {}, dict(values)
    for task in dag.tasks:
        if isinstance(task, PreparePipeline) and task.has_form:
            settings = task.pipeline.settings
            conf = settings.parse_each({n: rest.pop(n) for n in settings.model_fields if n in rest})
    return conf | {name: _typed(name, dag.params.get_param(name), rest[name]) for name in rest}


def _typed(name: str, param: Param, text: str) -> Any:
    """Convert the value of a user's own Param: JSON if its type or default asks, or else text."""
    kinds, default, value = param.schema.get("type"), param.dump()["value"], text
    if not ("string" in kinds if kinds else isinstance(default, str | None)):
        with suppress(ValueError):
            value = json.loads(text)
    try:
        return Param(**param.schema).resolve(value)
    except ValueError as error:
        raise InputError(f"{name}: {str(error).splitlines()[0]}") from None
