"""### Friend groups, on sample data

Press **Trigger** in Airflow and leave the form as it is, or backfill any of the last 30 days. Then
open the run's **Report** tab.

The first run generates the tables `demo_users` and `demo_friendships`, in the database
`peakflow_db`.
"""

from peakflow import FriendGroupsDag
from peakflow.flow.demo import load_samples, on_demand

with FriendGroupsDag(
    "demo_friend_groups",
    schedule=on_demand(),
    table="demo_users",
    date_column="created_at",
    friends_table="demo_friendships",
    friends_date_column="created_at",
    output="demo_friend",
    description="Try it here: generated users, ready to trigger and backfill",
    doc_md=__doc__,
    tags=["peakflow", "demo"],
    is_paused_upon_creation=True,
) as dag:
    load_samples("demo_users", "demo_friendships") >> dag.get_task("prepare")
