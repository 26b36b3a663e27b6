"""What an operator and a Spark job say to each other."""

from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any

# The names of a job's secrets, which its operator hands it in memory.
SOURCE_URL, RESULTS_URL = "source_url", "results_url"

DEFAULT_SOURCE_CONN_ID = "peakflow_db"


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that a run's first task settled for the tasks after it. It holds no secret."""

    pipeline: str  # its name
    settings: Any  # an instance of the pipeline's settings
    dag_id: str
    run_id: str
    task_group: str = ""  # where a DAG holds the pipeline as a task group
    day: date
    is_past_day: bool = False  # so that rows without a date may be of a later day
    timezone: str
    source_conn_id: str = DEFAULT_SOURCE_CONN_ID
    results_conn_id: str | None = None
    root: str
    has_own_root: bool = False  # and not the site's, which may move
    input: str
    output: str
    columns: list[str] | None = None  # to export; None for a lake, which only Spark can see
    left_out: dict[str, str] = field(default_factory=dict)  # why each other column is not
    builds_on: str | None = None  # the id of the result that a warm start builds on
    partitions: int | None = None  # None: as many as the rows call for

    def dump(self) -> dict[str, Any]:
        """As JSON, for XCom."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "settings": self.settings.model_dump(mode="json"),
            "day": self.day.isoformat(),
        }

    @property
    def instance(self) -> str:
        """The DAG or task group that the run is of. No DAG id holds an `@`."""
        return f"{self.dag_id}@{self.task_group}" if self.task_group else self.dag_id
