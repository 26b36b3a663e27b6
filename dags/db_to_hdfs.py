"""### Database to HDFS

Copies a table, with all its columns, to `<output_path>/rows` as Parquet, and checks that its ids
are unique. Give that `output_path` to `find_centers` or `density_kmeans` as their `input_path`.

    {"table": "users", "output_path": "steps/rows"}

A rerun replaces what this DAG wrote there, and nothing else.
"""

# In safe mode, a DAG file is parsed only if it contains the word "Airflow".
from peakflow import PipelineDag
from peakflow.table_copy import DB_TO_HDFS

dag = PipelineDag(
    "db_to_hdfs",
    pipeline=DB_TO_HDFS,
    description="Copy a table to Parquet",
    doc_md=__doc__,
    tags=["peakflow", "step"],
    is_paused_upon_creation=False,
)
