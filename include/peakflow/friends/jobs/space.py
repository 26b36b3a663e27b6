"""Build the scaled space of a run's users, cut into one block for each of the job's partitions."""

from peakflow.friends.algorithm.features.scaling import Scaling
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.algorithm.space import PartitionedSpace, numbered, values_of
from peakflow.friends.summaries import CentersSummary
from peakflow.spark.step import Step

# A row of up to this many columns counts as one unit of work. A wider one costs in proportion.
_FEW_COLUMNS = 5


def size_for_users(step: Step, rows: int, columns: int) -> int:
    """Choose the number of partitions for a table of users."""
    return step.size_for(rows, max(1, columns / _FEW_COLUMNS))


def load_space(step: Step) -> PartitionedSpace:
    """Rebuild the space from what `find_centers` left in a step's input."""
    found = step.upstream(CentersSummary)
    names, scaling = numbered(len(found.columns)), Scaling(**found.scaling)
    landmarks = step.input.read_small("decision_graph")
    points, weights = scaling(values_of(landmarks, names)), landmarks["weight"].to_numpy()
    count = size_for_users(step, found.rows, len(names))
    return PartitionedSpace(names, scaling, Blocks(points, weights, count), found.chained)
