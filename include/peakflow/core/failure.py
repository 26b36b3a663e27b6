"""Say in one line why a Spark job failed."""

import re
import signal
import traceback
from collections.abc import Iterable

from peakflow.core.server_folder import ENDED
from peakflow.errors import InputError

_LONGEST_CAUSE = 1000  # characters; the whole trace is in the log
_REFUSED, _FAILED = "peakflow refused: ", "peakflow failed: "

# Signs of too little memory, in the output of `spark-submit`.
_KILLED = re.compile(rf"^{ENDED}({-signal.SIGKILL}|{128 + signal.SIGKILL})$")
_HEAP = re.compile(r"OutOfMemory(Error|Exception)\b")
_LOST_TASK = re.compile(r"Lost task .* executor \d+\)")
_EXECUTOR_HEAP = re.compile(r"(exited with code|[Ee]xit (code|status):?) 52\b")
_EXECUTOR_KILLED = re.compile(
    r"(exited with code|[Ee]xit (code|status):?) 137\b|OOMKilled|exceeding (physical )?memory limit"
)
_PYTHON = re.compile(r"^\s*[\w.]*(?<!OutOf)MemoryError\b")
_IN_PYTHON_WORKER = re.compile(r"PythonException")
_WORKER_KILLED = re.compile(r"Python worker exited unexpectedly")
_RESULT_SIZE = re.compile(r"is bigger than spark\.driver\.maxResultSize")
_NO_ROOM_FOR_JVM = re.compile(r"insufficient memory for the Java Runtime|Could not reserve enough")

_MORE_FOR_THE_DRIVER = (
    "Give Airflow's worker more memory, or lower the slots of [peakflow] pool, so that fewer jobs "
    "run at once."
)


def refusal(error: Exception) -> str | None:
    """Return the message of an InputError from the driver or a task, or None for other errors."""
    if isinstance(error, InputError):
        return str(error)
    _, found, rest = str(error).partition("peakflow.errors.InputError: ")
    return rest.splitlines()[0] if found else None


def cause(error: Exception) -> str:
    """Return the root cause from a traceback that has passed through Python workers and the JVM."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    named = [line for line in lines if re.search(r"(Error|Exception)\)?: |^\s*details = ", line)]
    return (named[-1:] or lines or [repr(error)])[0].strip()[:_LONGEST_CAUSE]


def report(error: Exception) -> str:
    """Return the line that a script run by `spark-submit` prints last when it fails."""
    if message := refusal(error):
        return _REFUSED + " ".join(message.splitlines())
    traceback.print_exception(error)
    return _FAILED + cause(error)


def reported(lines: Iterable[str]) -> Exception | None:
    """Return the error that a script printed with `report`, or None if its output has none."""
    for line in map(str.rstrip, lines):
        if line.startswith(_REFUSED):
            return InputError(line.removeprefix(_REFUSED))
        if line.startswith(_FAILED):
            return RuntimeError(line.removeprefix(_FAILED))
    return None


def out_of_memory(lines: Iterable[str], master: str) -> str | None:
    """Return where a failed job ran out of memory and which setting to raise, or else None.

    The job's output is searched, because a JVM that is out of memory may die before the job sees an
    error, or may raise only a later one, such as a NullPointerException.
    """
    output, is_local = list(lines), master.startswith("local")

    def seen(*signs: re.Pattern[str]) -> bool:
        return any(all(sign.search(line) for sign in signs) for line in output)

    for_python = (
        "Raise [peakflow] partitions, or give the machine more memory."
        if is_local
        else _advice("spark.executor.memoryOverhead", "spark.executor.pyspark.memory if it is set")
    )
    if seen(_RESULT_SIZE):
        return f"The driver refused a large result. {_advice('spark.driver.maxResultSize')}"
    if not is_local and (seen(_EXECUTOR_HEAP) or seen(_LOST_TASK, _HEAP)):
        return f"An executor ran out of memory. {_advice('spark.executor.memory')}"
    if seen(_HEAP):
        return f"The driver ran out of memory. {_advice('spark.driver.memory')}"
    if seen(_PYTHON) and seen(_IN_PYTHON_WORKER):
        return f"A Python worker ran out of memory. {for_python}"
    if seen(_PYTHON) or seen(_NO_ROOM_FOR_JVM):
        return f"The driver's machine ran out of memory. {_MORE_FOR_THE_DRIVER}"
    if seen(_KILLED):
        return f"The driver was killed, most likely for lack of memory. {_MORE_FOR_THE_DRIVER}"
    if seen(_EXECUTOR_KILLED):
        return f"An executor was killed, most likely for lack of memory. {for_python}"
    if seen(_WORKER_KILLED):
        return f"A Python worker died, most likely for lack of memory. {for_python}"
    return None


def _advice(*settings: str) -> str:
    return f"In [peakflow] spark_conf, raise {', and '.join(settings)}."
