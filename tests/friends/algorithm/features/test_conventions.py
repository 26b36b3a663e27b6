import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import DensityPeaks
from peakflow.errors import InputError
from peakflow.friends.algorithm.features.conventions import usual_order
from tests.friends.algorithm.customers import TASTES, customers, site_columns

TABLE, KIND = site_columns()


@pytest.mark.parametrize(
    ("column", "verdict"),
    [
        ("phone", "holds phone or account numbers"),
        ("zip_code", "category of 27 levels; unrelated"),
        ("last_seen", "date"),
        ("tags", "tags, by the 15 commonest"),
        ("usage", "ordered"),
        ("longitude", "longitude"),
    ],
)
def test_a_column_as_sites_have_it_leaves_clean_groups_whole(column, verdict):
    model = DensityPeaks().fit(TABLE[["visits", "age", column]])
    assert adjusted_rand_score(KIND, model.labels_) == 1
    assert (model.treatments_ | model.left_out_)[column].startswith(verdict)
    assert not any(word in " ".join(model.names_) for word in ("999", "-1", "phone", "zip"))


@pytest.mark.parametrize("column", ["last_seen", "longitude", "tags"])
def test_new_year_the_date_line_and_the_order_of_tags_split_no_group(column):
    assert adjusted_rand_score(KIND, DensityPeaks().fit_predict(TABLE[[column]])) == 1


@pytest.mark.parametrize("spell", [json.loads, lambda text: np.array(json.loads(text)), str])
def test_tags_may_be_lists_or_text(spell):
    model = DensityPeaks(3).fit(TABLE[["tags"]].map(spell))
    assert adjusted_rand_score(KIND, model.labels_) == 1
    assert set(model.names_[0].removeprefix("tags: ").split(" or ")) < set(TASTES[0].split())


def test_a_user_can_name_a_day_number_a_date_and_plain_text_tags():
    table = pd.DataFrame({"day": [20251231, 20260101, 0], "likes": ["a, b", "b,a", "c"]})
    kinds = {"day": "date", "likes": "tags"}
    model = DensityPeaks(3, column_kinds=kinds, day=date(2026, 1, 2)).fit(table)
    centers = model.cluster_centers_[np.argsort(model.center_indices_)]
    np.testing.assert_array_equal(centers, [[2, 0b011], [1, 0b011], [np.nan, 0b100]])


@pytest.mark.parametrize("declared", [True, False])
def test_an_ordered_category_keeps_its_order(declared):
    order = ["cadet", "mate", "captain", "admiral"]
    table = pd.DataFrame({"rank": pd.Categorical(order * 5, order, ordered=declared)})
    model = DensityPeaks(1, column_kinds=None if declared else {"rank": " < ".join(order)})
    (steps,) = np.diff(model.fit(table).scaled(table[:4]).T)
    np.testing.assert_allclose(steps, 1 / 3)


def test_well_known_levels_have_an_order():
    assert usual_order(["65+", "18-24", "5-17"]) == ["5-17", "18-24", "65+"]
    assert usual_order(["High", "very_low", "Low"]) == ["very_low", "Low", "High"]
    assert usual_order(["gold", "silver", "blue"]) == []


@pytest.mark.parametrize("make", [pa.table, pl.from_pandas])
def test_arrow_and_polars_tables_give_the_groups_of_a_data_frame(make):
    table = customers()[0].assign(tags=TABLE["tags"][:300].map(json.loads))
    expected, found = DensityPeaks().fit(table), DensityPeaks().fit(make(table))
    assert (found.treatments_, found.left_out_) == (expected.treatments_, expected.left_out_)
    assert found.predict(make(table)).tolist() == expected.labels_.tolist()


def test_a_hundred_wide_categories_share_their_axes():
    random = np.random.default_rng(0)
    kind, favourites = random.integers(3, size=500), random.integers(50, size=(3, 100))
    noise = random.integers(50, size=(500, 100))
    table = pd.DataFrame(np.where(random.random((500, 100)) < 0.3, favourites[kind], noise))
    table = table.map("level {}".format)
    model = DensityPeaks(3).fit(table)
    assert model.scaled(table).shape == (500, 600)
    assert adjusted_rand_score(kind, model.labels_) == 1


@pytest.mark.parametrize(
    ("settings", "shape", "message"),
    [
        ({"centers": range(1001)}, (1100, 1), "1,001 rows; the limit is 1,000"),
        ({}, (5, 101), "the limit is 100"),
        ({"scale": "none"}, (5, 101), "the limit is 100"),
    ],
)
def test_the_limits_are_those_of_the_dag(settings, shape, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks(**settings).fit(np.random.default_rng(0).random(shape))
