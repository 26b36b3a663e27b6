"""### Classify

From the output of `find_centers`, grows the groups in rounds. Round i writes `iter_i/clustered`
and `iter_i/unclustered`. The loop ends when a round clusters nothing or nothing is left, and
writes `members` (Parquet: `id`, `group_id`, `reason`).

    {"input_path": "steps/centers", "output_path": "steps/groups"}

The feature columns and the scale travel with the files. A cleared pass resumes at the last whole
round.
"""

# In safe mode, a DAG file is parsed only if it contains the word "Airflow".
from peakflow import PipelineDag
from peakflow.friends.pipeline import CLASSIFY

dag = PipelineDag(
    "classify",
    pipeline=CLASSIFY,
    description="Give each row the group of its nearest clustered row, in rounds",
    doc_md=__doc__,
    tags=["peakflow", "step"],
    is_paused_upon_creation=False,
)
