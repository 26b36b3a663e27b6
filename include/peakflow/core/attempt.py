"""Which try of which Airflow task a Spark job belongs to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attempt:
    """One try of a task. `task` identifies one task in one run, and is the same for all tries."""

    task: str
    try_number: int
