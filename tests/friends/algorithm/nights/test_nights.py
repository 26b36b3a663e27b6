from datetime import date

import numpy as np
import pandas as pd
import pytest

from peakflow import DensityPeaks, samples
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.nights.baseline import Baseline
from tests.friends.algorithm.customers import GROUP, OFFSETS, PLACES, customers


def night(model, table):
    return pd.Series(model.fit(table).stable_labels_, pd.DataFrame(table).index)


def test_segments_stay_while_a_table_grows_and_a_new_group_shows_at_once():
    random = np.random.default_rng(0)
    cloud = pd.DataFrame(random.exponential(size=(1000, 3)) ** 0.7)
    model = DensityPeaks(warm_start=True)
    first = night(model, cloud[:800])
    assert first.nunique() > 1
    for rows in (850, 900, 1000):
        assert (night(model, cloud[:rows][::-1])[first.index] != first).mean() < 0.02
    newcomers = pd.DataFrame(random.normal(8, 0.2, (50, 3)), range(1000, 1050))
    last = night(model, pd.concat([cloud, newcomers]))
    assert set(last[1000:]) == {first.max() + 1}
    assert (last[:800] != first).mean() < 0.02


def test_ids_last_when_the_groups_change_their_order_of_size():
    users = samples.users(4000, 0, date(2026, 1, 1)).to_pandas().iloc[:, 1:5]
    model = DensityPeaks(warm_start=True)
    first = night(model, users)
    fewer = users[(first != 1) | (users.index % 3 == 0)]
    assert (night(model, fewer) != first[fewer.index]).mean() < 0.01
    assert model.stable_labels_[model.labels_ == 0][0] == 2


def test_a_split_gets_a_new_id_and_a_merge_ends_one():
    model = DensityPeaks(warm_start=True)
    first = night(model, PLACES[GROUP] + OFFSETS)
    leaving = (GROUP == 1) & (np.arange(600) < 200)
    split = night(model, PLACES[np.where(leaving, 3, GROUP)] + OFFSETS)
    assert split.tolist() == np.where(leaving, 4, first).tolist()
    assert night(model, PLACES[GROUP] + OFFSETS).tolist() == first.tolist()


@pytest.mark.parametrize("k", [None, 3])
def test_a_group_that_moves_keeps_its_id(k):
    model = DensityPeaks(k, warm_start=True)
    first = night(model, PLACES[GROUP] + OFFSETS)
    moved = PLACES[np.where(GROUP == 2, 4, GROUP)] + OFFSETS
    assert night(model, moved).tolist() == first.tolist()


def test_other_columns_or_settings_start_afresh_and_still_match_ids():
    table, kind = customers()
    model = DensityPeaks(warm_start=True)
    first = night(model, table)
    fewer = table[(kind > 0) | (table.index % 2 == 0)][["spend", "open_rate"]]
    assert night(model, fewer).equals(first[fewer.index])
    assert night(model.set_params(k=2), fewer).nunique() == 2
    assert DensityPeaks().fit(table).fit(fewer).stable_labels_.max() == 3


def test_a_baseline_survives_its_file_and_a_new_level():
    codes, labels = np.array([[0], [1], [np.nan]]), np.array([0, 1, 0])
    stored = Baseline([Column("plan", "flag", ["b", "c"])], codes, np.ones(3), labels, 3, True)
    read = Baseline.from_bytes(stored.to_bytes())
    recoded = read.recoded([Column("plan", "category", ["a", "b", "c"])])
    np.testing.assert_array_equal(recoded.values, codes + 1)
    assert read.recoded([Column("plan")]) is None
