"""### Density K-means

From the output of `db_to_hdfs`, clusters titles. Each round assigns every title to its most
similar centre and moves each centre to the densest part of its cluster, until the centres stand
still or `max_iterations` is reached. Writes each round's centres and `members` (Parquet: `id`,
`topic_id`, `similarity`, `reason`).

    {"input_path": "steps/rows", "output_path": "steps/topics", "k": 10}

A cleared pass resumes at the last whole round.
"""

from airflow.sdk import DAG, chain

from peakflow.flow.form import form
from peakflow.flow.loop import loop
from peakflow.flow.opening import prepare, wait_for_input
from peakflow.flow.schedule import on_demand
from peakflow.flow.spark_step import SparkStep
from peakflow.settings import PATHS, TOPICS

with DAG(
    "density_kmeans",
    description="Cluster titles by density K-means",
    doc_md=__doc__,
    params=form("density_kmeans", *PATHS, *TOPICS, output_path="steps/topics"),
    **on_demand(),
) as dag:
    chain(
        prepare(),
        wait_for_input("export"),
        SparkStep(task_id="vectorize", job="titles.vectorize"),
        loop("density_kmeans", job="titles.kmeans", passes=5, continues=True),
    )
