import json
from dataclasses import asdict
from itertools import count

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks
from peakflow.clusters.ids import REACH, IdRegistry, KnownClusters, stable_ids


def shared_letters(earlier, later):
    return np.array([[len({*a} & {*b}) / len({*a} | {*b}) for b in later] for a in earlier])


def after(registry, *signatures):
    return registry.after([None] * len(signatures), signatures, shared_letters)


def test_three_blobs_that_grow_from_300_to_1800_rows_keep_their_ids():
    places = np.array([[0, 0], [10, 0], [0, 10]])
    blob = np.r_[np.repeat([0, 1, 2], [120, 100, 80]), np.repeat([0, 1, 2], [300, 500, 700])]
    table = pd.DataFrame(places[blob] + np.random.default_rng(0).normal(size=(1800, 2)))
    model = DensityPeaks(warm_start=True)
    first = model.fit(table[:300]).stable_labels_

    assert set(first) == {1, 2, 3}
    assert model.fit(table).stable_labels_[:300].tolist() == first.tolist()


def test_a_warm_start_comes_first_then_the_nearest_result_then_a_new_id():
    known = [KnownClusters([1, 2], ["ab", "cd"]), KnownClusters([3, 4], ["cd", "ef"])]
    signatures = ["xy", "ab", "cd", "ef"]
    ids = stable_ids([1, None, None, None], signatures, known, shared_letters, count(9))
    assert ids == [1, 9, 2, 4]


def test_the_most_alike_pair_is_never_parted_for_two_poorer_ones():
    assert after(after(IdRegistry(), "abcd", "abxd"), "abcd", "abc").ids == [1, 3]


def test_after_a_split_the_id_stays_with_the_part_that_has_it_on_the_next_day():
    later = KnownClusters([3, 4], ["ab", "cd"])
    assert stable_ids([None, 3], ["ab", "cd"], [later], shared_letters, count(9), later) == [3, 4]


def test_two_clusters_cannot_claim_one_id():
    with pytest.raises(RuntimeError, match="claim one"):
        stable_ids([1, 1], ["a", "b"], [], shared_letters, count(2))


@pytest.mark.parametrize(("nights_away", "id"), [(REACH - 1, 2), (REACH, 3)])
def test_an_id_comes_back_within_a_week(nights_away, id):
    registry = after(IdRegistry(), "ab", "cd")
    for _ in range(nights_away):
        registry = IdRegistry.from_dict(json.loads(json.dumps(asdict(after(registry, "ab")))))
    assert after(registry, "cd").ids == [id]
