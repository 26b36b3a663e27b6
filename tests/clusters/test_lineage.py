import numpy as np

from peakflow.clusters.lineage import Lineage, trace


def test_lineage_records_a_split_and_a_merge():
    earlier, later = np.array([7, 7, 7, 8, 8, 9, -1]), np.array([0, 0, 1, 2, 2, 2, 3])
    assert trace(earlier, later, 4) == [
        Lineage(7),
        Lineage(None, 7),
        Lineage(8, None, [9]),
        Lineage(),
    ]
