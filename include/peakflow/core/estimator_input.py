"""Convert the tables and parameters that an estimator is given, so that it reads one kind."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import pyarrow as pa


def as_pandas(data: Any) -> Any:
    """Convert an Arrow or polars table or column. Return anything else as it is.

    Whole numbers with a NULL among them stay whole, since a float would round a long id.
    """
    if isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    elif isinstance(data, pa.Array):
        data = pa.chunked_array([data])
    native = nw.from_native(data, allow_series=True, pass_through=True)
    if native is data or native.implementation.is_pandas():
        return data
    if isinstance(native, nw.LazyFrame):
        native = native.collect()
    return native.to_arrow().to_pandas(integer_object_nulls=True)


def python_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Turn NumPy's scalars and arrays, as a grid search passes them, into Python's own types."""
    return {name: _python_value(value) for name, value in parameters.items()}


def _python_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_python_value(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
