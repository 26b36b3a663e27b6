"""When the sample rows were created."""

from datetime import date

import numpy as np
import pyarrow as pa

DAYS = 30


def creation_times(rows: int, last_day: date, random: np.random.Generator) -> pa.Array:
    """Draw rising times, with an equal share on each of the `DAYS` days up to `last_day`."""
    return pa.array(np.sort(times_on(last_day, np.arange(rows) % DAYS, random)))


def times_on(last_day: date, days_ago: np.ndarray, random: np.random.Generator) -> np.ndarray:
    seconds = random.beta(3, 2.2, len(days_ago)) * 86_399  # busy afternoons
    return np.datetime64(last_day, "D") - days_ago + seconds.astype("timedelta64[s]")
