"""### Title topics

Each night: copy the titles, and find their topics by density K-means. Read the result in the
views `title_members_latest` and `title_topics_latest`, and in the **Report** tab.

    {"table": "news", "date_column": "created_at", "window_days": 7, "k": 10}

**If it fails,** the published result stays, and the last lines of the failed task's log name the
cause. After a fault, clear that task: the loop resumes at its last whole round. After bad input
or a failed gate, mend the cause and trigger a new run.
"""

from airflow.sdk import DAG, chain

from peakflow.flow.closing import check, clean_up, publish, report
from peakflow.flow.form import form
from peakflow.flow.loop import loop
from peakflow.flow.opening import db_to_hdfs, prepare
from peakflow.flow.schedule import nightly
from peakflow.flow.spark_step import SparkStep
from peakflow.settings import RESULT, SOURCE, TOPICS

with DAG(
    "title_topics",
    description="Topics of Chinese and English headlines",
    doc_md=__doc__,
    params=form("title_topics", *SOURCE, *TOPICS, *RESULT, table="titles", output="title"),
    **nightly(),
) as dag:
    chain(
        prepare(),
        db_to_hdfs(),
        SparkStep(task_id="vectorize", job="titles.vectorize"),
        loop("density_kmeans", job="titles.kmeans", passes=5),
        SparkStep(task_id="describe", job="titles.describe"),
        check(),
        publish(dag.dag_id),
        # Teardowns also run after a failure, and do not turn the run green.
        [report().as_teardown(), clean_up().as_teardown()],
    )
