"""### Title topics, on sample data

Press **Trigger** in Airflow and leave the form as it is, or backfill any of the last 30 days. Then
open the run's **Report** tab. With two days, it leads with the stories that rise.

The first run generates the headlines into the table `demo_titles`, in the database `peakflow_db`.
"""

from peakflow import TitleTopicsDag
from peakflow.flow.demo import load_samples, on_demand

with TitleTopicsDag(
    "demo_title_topics",
    schedule=on_demand(),
    table="demo_titles",
    date_column="created_at",
    k=8,  # the made-up paper's sections. Left to the data, each of its events would be a topic.
    output="demo_title",
    description="Try it here: generated headlines, ready to trigger and backfill",
    doc_md=__doc__,
    tags=["peakflow", "demo"],
    is_paused_upon_creation=True,
) as dag:
    load_samples("demo_titles") >> dag.get_task("prepare")
