import os
import traceback

import pytest

from peakflow.core.failure import out_of_memory
from peakflow.core.server_folder import ENDED

LOCAL, CLUSTER = "local[2]", "spark://127.0.0.1:7077"
HEAP = "java.lang.OutOfMemoryError: Java heap space"
LOST = "WARN TaskSetManager: Lost task 0.0 in stage 1.0 (TID 1) (127.0.0.1 executor {}): {}"
LATER_ERROR = "peakflow failed: java.lang.NullPointerException: Cannot invoke"


@pytest.mark.parametrize(
    ("line", "exit_code", "master", "setting"),
    [
        (LOST.format("driver", HEAP), 1, LOCAL, "spark.driver.memory."),
        (f'Exception in thread "main" {HEAP}', 1, CLUSTER, "spark.driver.memory."),
        (LOST.format(0, HEAP), 1, CLUSTER, "spark.executor.memory."),
        ("Lost executor 1: Command exited with code 52", 1, CLUSTER, "spark.executor.memory."),
        ("Lost executor 1: Command exited with code 137", 1, CLUSTER, "memoryOverhead"),
        ("Container killed by YARN for exceeding physical memory limits.", 1, "yarn", "Overhead"),
        ("termination reason: OOMKilled", 1, "k8s://https://127.0.0.1", "memoryOverhead"),
        ("(1.1 GiB) is bigger than spark.driver.maxResultSize", 1, LOCAL, "maxResultSize"),
        ("pyarrow.lib.ArrowMemoryError: malloc of size 64 failed", 1, CLUSTER, "[peakflow] pool"),
        ("", -9, LOCAL, "[peakflow] pool"),
        ("", 137, CLUSTER, "[peakflow] pool"),
    ],
)
def test_running_out_of_memory_names_the_setting(line, exit_code, master, setting):
    message = out_of_memory([line, LATER_ERROR, f"{ENDED}{exit_code}"], master)
    assert setting in message
    assert "\n" not in message


def test_another_failure_is_not_blamed_on_memory():
    lines = [LOST.format(0, "OperationalError: no such column: MemoryError"), LATER_ERROR]
    assert out_of_memory(lines, CLUSTER) is None


@pytest.mark.parametrize(
    "fault", [lambda _: bytearray(2**60), lambda _: os.kill(os.getpid(), 9)], ids=["asks", "killed"]
)
def test_a_python_worker_without_memory_is_named(spark, fault):
    with pytest.raises(Exception, match="Python") as raised:
        spark.range(1, numPartitions=1).mapInArrow(fault, "id long").collect()
    lines = "".join(traceback.format_exception(raised.value)).splitlines()
    assert out_of_memory(lines, LOCAL).startswith("A Python worker")
    assert "spark.executor.memoryOverhead" in out_of_memory(lines, CLUSTER)
