"""Choosing whether a job works in its own process or on Spark, and in how many tasks."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# One process finishes this many narrow rows before Spark's executors have started, which takes ten
# seconds or more. It needs under 1 GiB for them.
_ROWS_IN_PROCESS = 2_000_000
_ROWS_A_PARTITION = 250_000  # what one Python worker holds with ease
_ROWS_WORTH_A_TASK = 20_000  # a task with fewer rows takes longer to start than to run
# The cores to plan for under dynamic allocation. Some tasks each hold a copy of a graph or a
# model, so more of them would cost more than they gain.
_CORES_TO_GROW_TO = 64
_PROBE_ROWS = 100_000  # more than a cluster has cores


class Compute:
    """A job's partitions, and its Spark session, which `open_session` opens on first use."""

    def __init__(self, open_session: Callable[[], SparkSession], chosen: int | None = None) -> None:
        """`chosen` is the number of partitions that the user has asked for."""
        self._open_session, self._chosen = open_session, chosen
        self.partitions = chosen or 1
        self._rows_in_process: float = _ROWS_IN_PROCESS if self.partitions == 1 else 0

    @cached_property
    def spark(self) -> SparkSession:
        return self._open_session()

    @cached_property
    def cores(self) -> int:
        """Count the tasks that can run at once, or that could once the cluster has grown."""
        conf = self.spark.conf
        if str(conf.get("spark.dynamicAllocation.enabled", "")).lower() == "true":
            executors = conf.get("spark.dynamicAllocation.maxExecutors", str(_CORES_TO_GROW_TO))
            each = conf.get("spark.executor.cores", "1")
            return min(int(str(executors)) * int(str(each)), _CORES_TO_GROW_TO)
        self.spark.range(1, numPartitions=1).collect()  # waits for the executors to register
        # Spark cuts a range into one partition for each core.
        probe = self.spark.range(_PROBE_ROWS).selectExpr("spark_partition_id() AS number")
        return probe.selectExpr("max(number) + 1").collect()[0][0]

    def size_for(self, rows: int, cost: float = 1) -> int:
        """Choose the number of partitions for so many rows. With one, Spark is not needed.

        `cost` is the work for each row, as a multiple of that for a row of a few numbers.
        """
        if self._chosen or rows * cost <= _ROWS_IN_PROCESS:
            self.partitions = self._chosen or 1
        else:
            waves = math.ceil(rows / _ROWS_A_PARTITION / self.cores)
            self.partitions = max(2, min(waves * self.cores, rows // _ROWS_WORTH_A_TASK))
        self._rows_in_process = math.inf if self.partitions == 1 else rows / self.partitions
        return self.partitions

    def is_local(self, rows: int) -> bool:
        """Return whether a table fits in one partition, and so is processed in this process."""
        return rows <= self._rows_in_process
