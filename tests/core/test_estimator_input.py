import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from peakflow.core.estimator_input import as_pandas

COLUMNS = {"id": [2**62 + 1, None], "plan": ["free", None], "spend": [1.5, 2.0]}


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pl.DataFrame, pl.LazyFrame])
def test_a_table_keeps_its_names_and_its_long_ids(make):
    frame = as_pandas(make(COLUMNS))
    assert list(frame) == list(COLUMNS)
    assert frame.iloc[0].tolist() == [2**62 + 1, "free", 1.5]
    assert frame.iloc[1].isna().tolist() == [True, True, False]


@pytest.mark.parametrize("column", [pl.Series(["a", "b"]), pa.chunked_array([["a"], ["b"]])])
def test_a_column_becomes_a_series(column):
    assert as_pandas(column).tolist() == ["a", "b"]


@pytest.mark.parametrize("data", [pd.DataFrame(COLUMNS), pd.Series([1]), np.ones(2), ["a"], None])
def test_other_input_is_left_alone(data):
    assert as_pandas(data) is data
