import numpy as np
import pandas as pd

from peakflow import DensityPeaks
from peakflow.friends.algorithm.description.names import name_groups
from peakflow.friends.algorithm.features.columns import Column
from tests.friends.algorithm.oracle import blobs


def test_a_name_tells_what_sets_a_group_apart():
    random = np.random.default_rng(0)
    table = {
        "CASH_ADVANCE": np.r_[np.zeros(60), random.normal(900, 50, 40)],
        "Purchases": np.r_[random.integers(40, 60, 60), random.integers(1, 15, 40)],
        "height": random.normal(size=100),
    }
    names = DensityPeaks(2).fit(pd.DataFrame(table)).names_
    assert [name.split(", ")[0] for name in names] == ["no cash advance", "some cash advance"]
    assert "height" not in "".join(names)


def test_groups_that_nothing_tells_apart_still_get_different_names():
    values = np.tile(np.arange(10.0), 3)[:, None]
    names = name_groups([Column("a")], values, np.ones(30), np.arange(3).repeat(10))
    assert names == ["mixed", "mixed (2)", "mixed (3)"]


def test_real_groups_hold_under_resampling_and_arbitrary_ones_do_not():
    assert min(DensityPeaks().fit(blobs(300)[0]).stability_) > 0.99
    cloud = np.random.default_rng(0).normal(size=(300, 6))
    assert np.mean(DensityPeaks(5).fit(cloud).stability_) < 0.7
