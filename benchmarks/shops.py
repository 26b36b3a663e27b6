"""Score shops' customer groups by how much of the next quarter's spend they explain."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from benchmarks.markdown import table
from peakflow import DensityPeaks

DAYS = {
    "retail": [date(2011, 3, 1), date(2011, 6, 1), date(2011, 9, 1)],
    "afisha": [date(2017, 10, 1), date(2017, 12, 15), date(2018, 3, 1)],
    "relay": [date(2009, 7, 1), date(2009, 10, 1), date(2009, 12, 1)],
}
_PEER_GROUPS = (5, 8)


def read_orders(data: Path, shop: str) -> pd.DataFrame:
    return pd.read_csv(data / f"customers/{shop}_orders.csv", parse_dates=["ordered_at"])


def last_order_table(orders: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return each customer's last order, number of orders and spend before the day."""
    past = orders[orders["ordered_at"] < pd.Timestamp(day)].groupby("customer_id")
    return past.agg(
        last_order=("ordered_at", "max"), orders=("amount", "size"), spend=("amount", "sum")
    ).round({"spend": 2})


def next_spend(orders: pd.DataFrame, day: date, customers: pd.Index) -> pd.Series:
    """Return the logarithm of what each spends in the 90 days from the day."""
    ahead = (orders["ordered_at"] - pd.Timestamp(day)).dt.days.between(0, 89)
    spend = orders[ahead].groupby("customer_id")["amount"].sum()
    return np.log1p(spend.reindex(customers, fill_value=0).clip(lower=0))


def explained(values: pd.Series, labels: np.ndarray) -> float:
    """Return the share of the variance that lies between the groups."""
    return values.groupby(np.asarray(labels)).transform("mean").var() / values.var()


def _kmeans(customers: pd.DataFrame, day: date, k: int) -> np.ndarray:
    ages = (pd.Timestamp(day) - customers["last_order"]).dt.days
    logs = np.log1p(customers.assign(last_order=ages).clip(lower=0))
    return KMeans(k, n_init=10, random_state=0).fit_predict(scale(logs))


def scores(orders: pd.DataFrame, day: date) -> list[float]:
    """Return the spend that the default groups explain, and then that of each peer."""
    customers = last_order_table(orders, day)
    spend = next_spend(orders, day, customers.index)
    peers = [_kmeans(customers, day, k) for k in _PEER_GROUPS]
    groupings = [DensityPeaks(day=day).fit_predict(customers), *peers]
    return [explained(spend, labels) for labels in groupings]


def measure(data: Path) -> str:
    """Return the table, in Markdown. `data` has the folder `customers`."""
    means = {
        shop: np.mean([scores(read_orders(data, shop), day) for day in days], axis=0)
        for shop, days in DAYS.items()
    }
    means["**mean**"] = np.mean([*means.values()], axis=0)
    header = ["Shop", "peakflow", *(f"KMeans, k = {k}" for k in _PEER_GROUPS)]
    return table(header, ([shop, *(f"{each:.3f}" for each in row)] for shop, row in means.items()))
