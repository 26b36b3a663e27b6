"""### Friend groups

Each night: copy the users, find groups by density peaks, and recommend to each user the nearest
members of their group. Read the result in the views `friend_members_latest`,
`friend_groups_latest` and `friend_recommendations_latest`, and in the **Report** tab.

    {"table": "users", "feature_columns": ["reputation", "views"], "k": 5}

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
from peakflow.settings import CENTERS, RECOMMENDATIONS, RESULT, SOURCE, THRESHOLDS

with DAG(
    "friend_groups",
    description="Groups of similar users, and friends to recommend",
    doc_md=__doc__,
    params=form("friend_groups", *SOURCE, *CENTERS, *THRESHOLDS, *RECOMMENDATIONS, *RESULT),
    **nightly(),
) as dag:
    chain(
        prepare(),
        db_to_hdfs(),
        SparkStep(task_id="find_centers", job="friends.find_centers"),
        loop("classify", job="friends.classify", passes=3),
        SparkStep(task_id="recommend", job="friends.recommend"),
        check(),
        publish(dag.dag_id),
        # Teardowns also run after a failure, and do not turn the run green.
        [report().as_teardown(), clean_up().as_teardown()],
    )
