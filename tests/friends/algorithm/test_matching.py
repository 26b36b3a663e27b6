import numpy as np
import pytest

from peakflow.friends.algorithm.matching import signature, similarity
from tests.friends.algorithm.oracle import blobs, counts

KEYS = np.random.default_rng(0).integers(2**63, size=20_000)
SAME_THREE = np.eye(3, dtype=bool).tolist()


def signatures(values, groups, first_id=0, log=False, prefix="f"):
    keys = KEYS[first_id : first_id + len(values)]
    columns = [f"{prefix}{at}" for at in range(values.shape[1])]
    masks = [groups == group for group in np.unique(groups)]
    return [signature(mask.sum(), keys[mask], values[mask], columns, log) for mask in masks]


def continued(earlier, later):
    return (similarity(earlier, later) >= 0.5).tolist()


def test_the_same_members_continue_a_group_that_has_moved_and_grown():
    values, groups = blobs(6000)
    earlier = signatures(values[:4000], groups[:4000])
    assert continued(earlier, signatures(values + 8, groups)) == SAME_THREE
    assert continued(earlier, signatures(values, groups, prefix="other")) == SAME_THREE


@pytest.mark.parametrize(("rows", "columns"), [(3000, 2), (120, 60)])
def test_new_rows_of_the_same_population_continue_a_group(rows, columns):
    earlier, later = blobs(rows, columns, seed=1), blobs(rows, columns, seed=2)
    assert continued(signatures(*earlier), signatures(*later, first_id=rows)) == SAME_THREE


def test_a_column_that_is_all_but_constant_does_not_end_a_group():
    earlier, later = counts(500, seed=1), counts(500, seed=2)
    earlier[:, 2], later[:, 2] = 0, np.arange(500) < 3
    days = [
        signatures(values, values[:, 0] >= 100, first_id, log=True)
        for values, first_id in [(earlier, 0), (later, 500)]
    ]
    assert continued(*days) == [[True, False], [False, True]]


def test_strangers_in_another_place_continue_nothing():
    values, groups = blobs(3000)
    assert similarity(signatures(values, groups), signatures(values + 4, groups, 3000)).max() < 0.1


def test_members_decide_between_groups_in_one_place():
    values, groups = blobs(3000)
    mixed = signatures(values - 20 * groups[:, None], groups)
    assert similarity(mixed, mixed[::-1]).argmax(axis=1).tolist() == [2, 1, 0]
    assert similarity([], mixed).shape == (0, 3)
