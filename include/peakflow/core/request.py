"""What an operator passes to a Spark job: the run's request, and which try of the task it is."""

from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any

# The names of a job's secrets, which its operator hands it in memory.
SOURCE_URL, RESULTS_URL = "source_url", "results_url"

DEFAULT_SOURCE_CONN_ID = "peakflow_db"


@dataclass(frozen=True, kw_only=True)
class Request:
    """Everything that a run's first task resolved for the later tasks. It holds no secret."""

    pipeline: str  # the pipeline's name
    settings: Any  # an instance of the pipeline's settings
    dag_id: str
    run_id: str
    task_group: str = ""  # set if the pipeline is a task group in another DAG
    day: date
    is_past_day: bool = False  # if so, rows without a date may be newer than the day
    timezone: str
    source_conn_id: str = DEFAULT_SOURCE_CONN_ID
    results_conn_id: str | None = None
    root: str
    has_own_root: bool = False  # whether the DAG names a root; the site's root may move
    input: str
    output: str
    columns: list[str] | None = None  # to export; None for a lake, which only Spark can see
    left_out: dict[str, str] = field(default_factory=dict)  # why a column is not exported
    builds_on: str | None = None  # the id of the result that a warm start builds on
    partitions: int | None = None  # None: as many as the rows call for

    def dump(self) -> dict[str, Any]:
        """Return the request as JSON values, for XCom."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "settings": self.settings.model_dump(mode="json"),
            "day": self.day.isoformat(),
        }

    @property
    def instance(self) -> str:
        """Return a name for the run's DAG or task group. No DAG id can contain its `@`."""
        return f"{self.dag_id}@{self.task_group}" if self.task_group else self.dag_id


@dataclass(frozen=True)
class Attempt:
    """One try of a task. `task` identifies one task in one run, and is the same for all tries."""

    task: str
    try_number: int
