"""Score a shop's customer groups by how much of the next quarter's spend they explain."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from benchmarks.markdown import table
from peakflow import DensityPeaks

_DAYS = [date(2011, 3, 1), date(2011, 6, 1), date(2011, 9, 1)]
_NIGHTS, _NIGHTS_A_ROW = 121, 30


def last_order_table(orders: pd.DataFrame, day: date) -> pd.DataFrame:
    """Each customer's last order, number of orders and spend before the day."""
    past = orders[orders["ordered_at"] < pd.Timestamp(day)].groupby("customer_id")
    return past.agg(
        last_order=("ordered_at", "max"), orders=("amount", "size"), spend=("amount", "sum")
    ).round({"spend": 2})


def next_spend(orders: pd.DataFrame, day: date, customers: pd.Index) -> pd.Series:
    """The logarithm of what each spends in the 90 days from the day."""
    ahead = (orders["ordered_at"] - pd.Timestamp(day)).dt.days.between(0, 89)
    spend = orders[ahead].groupby("customer_id")["amount"].sum()
    return np.log1p(spend.reindex(customers, fill_value=0).clip(lower=0))


def explained(values: pd.Series, labels: np.ndarray) -> float:
    """The share of the variance that lies between the groups."""
    return values.groupby(np.asarray(labels)).transform("mean").var() / values.var()


def _kmeans(customers: pd.DataFrame, day: date) -> np.ndarray:
    ages = (pd.Timestamp(day) - customers["last_order"]).dt.days
    logs = np.log1p(customers.assign(last_order=ages).clip(lower=0))
    return KMeans(4, n_init=10, random_state=0).fit_predict(scale(logs))


def fresh_fits(orders: pd.DataFrame, days: list[date]) -> str:
    rows = []
    for day in days:
        customers = last_order_table(orders, day)
        model, spend = (
            DensityPeaks(day=day).fit(customers),
            next_spend(orders, day, customers.index),
        )
        largest = np.mean(model.labels_ == 0)
        scores = explained(spend, model.labels_), explained(spend, _kmeans(customers, day))
        rows.append([day, model.n_clusters_, f"{largest:.0%}", *scores])
    rows.append(["**mean**", "", "", *np.mean([row[3:] for row in rows], axis=0)])
    header = ["Day", "Groups", "Largest", "peakflow", "KMeans, k = 4"]
    return table(header, ([*row[:3], *(f"{each:.3f}" for each in row[3:])] for row in rows))


def warm_nights(orders: pd.DataFrame, first: date) -> str:
    model, last, moved, rows = DensityPeaks(warm_start=True), None, [], []
    for night in range(_NIGHTS):
        customers = last_order_table(orders, day := first + timedelta(night))
        ids = pd.Series(model.set_params(day=day).fit(customers).stable_labels_, customers.index)
        moved += [] if last is None else [np.mean(ids[last.index] != last)]
        last = ids
        if night and not night % _NIGHTS_A_ROW:
            spend = next_spend(orders, day, customers.index)
            fresh = DensityPeaks(day=day).fit_predict(customers)
            scores = (f"{explained(spend, labels):.3f}" for labels in (ids, fresh))
            recent = moved[-_NIGHTS_A_ROW:]
            moves = f"{np.median(recent):.1%}", f"{max(recent):.1%}"
            rows.append([night + 1, model.n_clusters_, *scores, *moves])
    header = ["Night", "Groups", "Warm", "Fresh fit", "Moved in a night, median", "at most"]
    return table(header, rows) + "\n\nThe last night's names: " + "; ".join(model.names_) + "."


def measure(data: Path) -> str:
    """The tables, in Markdown. `data` has the folder `customers`."""
    orders = pd.read_csv(data / "customers/retail_orders.csv", parse_dates=["ordered_at"])
    return "\n\n".join([fresh_fits(orders, _DAYS), warm_nights(orders, date(2011, 5, 4))])
