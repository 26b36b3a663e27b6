"""### Friend groups

Each night: copy the users, find groups by density peaks, and recommend friends: by a ranker that
is learnt from `friends_table`, or else the nearest members of each user's group. Read the result in
the views `friend_members_latest`, `friend_groups_latest` and `friend_recommendations_latest`, and
in the **Report** tab, or under **Results**.

    {"table": "users", "feature_columns": ["reputation", "views"], "k": 5}

**To set it up,** name your table and columns in Airflow's configuration, under
`[peakflow_friend_groups]`. Until then, a nightly run that finds no such table skips.

**If it fails,** the published result stays, and the last lines of the failed task's log name the
cause. After a fault, clear that task: the loop resumes at its last whole round. After bad input
or a failed gate, mend the cause and trigger a new run.
"""

from peakflow import FriendGroupsDag

dag = FriendGroupsDag(
    "friend_groups",
    schedule="0 0 * * *",
    description="Groups of similar users, and friends to recommend",
    doc_md=__doc__,
    tags=["peakflow", "nightly"],
    is_paused_upon_creation=True,
)
