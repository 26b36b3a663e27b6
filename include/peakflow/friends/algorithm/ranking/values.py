"""Read the pairs' times and the users' flags, alike for the estimator and for the jobs."""

import numpy as np
import pandas as pd

from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking.clock import UNDATED

# A flag's values as text, in lower case and without the spaces around them.
TRUE = ("true", "t", "yes", "y", "1", "1.0")
FALSE = ("false", "f", "no", "n", "0", "0.0", "")


def not_a_flag(column: str, value: object) -> InputError:
    return InputError(
        f"{column} holds {value!r}, which is neither true nor false. It takes true and false, "
        "yes and no, or 1 and 0."
    )


def times_of(values: pd.Series) -> np.ndarray:
    """Turn dates, times or their ISO text into seconds. Numbers stay, as only the order counts."""
    if not pd.api.types.is_numeric_dtype(values := values.infer_objects()):
        moments = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
        values = (moments - pd.Timestamp(0, tz="UTC", unit="s")).dt.total_seconds()
    return values.to_numpy(float, na_value=UNDATED)
