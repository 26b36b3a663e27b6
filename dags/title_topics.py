"""### Title topics

Each night: copy the titles, and find their topics and stories. Read the result in the
views `title_members_latest`, `title_topics_latest` and `title_stories_latest`, and in the
**Report** tab, or under **Results**.

    {"table": "news", "date_column": "created_at", "window_days": 7, "k": 10}

**To set it up,** name your table and columns in Airflow's configuration, under
`[peakflow_title_topics]`. Until then, a nightly run that finds no such table skips.

**If it fails,** the published result stays, and the last lines of the failed task's log name the
cause. After a fault, clear that task: the loop resumes at its last whole round. After bad input
or a failed gate, mend the cause and trigger a new run.
"""

from peakflow import TitleTopicsDag

dag = TitleTopicsDag(
    "title_topics",
    schedule="0 0 * * *",
    description="Topics of Chinese and English headlines",
    doc_md=__doc__,
    tags=["peakflow", "nightly"],
    is_paused_upon_creation=True,
)
