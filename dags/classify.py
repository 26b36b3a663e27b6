"""### Classify

From the output of `find_centers`, grows the groups in rounds. Round i writes `iter_i/clustered`
and `iter_i/unclustered`. The loop ends when a round clusters nothing or nothing is left, and
writes `members` (Parquet: `id`, `group_id`, `reason`).

    {"input_path": "steps/centers", "output_path": "steps/groups"}

The feature columns and the scale travel with the files. A cleared pass resumes at the last whole
round.
"""

from airflow.sdk import DAG, chain

from peakflow.flow.form import form
from peakflow.flow.loop import loop
from peakflow.flow.opening import prepare, wait_for_input
from peakflow.flow.schedule import on_demand
from peakflow.settings import PATHS, THRESHOLDS

with DAG(
    "classify",
    description="Give each row the group of its nearest clustered row, in rounds",
    doc_md=__doc__,
    params=form(
        "classify", *PATHS, *THRESHOLDS, input_path="steps/centers", output_path="steps/groups"
    ),
    **on_demand(),
) as dag:
    chain(
        prepare(),
        wait_for_input("find_centers"),
        loop("classify", job="friends.classify", passes=3),
    )
