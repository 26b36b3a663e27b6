"""A value is what it says: none is replaced or dropped on a guess."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.shops import last_order_table
from peakflow import DensityPeaks
from peakflow.errors import InputError
from tests.friends.algorithm.customers import customers, orders, site_columns

TABLE, KIND = site_columns()
CLEAN = TABLE[["visits", "age"]]
CUSTOMERS = customers()[0][["spend", "open_rate", "plan"]]


def scaled(table, **settings):
    return DensityPeaks(1, **settings).fit(table).scaled(table)


def test_a_key_with_a_missing_code_is_still_no_feature():
    with_key = CLEAN.assign(inviter_id=np.arange(len(CLEAN)) % 50)
    assert np.array_equal(scaled(with_key, missing_values={"inviter_id": 0}), scaled(CLEAN))


@pytest.mark.parametrize("values", [[9, 19, 29, 99], [-1, 0, 1, 2], [1, 2, 3, 4, 999]])
def test_no_value_is_taken_for_unknown(values):
    assert (np.diff(scaled(pd.DataFrame({"price": values})).ravel()) > 0).all()


@pytest.mark.parametrize(
    ("column", "code", "declared"),
    [
        ("pdays", 999, 999),
        ("income", -1, [-9, -1]),
        ("usage", "Low", "low"),
        ("last_seen", 20251231, "2025-12-31"),
    ],
)
def test_a_declared_code_is_a_missing_value_and_is_counted(column, code, declared):
    table, is_code = TABLE[["visits", "age", column]], TABLE[column] == code
    model = DensityPeaks(1, missing_values={column: declared}).fit(table)
    blanked = table.assign(**{column: table[column].mask(is_code)})
    np.testing.assert_array_equal(model.scaled(table), scaled(blanked))
    assert f"as missing; {is_code.sum()} missing" in model.treatments_[column]


@pytest.mark.parametrize(
    "spell",
    ["{:,.2f}".format, "${:,.2f}".format, lambda spend: f"{spend:.2f} €".replace(".", ",")],
)
def test_numbers_as_text_are_read_as_load_reads_them(spell):
    written = CUSTOMERS.assign(spend=CUSTOMERS["spend"].map(spell))
    np.testing.assert_array_equal(scaled(written), scaled(CUSTOMERS))


def test_levels_that_differ_in_case_are_one():
    shouted = CUSTOMERS["plan"].mask(CUSTOMERS.index % 4 == 0, CUSTOMERS["plan"].str.upper())
    np.testing.assert_array_equal(scaled(CUSTOMERS.assign(plan=shouted)), scaled(CUSTOMERS))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("lines_of_code", np.arange(600) * 37, None),
        ("salary", 10**8 + np.arange(600) * 10**6, None),
        ("phone_revenue", np.arange(600) * 10**5, None),
        ("pay_per_annum", np.arange(600) * 10**5, None),
        ("index", 90 + np.arange(600) % 20, None),
        ("Mobile No", 447_700_900_000 + np.arange(600), "holds phone or account numbers"),
        ("Unnamed: 0", np.arange(600), "holds row numbers"),
        ("column_1", np.arange(600) * 2, "holds row numbers"),
        ("price", ["$5", "6 €"] * 300, "mixes $, €"),
        ("price", ["1,234", "950"] * 300, "has numbers such as 1,234, whose comma may mark"),
    ],
)
def test_quantities_are_kept_and_other_numbers_are_left_out(name, values, reason):
    left_out = DensityPeaks(1).fit(CLEAN.assign(**{name: values})).left_out_
    assert left_out[name].startswith(reason) if reason else not left_out


@pytest.mark.parametrize("never", [15, 150, 1500])
def test_those_who_never_ordered_are_a_group_of_their_own(never):
    buyers = last_order_table(orders(), day := date(2025, 9, 1))
    table = pd.concat([buyers, pd.DataFrame({"orders": [0] * never, "spend": 0.0})])
    model = DensityPeaks(day=day).fit(table)
    (group,) = set(model.labels_[-never:])
    assert (model.labels_ == group).sum() == never
    assert model.n_clusters_ > 3
    assert model.names_[group] == "no last order"


@pytest.mark.parametrize("losses", [0.05, 0.14, 0.25])
def test_losses_do_not_cost_a_profit_its_logarithm(losses):
    random = np.random.default_rng(0)
    profit = np.array([20, 400, 9000])[KIND] * random.lognormal(0, 0.3, 600)
    low = profit[KIND == 0]
    profit[KIND == 0] = low - np.quantile(low, losses / np.mean(KIND == 0))
    model = DensityPeaks().fit(pd.DataFrame({"profit": profit, "age": random.normal(40, 9, 600)}))
    assert model.treatments_["profit"].startswith("amount")
    assert adjusted_rand_score(KIND, model.labels_) > 0.95


def test_a_level_that_the_order_misspells_is_refused():
    with pytest.raises(InputError, match="'rank' holds 'captain', which its order in column_kinds"):
        DensityPeaks(column_kinds={"rank": "cadet<mate<captian"}).fit(TABLE[["age", "rank"]])


def test_counts_in_another_unit_are_scaled_alike():
    counts = np.random.default_rng(0).lognormal(1, 1.5, (500, 3)).round()
    np.testing.assert_allclose(scaled(100 * counts), scaled(counts), atol=1e-9)
