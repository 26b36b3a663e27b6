"""The summaries in which each step describes its output to later steps and to the report.

A summary is stored as `_peakflow/<step>.json` in the run's folder. Stored summaries must stay
readable, so a new field needs a default.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, ClassVar, Literal


@dataclass(frozen=True, kw_only=True)
class Summary:
    step: ClassVar[str]
    stamp: str = ""  # new each time that the step saves, so later steps can tell a rerun

    @property
    def is_finished(self) -> bool:
        return True

    @property
    def lets_run_continue(self) -> bool:
        return self.is_finished


@dataclass(frozen=True, kw_only=True)
class PreviousSummary(Summary):
    """The earlier result that `prepare` chose for a warm start."""

    step = "previous"
    result_id: str
    day: date
    stable_ids: dict[int, int]  # by cluster number
    signatures: dict[int, Any] = field(default_factory=dict)  # also by cluster number
    folder: str | None = None  # the folder of its run, which retention keeps for the latest result
    read_at: datetime | None = None  # when the oldest rows that this run takes over were read
    notice: str | None = None  # why the run started afresh after all


@dataclass(frozen=True, kw_only=True)
class ExportSummary(Summary):
    step = "export"
    table: str
    rows: int
    columns: list[str]
    id_column: str
    id_kind: str
    read_at: datetime | None = None  # in UTC; retention counts from here
    # For each kind of id column that cannot hold all these ids, an id that does not fit.
    odd_ids: dict[str, str] | None = None
    trailing_spaces_matter: bool = False  # whether two ids differ only in trailing spaces
    links: dict[str, int] = field(default_factory=dict)  # the rows of each linked table
    left_out: dict[str, str] = field(default_factory=dict)  # why a column was not copied
    undated: int = 0  # the rows that were not copied, because `date_column` gives them no date

    @property
    def lets_run_continue(self) -> bool:
        return self.rows > 0


@dataclass(frozen=True, kw_only=True)
class StartSummary(Summary):
    """The summary of the step that chooses a loop's starting centres."""

    k: int
    rows: int


@dataclass(frozen=True, kw_only=True)
class Round:
    round: int
    seconds: float


@dataclass(frozen=True, kw_only=True)
class LoopSummary(Summary):
    """A loop's checkpoint after its last whole round."""

    rounds: Sequence[Round] = ()
    done: bool = False
    basis: str = ""  # a digest of the input and the settings that the rounds were run on

    @property
    def is_finished(self) -> bool:
        return self.done


@dataclass(frozen=True, kw_only=True)
class Cluster:
    cluster: int  # its number within the result, from 0
    size: int
    signature: Any  # the JSON value by which the next result recognises this cluster
    name: str = ""
    miscellaneous: bool = False  # its rows have little in common, so the report folds it away
    # After a warm start, the stable ids that it keeps, that it split from, and that merged into it.
    continues: int | None = None
    split_from: int | None = None
    absorbed: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Map:
    """A sample of the rows in two dimensions."""

    x: list[float] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    cluster: list[int | None] = field(default_factory=list)
    label: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ResultSummary(Summary):
    """The summary of a pipeline's last step: the result, for the gates, ledger and report."""

    rows: int
    clusters: Sequence[Cluster]
    reasons: dict[str, int] = field(default_factory=dict)  # the rows without a cluster, by reason
    rounds: Sequence[Round] = ()
    converged: bool = True
    map: Map = field(default_factory=Map)
    warm: bool = False  # whether it was built on the previous result
    quiet: list[int] = field(default_factory=list)  # stable ids that it keeps, with no rows tonight

    @property
    def metrics(self) -> dict[str, Any]:
        """Return the run's own measurements, as JSON values for the ledger."""
        return {}


@dataclass(frozen=True)
class Gate:
    name: str
    outcome: Literal["passed", "failed", "not applied"]
    finding: str
    override: str


@dataclass(frozen=True, kw_only=True)
class CheckSummary(Summary):
    step = "check"
    gates: list[Gate]

    @property
    def failed(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.outcome == "failed"]

    @property
    def lets_run_continue(self) -> bool:
        return not self.failed


@dataclass(frozen=True)
class Change:
    """A row of the `changes` view."""

    id: int
    status: str
    size: int
    previous_size: int
    name: str | None = None
    split_from: int | None = None
    merged_into: int | None = None


@dataclass(frozen=True, kw_only=True)
class PublishSummary(Summary):
    step = "publish"
    result_id: str
    ids: dict[int, int]  # each cluster's stable id, by its number
    previous_day: date | None
    changes: list[Change]
    # The stable id of each subcluster that publishing renumbered, by its id in the run's files.
    renumbered: dict[int, int] = field(default_factory=dict)
    notice: str | None = None  # why it could not build on the result before it
