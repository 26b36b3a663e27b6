"""### Find centres

From the output of `db_to_hdfs`, finds the density peaks. Writes the centres, the decision graph
and `iter_0`. Give its `output_path` to `classify` as the `input_path`.

    {"input_path": "steps/rows", "output_path": "steps/centers", "k": 4}

To choose the centres yourself, read their ids off the decision graph in the **Report** tab and
run again with `centers`.
"""

# In safe mode, a DAG file is parsed only if it contains the word "Airflow".
from peakflow import PipelineDag
from peakflow.friends.pipeline import FIND_CENTERS

dag = PipelineDag(
    "find_centers",
    pipeline=FIND_CENTERS,
    description="Find the centres of groups by density peaks",
    doc_md=__doc__,
    tags=["peakflow", "step"],
    is_paused_upon_creation=False,
)
