"""Read times, flags and profile values, alike for the estimator and for the jobs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.core.names import ID_NAME
from peakflow.errors import InputError
from peakflow.friends.algorithm.ranking.clock import UNDATED
from peakflow.friends.algorithm.ranking.pairs import NOBODY
from peakflow.intake.numbers import MISSING
from peakflow.rows.shuffle import hashes_of

# A flag's values as text, in lower case and without the spaces around them.
TRUE = ("true", "t", "yes", "y", "1", "1.0")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "")
# These texts count as missing, since two users who both have no school do not share one.
_NO_VALUE = f"{MISSING}|^(unknown|other)$"
_MOST_PROFILE_COLUMNS = 16  # the most searched for shared values; every task holds each of them


def is_true(column: str, flags: pa.Array) -> pa.Array:
    """Read flags of any type, with NULL as false. `column` names them in a refusal."""
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(flags.cast(pa.string()))).fill_null("")
    if len(odd := flags.filter(pc.invert(pc.is_in(texts, pa.array(TRUE + _FALSE))))):
        raise InputError(
            f"{column} holds {odd[0].as_py()!r}, which is neither true nor false. It takes true "
            "and false, yes and no, or 1 and 0."
        )
    return pc.is_in(texts, pa.array(TRUE))


def times_of(values: pd.Series) -> np.ndarray:
    """Turn dates, times or their ISO text into seconds. Numbers are taken for seconds."""
    if not pd.api.types.is_numeric_dtype(values := values.infer_objects()):
        moments = pd.to_datetime(values, errors="coerce", utc=True, format="ISO8601")
        values = (moments - pd.Timestamp(0, tz="UTC", unit="s")).dt.total_seconds()
    return values.to_numpy(float, na_value=UNDATED)


def profile_columns(is_numeric: Mapping[str, bool], reason_columns: Sequence[str]) -> list[str]:
    """Choose the columns to search for shared values. Keys come first, and numbers last."""
    others = [name for name in is_numeric if name not in reason_columns]
    others.sort(key=lambda name: (not ID_NAME.search(name), is_numeric[name]))
    return [*dict.fromkeys(reason_columns), *others[:_MOST_PROFILE_COLUMNS]]


def value_hashes(values: pa.Array, missing_codes: Sequence[str]) -> np.ndarray:
    """Hash each value, or give `NOBODY` for a missing one, and for a number with a fraction.

    Texts that differ only in their case, or in the spaces around them, get the same hash.
    """
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        numbers = values.cast(pa.float64())
        values = pc.if_else(pc.equal(pc.floor(numbers), numbers), numbers, None)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # as for lists and raw bytes
        encoded = values.dictionary_encode()
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string())))
        codes = pa.array([code.lower() for code in missing_codes], pa.string())
        is_missing = pc.or_(pc.match_substring_regex(texts, _NO_VALUE), pc.is_in(texts, codes))
        hashes = pc.if_else(is_missing, None, (hashes_of(texts) >> 1).astype(np.int64))
        return hashes.take(encoded.indices).fill_null(NOBODY).to_numpy()
    return np.full(len(values), NOBODY)
