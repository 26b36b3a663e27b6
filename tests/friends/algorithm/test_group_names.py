import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.shops import last_order_table
from peakflow import DensityPeaks
from peakflow.friends.algorithm.features.columns import Column
from peakflow.friends.algorithm.names import name_groups
from tests.friends.algorithm.customers import orders
from tests.friends.algorithm.oracle import blobs


def test_a_name_tells_what_sets_a_group_apart():
    random = np.random.default_rng(0)
    table = {
        "CASH_ADVANCE": np.r_[np.zeros(60), random.normal(900, 50, 40)],
        "Purchases": np.r_[random.integers(40, 60, 60), random.integers(1, 15, 40)],
        "height": random.normal(size=100),
    }
    names = DensityPeaks(2).fit(pd.DataFrame(table)).names_
    assert names == ["no cash advance", "some cash advance"]


def fits(part, table):
    """Mark the rows of which a part of a name is true, as a person would read it."""
    (column,) = (name for name in table if re.search(rf"\b{name}\b", part))
    numbers = [float(each.replace(",", "")) for each in re.findall(r"[0-9][0-9,.]*", part)]
    low = -np.inf if "up to" in part or "within" in part else numbers[0]
    return table[column].between(low, np.inf if "+" in part else numbers[-1])


def test_a_names_ranges_hold_for_nine_in_ten_members():
    table = last_order_table(orders(), day := date(2025, 10, 1))
    model = DensityPeaks(day=day).fit(table)
    table["last order"] = (pd.Timestamp(day) - table.pop("last_order")).dt.days
    assert len(set(model.names_)) == model.n_clusters_ > 3
    for group, name in enumerate(model.names_):
        members = table[model.labels_ == group]
        assert np.all([fits(part, members) for part in name.split(", ")], axis=0).mean() >= 0.9


@pytest.mark.parametrize(
    ("levels", "expected"),
    [("MF", ["member: M", "member: F"]), ("TF", ["member", "no member"])],
)
def test_f_means_false_only_beside_true(levels, expected):
    table = pd.DataFrame({"member": np.repeat(list(levels), [60, 40])})
    assert DensityPeaks(2).fit(table).names_ == expected


def test_groups_that_no_range_tells_apart_are_named_after_their_centres():
    values, labels = np.tile(np.arange(10.0), 3)[:, None], np.arange(3).repeat(10)
    names = name_groups([Column("a")], values, np.ones(30), labels, np.array([0, 14, 29]))
    assert names == ["around a 0", "around a 4", "around a 9"]


def test_real_groups_hold_under_resampling_and_arbitrary_ones_do_not():
    assert min(DensityPeaks().fit(blobs(300)[0]).stability_) > 0.99
    cloud = np.random.default_rng(0).normal(size=(300, 6))
    assert np.mean(DensityPeaks(5).fit(cloud).stability_) < 0.7
