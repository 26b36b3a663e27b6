"""Real shops' customers, from the public data that the benchmarks use."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from benchmarks.shops import DAYS, explained, last_order_table, next_spend, read_orders, scores
from peakflow import DensityPeaks

DATA = Path(__file__).parents[3] / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the public data")


def quality(model, orders, day):
    customers = last_order_table(orders, day)
    labels = model.set_params(day=day).fit_predict(customers)
    assert np.mean(labels == 0) <= 0.5
    return explained(next_spend(orders, day, customers.index), labels)


@pytest.mark.parametrize("shop", DAYS)
def test_the_default_groups_explain_about_as_much_as_k_means(shop):
    orders = read_orders(DATA, shop)
    ours, five_means, _ = np.mean([scores(orders, day) for day in DAYS[shop]], axis=0)
    assert ours >= 0.85 * five_means


def test_after_121_nights_the_groups_are_as_good_as_fresh_ones_and_have_their_own_names():
    orders = read_orders(DATA, "retail")
    model, days = (
        DensityPeaks(warm_start=True),
        [date(2011, 5, 4) + timedelta(n) for n in range(121)],
    )
    warm = [quality(model, orders, day) for day in days]
    assert warm[-1] >= 0.9 * quality(DensityPeaks(), orders, days[-1])
    assert not any("around" in name for name in model.names_)
