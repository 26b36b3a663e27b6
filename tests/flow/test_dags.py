"""What holds for every DAG, without running one."""

from pathlib import Path

import pytest

DESCRIBE = """
import json, sys
from peakflow.flow.catalog import dags
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
built = dags()  # first, since building them imports the rest
print(json.dumps({
    "modules": list(sys.modules),
    "dags": {
        name: {
            "doc": dag.doc_md,
            "tags": list(dag.tags),
            "catchup": dag.catchup,
            "defaults": dag.params.dump(),
            "forms": [dag.params.get_param(each).schema for each in dag.params],
            "retries": [task.retries for task in dag.tasks],
            "pools": [task.pool for task in dag.tasks if isinstance(task, SparkSubmitOperator)],
        }
        for name, dag in built.items()
    },
}))
"""
MASTER = """
import json
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
print(json.dumps([SparkSubmitHook(conn_id=each)._connection["master"] for each in "ab"]))
"""


@pytest.fixture(scope="module")
def parsed(peakflow):
    return peakflow.python(DESCRIBE, AIRFLOW__PEAKFLOW_TITLE_TOPICS__K="7")


def test_every_dag_is_documented_retried_and_pooled(parsed):
    steps = {"db_to_hdfs", "find_centers", "classify", "density_kmeans"}
    assert set(parsed["dags"]) == steps | {"friend_groups", "title_topics"}
    for dag in parsed["dags"].values():
        assert dag["doc"].startswith("### ")
        assert "peakflow" in dag["tags"]
        assert not dag["catchup"]
        assert set(dag["retries"]) == {2}
        assert set(dag["pools"]) == {"peakflow_spark"}
        assert all(
            each["title"] and each["description_md"] and each["type"] for each in dag["forms"]
        )


def test_parsing_imports_nothing_heavy(parsed):
    heavy = {"numpy", "scipy", "pandas", "pyarrow", "pyspark", "rjieba", "bokeh", "sklearn"}
    assert heavy.isdisjoint(parsed["modules"])


def test_a_site_default_reaches_its_dag_alone(parsed):
    assert parsed["dags"]["title_topics"]["defaults"]["k"] == 7
    assert parsed["dags"]["density_kmeans"]["defaults"]["k"] is None


def test_each_steps_default_output_is_the_next_ones_input(parsed):
    defaults = {name: dag["defaults"] for name, dag in parsed["dags"].items()}
    assert defaults["db_to_hdfs"]["output_path"] == defaults["find_centers"]["input_path"]
    assert defaults["db_to_hdfs"]["output_path"] == defaults["density_kmeans"]["input_path"]
    assert defaults["find_centers"]["output_path"] == defaults["classify"]["input_path"]


def test_a_spark_connection_as_uri_or_json_names_one_master(peakflow):
    masters = peakflow.python(
        MASTER,
        AIRFLOW_CONN_A="spark://127.0.0.1:7077",
        AIRFLOW_CONN_B='{"conn_type": "spark", "host": "spark://127.0.0.1", "port": 7077}',
    )
    assert masters == ["spark://127.0.0.1:7077"] * 2


def test_the_reference_page_is_current(peakflow):
    page = Path(__file__).parents[2] / "docs/reference/params"
    code = f"import json, runpy; print(json.dumps(runpy.run_path('{page}.py')['page']()))"
    assert peakflow.python(code) == page.with_suffix(".md").read_text(), "run `make reference`"
