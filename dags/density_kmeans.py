"""### Density K-means

From the output of `db_to_hdfs`, clusters titles. Each round assigns every title to its most
similar centre and moves each centre to the densest part of its cluster, until the centres stand
still or `max_iterations` is reached. Writes each round's centres and `members` (Parquet: `id`,
`topic_id`, `similarity`, `reason`).

    {"input_path": "steps/rows", "output_path": "steps/topics", "k": 10}

A cleared pass resumes at the last whole round.
"""

# In safe mode, a DAG file is parsed only if it contains the word "Airflow".
from peakflow import PipelineDag
from peakflow.titles.pipeline import DENSITY_KMEANS

dag = PipelineDag(
    "density_kmeans",
    pipeline=DENSITY_KMEANS,
    description="Cluster titles by density K-means",
    doc_md=__doc__,
    tags=["peakflow", "step"],
    is_paused_upon_creation=False,
)
