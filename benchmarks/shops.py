"""Score a shop's customer groups by how much of the next quarter's spend they explain."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from benchmarks.markdown import table
from peakflow import DensityPeaks

_DAYS = [date(2011, 3, 1), date(2011, 6, 1), date(2011, 9, 1)]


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


def measure(data: Path) -> str:
    """The table, in Markdown. `data` has the folder `customers`."""
    orders = pd.read_csv(data / "customers/retail_orders.csv", parse_dates=["ordered_at"])
    return fresh_fits(orders, _DAYS)
