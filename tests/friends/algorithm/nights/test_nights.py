from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.shops import explained, last_order_table, next_spend
from peakflow import DensityPeaks, samples
from peakflow.friends.algorithm import grouping
from tests.friends.algorithm.customers import GROUP, OFFSETS, PLACES, customers, orders

START = date(2025, 7, 1)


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


def test_a_group_that_is_down_to_a_few_keeps_its_id_while_it_stands_apart():
    model, table = DensityPeaks(warm_start=True), pd.DataFrame(PLACES[GROUP] + OFFSETS)
    first = night(model, table)
    fewer = table[(GROUP > 0) | (table.index < 60)]
    assert night(model, fewer).equals(first[fewer.index])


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


def four_columns(rows=900):
    """Three groups, of which only the last column parts two."""
    kind = np.arange(rows) % 3
    places = np.array([[0, 0, 0, 0], [9, 9, 9, 0], [9, 9, 9, 9]])
    return pd.DataFrame(np.random.default_rng(0).normal(places[kind]), columns=list("abcd")), kind


@pytest.mark.parametrize("bad_nights", [1, 9])
def test_the_next_good_night_recovers_from_an_empty_column(bad_nights):
    table, kind = four_columns()
    model = DensityPeaks(warm_start=True)
    first = night(model, table)
    for _ in range(bad_nights):
        night(model, (table + 0.3).assign(d=table["d"].where(table.index % 100 == 0)))
    last = night(model, table)
    assert adjusted_rand_score(kind, last) == 1
    assert bad_nights > 1 or last.equals(first)


@pytest.mark.parametrize("cap", [20_000, 300])
def test_the_calendar_alone_moves_nobody(monkeypatch, cap):
    monkeypatch.setattr(grouping, "LANDMARK_CAP", cap)
    table = last_order_table(orders(), START)
    model = DensityPeaks(warm_start=True, day=START)
    first = night(model, table)
    assert not model.natural_
    for days in (1, 2, 30, 60):
        assert night(model.set_params(day=START + timedelta(days)), table).equals(first)


def test_customers_who_stop_ordering_lapse_and_the_groups_stay_as_good_as_fresh_ones():
    bought, model = orders(), DensityPeaks(warm_start=True)
    days = [START + timedelta(days) for days in range(0, 121, 10)]
    tables = [last_order_table(bought, day) for day in days]
    ids = [night(model.set_params(day=day), each) for day, each in zip(days, tables, strict=True)]
    moved = [(new[old.index] != old).mean() for old, new in pairwise(ids)]
    assert np.median(moved) < 0.1

    ratios = []
    for day, table, warm in list(zip(days, tables, ids, strict=True))[4::4]:
        spend, fresh = next_spend(bought, day, table.index), DensityPeaks(day=day).fit(table)
        ratios.append(explained(spend, warm) / explained(spend, fresh.labels_))
    assert np.mean(ratios) > 0.9
    assert len(set(model.names_)) == model.n_clusters_


def test_a_poor_grouping_is_replaced_on_the_next_night():
    table = last_order_table(orders(), START)
    model = DensityPeaks(2, warm_start=True, day=START).fit(table)
    model._state = replace(model._state, settings={})  # as if it had chosen two groups by itself
    model.set_params(k=None).fit(table[1:])
    assert model._grouping.warm
    assert model.n_clusters_ == DensityPeaks(day=START).fit(table[1:]).n_clusters_ > 4
