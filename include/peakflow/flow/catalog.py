"""The DAGs that ship with the package, for an Airflow that has installed the wheel."""

import runpy

from airflow.sdk import DAG

from peakflow.core.dag_folder import DAG_FOLDER, dag_ids


def load(dag_id: str) -> DAG:
    return runpy.run_path(str(DAG_FOLDER / f"{dag_id}.py"))["dag"]


def dags() -> dict[str, DAG]:
    """Return every DAG by id. In a DAG file of your own, write `globals().update(dags())`."""
    return {dag_id: load(dag_id) for dag_id in dag_ids()}
