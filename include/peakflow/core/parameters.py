"""Read an estimator's parameters as the Python values that the settings expect."""

from collections.abc import Mapping
from typing import Any


def python_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Turn NumPy's scalars and arrays, as a grid search passes them, into Python's own types."""
    return {name: _python_value(value) for name, value in parameters.items()}


def _python_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_python_value(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
