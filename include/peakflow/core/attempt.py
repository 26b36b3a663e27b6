"""Which try of which Airflow task a Spark job belongs to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attempt:
    """`task` is the same for all tries of one task in one run, and for nothing else."""

    task: str
    try_number: int
