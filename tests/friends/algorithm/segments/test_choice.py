from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import adjusted_rand_score

from benchmarks.shops import last_order_table
from peakflow import DensityPeaks, samples
from peakflow.friends.algorithm import grouping
from tests.friends.algorithm.customers import orders
from tests.friends.algorithm.oracle import blobs


@pytest.mark.parametrize("scale", ["auto", "standard"])
@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("coins", [1, 2])
def test_coin_flips_do_not_cut_the_groups(scale, k, coins):
    values, truth = blobs(400)
    flips = np.random.default_rng(1).integers(2, size=(400, coins))
    labels = DensityPeaks(k, scale).fit_predict(np.hstack([values, flips]))
    assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_rate_counts_as_much_as_money(noise):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=600)
    table = np.c_[random.normal(0.1 + 0.8 * truth, noise), random.uniform(100, 10_000, 600)]
    assert adjusted_rand_score(truth, DensityPeaks().fit_predict(table)) == 1


def test_species_that_overlap_are_found_and_called_segments():
    values, truth = load_iris(return_X_y=True)
    model = DensityPeaks().fit(values)
    assert adjusted_rand_score(truth, model.labels_) > 0.85
    assert not model.natural_


@pytest.mark.parametrize("columns", [2, 5])
def test_entwined_shapes_stay_whole(columns):
    values, truth = make_moons(600, noise=0.04, random_state=0)
    mixed = values @ np.linalg.qr(np.random.default_rng(0).normal(size=(columns, 2))).Q.T
    model = DensityPeaks(scale="none").fit(mixed)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.natural_


@pytest.mark.parametrize("shape", ["normal", "uniform"])
@pytest.mark.parametrize("columns", [2, 4, 8])
def test_one_blob_stays_one_group(shape, columns):
    values = getattr(np.random.default_rng(0), shape)(size=(1000, columns))
    assert DensityPeaks().fit(values).names_ == ["everyone"]


def test_a_tight_group_beside_a_wide_one_keeps_its_own_spread():
    random, truth = np.random.default_rng(0), np.arange(800) % 2
    values = random.normal(truth[:, None] * 0.7, 2 - truth[:, None], (800, 16))
    assert adjusted_rand_score(truth, DensityPeaks(2).fit_predict(values)) > 0.65


def test_codes_do_not_rule_the_columns_that_measure_something():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=500)
    table = pd.DataFrame(random.normal(2.2 * truth[:, None], size=(500, 5))).add_prefix("spend")
    table["channel"] = 1 + (truth ^ (random.random(500) < 0.15))
    table["region"] = random.integers(1, 4, 500)
    model = DensityPeaks().fit(table)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert "set aside" in model.treatments_["channel"]
    assert "unrelated" in model.treatments_["region"]
    assert "channel" not in " ".join(model.names_)
    insisted = DensityPeaks(2, column_weights={"channel": 4}).fit_predict(table)
    assert adjusted_rand_score(table["channel"], insisted) == 1


def test_price_levels_are_not_taken_for_groups():
    random = np.random.default_rng(0)
    tenure = random.integers(-15, 85, 3000).clip(1, 72)
    price = (random.choice(np.arange(20, 110, 5), 3000) + random.normal(0, 0.4, 3000)).round(1)
    sizes = np.bincount(DensityPeaks().fit_predict(np.c_[tenure, price]) + 1)[1:]
    assert 1 < len(sizes) <= 10
    assert sizes.max() < 0.6 * 3000


@pytest.mark.parametrize("seed", range(2))
def test_a_crowd_of_empty_rows_leaves_the_other_groups_as_they_are(seed):
    users = samples.users(30_000, seed, date(2026, 1, 1)).to_pandas().iloc[:, 1:5].to_numpy()
    alone = DensityPeaks().fit(users)
    crowded = DensityPeaks().fit_predict(np.vstack([users, np.zeros((100_000, 4))]))
    assert alone.n_clusters_ == 5
    assert adjusted_rand_score(alone.labels_, crowded[: len(users)]) > 0.99


def test_a_large_wide_table_is_placed_by_fewer_landmarks(monkeypatch):
    monkeypatch.setattr(grouping, "LANDMARK_CAP", 400)
    monkeypatch.setattr(grouping, "WIDE_LANDMARK_CAP", 200)
    values, truth = blobs(900, 30)
    model = DensityPeaks().fit(values)
    assert len(model.decision_graph_) == 200
    assert adjusted_rand_score(truth, model.labels_) == 1


@pytest.mark.parametrize(("k", "least"), [(3, 0.7), (None, 0.4)])
def test_many_rows_of_a_few_flags_are_grouped_by_their_patterns(k, least):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    patterns = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 1, 0, 1, 1]])
    flags = patterns[truth] ^ (random.random((600, 5)) < 0.05)
    assert adjusted_rand_score(truth, DensityPeaks(k).fit_predict(flags)) > least


@pytest.mark.parametrize("kinds", [2, 3])
def test_an_even_column_beside_clean_groups_is_not_cut_into_segments(kinds):
    random = np.random.default_rng(0)
    truth = random.integers(kinds, size=900)
    table = random.normal(np.array([[20, 60, 5], [60, 20, 40], [100, 40, 80]])[truth], 3).round()
    model = DensityPeaks().fit(np.c_[table, random.integers(100, size=900)])
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_a_shops_holidays_are_no_valleys():
    bought, day = orders(), date(2025, 4, 1)
    table = last_order_table(bought[~bought["ordered_at"].between("2025-01-20", "2025-02-05")], day)
    model = DensityPeaks(day=day).fit(table)
    assert not model.natural_
    assert np.bincount(model.labels_).max() < len(table) / 2


def test_flags_make_the_groups_where_the_numbers_show_none():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 2))).assign(plan=random.choice(list("abc"), 600))
    model = DensityPeaks().fit(table.rename(columns=str))
    assert adjusted_rand_score(table["plan"], model.labels_) == 1
    assert "shows no groups" in model.treatments_["0"]
