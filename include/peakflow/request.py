"""What an operator and a Spark job say to each other."""

import json
from dataclasses import asdict, dataclass

from peakflow.settings import Settings

# The database URLs hold passwords, so they travel in the driver's environment alone.
SOURCE_URL = "PEAKFLOW_SOURCE_URL"
RESULTS_URL = "PEAKFLOW_RESULTS_URL"

# A job's lines for people start with one of these.
PROGRESS = "peakflow: "
REFUSED = "peakflow refused: "
FAILED = "peakflow failed: "


@dataclass(frozen=True)
class Request:
    """Where a run's jobs read and write, and with which settings. It holds no secret."""

    dag_id: str
    run_id: str
    day: str
    timezone: str
    root: str
    input: str
    output: str
    settings: Settings
    partitions: int | None = None  # None: as many as the rows call for

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Request":
        values = json.loads(text)
        return cls(**values | {"settings": Settings.parse(values["settings"])})
