"""Send a model to the executors once."""

import pickle
from typing import Any, TypeVar, cast

from pyspark import Broadcast
from pyspark.sql import SparkSession

T = TypeVar("T")


def broadcast(spark: SparkSession, value: T) -> Broadcast[T]:
    return spark.sparkContext.broadcast(cast(T, _Pickled(value)))


class _Pickled:
    """Unpickles as the value. With I/O encryption on, PySpark cannot pickle large arrays itself."""

    def __init__(self, value: object) -> None:
        self._content = pickle.dumps(value)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._content,)
