"""### Find centres

From the output of `db_to_hdfs`, finds the density peaks. Writes the centres, the decision graph
and `iter_0`. Give its `output_path` to `classify` as the `input_path`.

    {"input_path": "steps/rows", "output_path": "steps/centers", "k": 4}

To choose the centres yourself, read their ids off the decision graph in the **Report** tab and
run again with `centers`.
"""

from airflow.sdk import DAG, chain

from peakflow.flow.closing import report
from peakflow.flow.form import form
from peakflow.flow.opening import prepare, wait_for_input
from peakflow.flow.schedule import on_demand
from peakflow.flow.spark_step import SparkStep
from peakflow.settings import CENTERS, PATHS

with DAG(
    "find_centers",
    description="Find the centres of groups by density peaks",
    doc_md=__doc__,
    params=form("find_centers", *PATHS, *CENTERS, output_path="steps/centers"),
    **on_demand(),
) as dag:
    chain(
        prepare(),
        wait_for_input("export"),
        SparkStep(task_id="find_centers", job="friends.find_centers"),
        report(),
    )
