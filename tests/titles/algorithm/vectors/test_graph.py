import numpy as np
import pytest
from scipy.sparse.linalg import eigsh

from peakflow.titles.algorithm.vectors import graph
from peakflow.titles.algorithm.vectors.graph import TitleGraph

LOW_RANK = [f"topic{row % 3} {row}" for row in range(700)]
VARIED = [f"a{row % 7} b{row % 31} c{row % 53}" for row in range(700)]


def axes(titles):
    return TitleGraph(titles, keep_all_features=np.zeros(len(titles), bool)).axes(30)


@pytest.mark.parametrize("titles", [LOW_RANK, VARIED], ids=["low rank", "varied"])
def test_the_axes_are_the_same_every_time(titles):
    np.testing.assert_array_equal(axes(titles), axes(titles))


def test_the_axes_need_no_rng_argument_which_older_scipy_lacks(monkeypatch):
    def older_eigsh(matrix, k, which, tol, v0=None):
        return eigsh(matrix, k, which=which, tol=tol, v0=v0)

    expected = axes(VARIED)
    monkeypatch.setattr(graph, "eigsh", older_eigsh)
    np.testing.assert_array_equal(axes(VARIED), expected)
