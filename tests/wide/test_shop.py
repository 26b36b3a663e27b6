"""A real shop's customers, from the public data that the benchmarks use."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.shops import explained, last_order_table, next_spend
from peakflow import DensityPeaks

ORDERS = Path(__file__).parents[3] / "shared/data/customers/retail_orders.csv"
pytestmark = pytest.mark.skipif(not ORDERS.exists(), reason="needs the public data")


@pytest.fixture(scope="module")
def orders():
    return pd.read_csv(ORDERS, parse_dates=["ordered_at"])


def quality(model, orders, day):
    customers = last_order_table(orders, day)
    labels = model.set_params(day=day).fit_predict(customers)
    assert np.mean(labels == 0) <= 0.5
    return explained(next_spend(orders, day, customers.index), labels)


def test_the_default_groups_explain_the_next_quarter(orders):
    days = [date(2011, month, 1) for month in (3, 6, 9)]
    assert np.mean([quality(DensityPeaks(), orders, day) for day in days]) >= 0.205


def test_after_121_nights_the_groups_are_as_good_as_fresh_ones_and_have_their_own_names(orders):
    model, days = (
        DensityPeaks(warm_start=True),
        [date(2011, 5, 4) + timedelta(n) for n in range(121)],
    )
    warm = [quality(model, orders, day) for day in days]
    assert warm[-1] >= 0.9 * quality(DensityPeaks(), orders, days[-1])
    assert not any("mixed" in name or "(" in name for name in model.names_)
