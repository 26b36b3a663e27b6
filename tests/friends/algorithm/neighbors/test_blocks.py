import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.neighbors.blocks import Blocks
from tests.friends.algorithm.oracle import blobs, counts


def homes(blocks, points):
    rows, block = blocks.within_radius(points, np.zeros(len(points)))
    assert sorted(rows) == list(range(len(points)))
    return block[np.argsort(rows)]


@given(seed=st.integers(0, 999), count=st.integers(1, 40))
def test_a_radius_touches_the_block_of_every_point_within_it(seed, count):
    points = counts(200, seed=seed)
    blocks = Blocks(*np.unique(points[:60], axis=0, return_counts=True), count)
    distance = cdist(points, points)
    radii = np.sort(distance, axis=1)[:, 12]
    rows, near = np.nonzero(distance <= radii[:, None])
    needed = set(zip(rows, homes(blocks, points)[near], strict=True))
    assert needed <= set(zip(*blocks.within_radius(points, radii), strict=True))


def test_blocks_hold_about_as_many_rows_each():
    points = blobs(14_000, columns=4)[0]
    sizes = np.bincount(homes(Blocks(points[:3000], np.ones(3000), 7), points))
    np.testing.assert_allclose(sizes, [2000] * 7, rtol=0.15)
