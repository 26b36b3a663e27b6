"""Which try of which Airflow task a Spark job belongs to."""

import json
from dataclasses import asdict, dataclass

# The environment variable with the pid and start time of the process that submitted a job.
SUBMITTER = "PEAKFLOW_SUBMITTER"


@dataclass(frozen=True)
class Attempt:
    """`task` is the same for all tries of one task in one run, and for nothing else."""

    task: str
    try_number: int

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Attempt":
        return cls(**json.loads(text))
