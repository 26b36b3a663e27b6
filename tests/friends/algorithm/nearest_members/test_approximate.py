import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from peakflow.friends.algorithm.nearest_members import approximate, exact
from peakflow.friends.algorithm.nearest_members.approximate import ApproximateNeighbors, mean_recall
from peakflow.friends.algorithm.neighbors.cells import CellSearch

ROWS, NOBODY = 2000, np.empty((2, 0), int)
EVERYONE = np.ones(ROWS, bool)
RANDOM = np.random.default_rng(0)
KEYS, NOISE = RANDOM.integers(2**63, size=ROWS), RANDOM.normal(size=(ROWS, 30))
SHEET = NOISE[:, :2] @ RANDOM.normal(size=(2, 30))
TABLES = {
    "noise": NOISE,
    "sheet": SHEET,
    "flags": (NOISE > 1).astype(float),
    "tight clumps": (NOISE[:, :3] > 0).repeat(10, axis=1) + 1e-4 * NOISE,
    "a crowd and a far row": np.vstack([np.zeros((499, 30)), np.full(30, 1e150), SHEET[500:]]),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(approximate, "EXACT_ROWS", 500)
    monkeypatch.setattr(exact, "_CANDIDATES_A_CHUNK", 5000)


def lists(found, shares=1):
    chunks = [chunk for share in range(shares) for chunk in found.share(share, shares)]
    table = pd.concat(pd.DataFrame(vars(chunk)) for chunk in chunks)
    return table.sort_values(["user", "position"], ignore_index=True)


def true_recall(offers, points, known=NOBODY, barred=()):
    distance = cdist(points, points)
    np.fill_diagonal(distance, np.inf)
    distance[tuple(known)] = distance[:, barred] = np.inf
    assert len(offers.drop_duplicates(["user", "friend"])) == len(offers) == 10 * len(points)
    np.testing.assert_allclose(offers["distance"], distance[offers["user"], offers["friend"]])
    return (offers["distance"] <= np.sort(distance)[offers["user"], 9] * (1 + 1e-9)).mean()


@pytest.mark.parametrize("points", TABLES.values(), ids=TABLES)
def test_the_recall_is_enough_and_is_what_the_sample_says(points):
    found = ApproximateNeighbors(points, KEYS, EVERYONE, 10, NOBODY)
    recall = true_recall(lists(found), points)
    assert recall >= 0.95
    assert found.recall == pytest.approx(recall, abs=0.02)


def test_friends_are_not_offered_even_to_a_user_who_knows_nearly_everyone():
    known = np.hstack([[[0] * 1980, range(1980)], RANDOM.integers(1, ROWS, (2, 9000))])
    offers = lists(ApproximateNeighbors(SHEET, KEYS, EVERYONE, 10, known))
    assert true_recall(offers, SHEET, known) >= 0.95


def test_only_the_eligible_are_offered_and_all_get_a_list():
    found = ApproximateNeighbors(SHEET, KEYS, KEYS % 3 == 0, 10, NOBODY)
    assert found.recall and true_recall(lists(found), SHEET, barred=KEYS % 3 != 0) >= 0.95


def test_neither_the_order_of_the_rows_nor_the_shares_matter():
    points, order = TABLES["flags"], RANDOM.permutation(ROWS)
    shuffled = lists(
        ApproximateNeighbors(points[order], KEYS[order], EVERYONE[order], 10, NOBODY), shares=3
    )
    shuffled[["user", "friend"]] = order[shuffled[["user", "friend"]]]
    expected = lists(ApproximateNeighbors(points, KEYS, EVERYONE, 10, NOBODY))
    assert shuffled.sort_values(["user", "position"], ignore_index=True).equals(expected)


def test_a_small_group_is_searched_exactly():
    found = ApproximateNeighbors(NOISE[:500], KEYS[:500], EVERYONE[:500], 10, NOBODY)
    assert (found.recall, true_recall(lists(found), NOISE[:500])) == (None, 1)


def test_the_search_is_exact_where_no_number_of_cells_is_enough(monkeypatch):
    nearest = CellSearch.nearest
    monkeypatch.setattr(CellSearch, "nearest", lambda *given: nearest(*given[:3], probes=1))
    found = ApproximateNeighbors(NOISE, KEYS, EVERYONE, 10, NOBODY)
    assert (found.recall, true_recall(lists(found), NOISE)) == (None, 1)


def test_the_mean_recall_is_over_the_users_who_were_searched_approximately():
    assert mean_recall([(300, 0.96), (100, 1.0), (50, None)]) == 0.97
    assert mean_recall([(50, None)]) is None
