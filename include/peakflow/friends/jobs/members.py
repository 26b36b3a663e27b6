"""Every row and its group, gathered from the rounds' folders."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from peakflow.friends.summaries import CentersSummary
from peakflow.spark.step import Step
from peakflow.summaries import Round

OUTLIER = "outlier"


def grouped_rows(step: Step, rounds: Sequence[Round]) -> DataFrame:
    """Return `id`, the features and `group_id` of every row that has a group."""
    names = [f"iter_{each.round}/clustered" for each in rounds]
    frames = [step.input.read("iter_0/clustered"), *map(step.output.read, names)]
    return reduce(DataFrame.unionByName, frames)


def all_rows(step: Step, rounds: Sequence[Round]) -> DataFrame:
    """Return the grouped rows, and the outliers and unusable rows with their `reason`."""
    left = step.output.read(f"iter_{len(rounds)}/unclustered")
    frames = [
        grouped_rows(step, rounds),
        left.drop("group_id", "gap").withColumn("reason", F.lit(OUTLIER)),
    ]
    if step.upstream(CentersSummary).unusable:
        frames.append(step.input.read("unusable"))
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
