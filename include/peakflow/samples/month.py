"""When the sample rows were created."""

from datetime import date

import numpy as np
import pyarrow as pa

DAYS = 30


def creation_times(rows: int, last_day: date, random: np.random.Generator) -> pa.Array:
    """Draw rising times, with an equal share on each of the `DAYS` days up to `last_day`."""
    days = np.datetime64(last_day, "D") - np.arange(rows) % DAYS
    seconds = (random.beta(3, 2.2, rows) * 86_399).astype("timedelta64[s]")  # busy afternoons
    return pa.array(np.sort(days + seconds))
