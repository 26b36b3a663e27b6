"""### Database to HDFS

Copies a table, with all its columns, to `<output_path>/rows` as Parquet, and checks that its ids
are unique. Give that `output_path` to `find_centers` or `density_kmeans` as their `input_path`.

    {"table": "users", "output_path": "steps/rows"}

A rerun replaces what this DAG wrote there, and nothing else.
"""

from airflow.sdk import DAG, chain

from peakflow.flow.form import form
from peakflow.flow.opening import db_to_hdfs, prepare
from peakflow.flow.schedule import on_demand
from peakflow.settings import SOURCE

with DAG(
    "db_to_hdfs",
    description="Copy a table to Parquet",
    doc_md=__doc__,
    params=form("db_to_hdfs", *SOURCE, "output_path"),
    **on_demand(),
) as dag:
    chain(prepare(), db_to_hdfs())
