"""Small tables with three kinds of customer."""

import json

import numpy as np
import pandas as pd

# Three groups that a test can move among these places.
PLACES = np.array([[0, 0], [20, 0], [0, 20], [20, 20], [40, 40]])
OFFSETS = np.random.default_rng(0).normal(size=(600, 2))
GROUP = np.arange(600) % 3
TASTES = ["golf wine opera art cars", "games anime code chess pizza", "yoga tea hiking dogs books"]


def customers(rows=300, seed=0):
    """Return the table, and each row's kind."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    age = np.array([900, 500, 40])[kind] + random.integers(-30, 30, rows)
    table = {
        "spend": (np.array([20, 300, 9000])[kind] * random.lognormal(0, 0.3, rows)).round(2),
        "open_rate": (np.array([0.1, 0.8, 0.5])[kind] + random.normal(0, 0.02, rows)).round(3),
        "plan": np.array(["free", "plus", "team"])[kind],
        "joined": (np.datetime64("2026-01-10") - age).astype(str),
        "newsletter": random.choice(["yes", "no"], rows),
        "email": [f"user{at}@example.com" for at in range(rows)],
        "shop_id": random.integers(0, 99, rows),
        "site": "main",
        "fax": None,
    }
    return pd.DataFrame(table), kind


def site_columns(rows=600, seed=0):
    """Return three clean groups in `visits` and `age`, with columns that could spoil them."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    city = random.integers(3, size=rows)
    seen = (
        np.datetime64("2025-12-31") - np.array([0, 200, 400])[kind] + random.integers(-9, 9, rows)
    )
    tags = np.array(TASTES)[kind]
    longitude = random.normal(np.array([180, 170, 160])[kind], 0.5)
    table = {
        "visits": random.normal(np.array([20, 60, 100])[kind], 3).round(),
        "age": random.normal(np.array([60, 20, 40])[kind], 2).round(),
        "phone": np.array([212, 415, 773])[city] * 10**7 + random.integers(10**7, size=rows),
        "zip_code": np.array([10001, 60601, 94102])[city] + random.integers(9, size=rows),
        "pdays": np.where(random.random(rows) < 0.7, 999, random.integers(30, size=rows)),
        "income": np.where(city == 0, -1, random.normal(50_000 + 20_000 * kind, 3000).round()),
        "last_seen": np.char.replace(seen.astype(str), "-", "").astype(int),
        "tags": [
            json.dumps(random.permutation(each.split())[: random.integers(2, 5)].tolist())
            for each in tags
        ],
        "usage": np.array(["Low", "Medium", "High"])[kind],
        "rank": np.array(["cadet", "mate", "captain"])[kind],
        "longitude": ((longitude + 180) % 360 - 180).round(4),
    }
    return pd.DataFrame(table), kind


def orders(customers=700, seed=0):
    """Return the orders of 2025. Each customer has a rate and a basket, and may stop for good."""
    random = np.random.default_rng(seed)
    rate, basket = random.gamma(1.2, 8, customers), random.lognormal(4, 0.7, customers)
    buyer = np.arange(customers).repeat(random.poisson(rate))
    day = random.integers(365, size=len(buyer))
    table = {
        "customer_id": buyer,
        "ordered_at": np.datetime64("2025-01-01") + day,
        "amount": (basket[buyer] * random.lognormal(0, 0.4, len(buyer))).round(2),
    }
    return pd.DataFrame(table)[day < random.exponential(600, customers)[buyer]]
