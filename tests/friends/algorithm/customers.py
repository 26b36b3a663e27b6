"""Small tables with three kinds of customer."""

import numpy as np
import pandas as pd

# Three groups that a test can move among these places.
PLACES = np.array([[0, 0], [20, 0], [0, 20], [20, 20], [40, 40]])
OFFSETS = np.random.default_rng(0).normal(size=(600, 2))
GROUP = np.arange(600) % 3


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
