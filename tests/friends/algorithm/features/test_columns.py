import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import DensityPeaks
from peakflow.errors import InputError
from tests.friends.algorithm.customers import customers
from tests.friends.algorithm.oracle import blobs


def test_each_column_is_treated_by_its_kind_or_left_out():
    table, kind = customers()
    model = DensityPeaks().fit(table)
    assert adjusted_rand_score(kind, model.labels_) == 1
    assert {name: text.split()[0].strip(",;") for name, text in model.treatments_.items()} == {
        "spend": "amount",
        "open_rate": "rate",
        "plan": "category",
        "joined": "date",
        "newsletter": "flag",
    }
    assert model.treatments_["newsletter"] == "flag; unrelated to the other columns"
    assert model.left_out_ == {
        "email": "has too many different values for a category",
        "shop_id": "is named as a key",
        "site": "has one value",
        "fax": "is empty",
    }
    assert model.predict(table.head(9).assign(plan="new")).tolist() == model.labels_[:9].tolist()


def test_a_row_is_grouped_by_half_its_values_and_not_by_fewer():
    table, kind = customers()
    table = table[["spend", "open_rate", "plan", "joined"]].astype(object)
    table.loc[:19, ["spend", "plan"]] = "n/a", " "
    table.loc[20:39, ["open_rate", "joined"]] = None
    table.loc[0, "joined"] = "2026-02-30"
    labels = DensityPeaks().fit_predict(table)
    assert labels[0] == -1
    assert adjusted_rand_score(kind[1:], labels[1:]) == 1


def test_one_mistyped_value_does_not_flatten_its_column():
    values, truth = blobs(600)
    values[0, 0] = -1e9
    assert adjusted_rand_score(truth[1:], DensityPeaks().fit_predict(values)[1:]) == 1


@pytest.mark.parametrize(("height", "ratio"), [(0.2, 0.2), (0.001, 1)])
def test_coordinates_keep_their_proportions_and_other_units_do_not(height, ratio):
    values = np.random.default_rng(0).uniform(0, 800, (300, 2)) * [1, height]
    wide, high = np.ptp(DensityPeaks(1).fit(values).scaled(values), axis=0)
    assert high / wide == pytest.approx(ratio, rel=0.05)


def test_a_user_can_set_a_kind_and_a_weight():
    table, _ = customers()
    model = DensityPeaks(2, column_kinds={"Spend": "measure"}, column_weights={"newsletter": 20})
    assert adjusted_rand_score(table["newsletter"], model.fit_predict(table)) == 1
    assert model.treatments_["spend"] == "measure"
    codes = pd.DataFrame({"region": [1, 2, 30] * 9})
    model = DensityPeaks(column_kinds={"region": "category"}).fit(codes)
    assert np.unique(model.scaled(codes), axis=0).round(2).tolist() == [
        [0, 0, 0.35],
        [0, 0.35, 0],
        [0.35, 0, 0],
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"column_kinds": {"plan": "amount"}}, "'plan' holds no numbers"),
        ({"column_kinds": {"spend": "date"}}, "'spend' holds no dates"),
        ({"column_kinds": {"spend": "money"}}, "no kind 'money'"),
        ({"column_kinds": "spend"}, "entries such as region:category"),
        ({"column_weights": {"spent": 2}}, "No column 'spent'"),
        ({"column_weights": {"spend": "nan"}}, "from 0 to 1000"),
        ({"column_weights": {"spend": 2}, "scale": "log"}, "need scale=auto"),
    ],
)
def test_a_bad_override_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks(**settings).fit(customers()[0])
