"""Declare the summaries that the steps of the friend groups pass to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from peakflow.friends.recommendation_summary import ListsSummary
from peakflow.summaries import Cluster, LoopSummary, ResultSummary, Round, StartSummary

MODEL = "groups.npz"  # the groups' state, which is kept with the result
IMPUTED = "imputed"  # appears in a column's treatment if some of its values were imputed
# A column is broken if the share of the rows that lack it rises by more than this in a night.
BROKEN_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class DecisionGraph:
    """Holds the decision graph's points: the centres, and the landmarks that stand out most."""

    id: list[str]
    density: list[float]
    separation: list[float]
    center: list[bool]


@dataclass(frozen=True, kw_only=True)
class Cores:
    """Records the state of the classification before its first round."""

    clustered: int
    unclustered: int
    least_gap: float | None


@dataclass(frozen=True, kw_only=True)
class CentersSummary(StartSummary):
    step = "find_centers"
    columns: list[str]
    scaling: dict[str, Any]  # the fields of a `Scaling`
    spans: dict[str, Any]  # the distances that the thresholds are made from
    center_ids: list[str]
    start: Cores
    unusable: int
    graph: DecisionGraph
    readings: list[dict[str, Any]] = field(default_factory=list)  # the fields of each `Column`
    treatments: dict[str, str] = field(default_factory=dict)  # how each column was used, in words
    left_out: dict[str, str] = field(default_factory=dict)  # why `*` did not take a column
    natural: bool = True  # True for natural groups, and False for segments
    chained: bool = True  # whether a row may join a group through rows that are not landmarks
    names: list[str] = field(default_factory=list)
    stability: list[float] = field(default_factory=list)
    # After a warm start, the number of last night's group that each group continues.
    origins: list[int | None] | None = None
    missing: dict[str, float] = field(default_factory=dict)  # the share of rows lacking each column

    @property
    def has_features(self) -> bool:
        """False if the users have only friendships. They then have one unnamed column of zeros."""
        return self.columns != [""]


@dataclass(frozen=True, kw_only=True)
class ClassifyRound(Round):
    threshold: float
    clustered: int
    unclustered: int


@dataclass(frozen=True, kw_only=True)
class ClassifySummary(LoopSummary):
    step = "classify"
    rounds: Sequence[ClassifyRound] = ()
    least_gap: float | None = None


@dataclass(frozen=True)
class Percentiles:
    """Holds a column's 10th, 50th and 90th percentile, and its mean."""

    low: float
    median: float
    high: float
    mean: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group(Cluster):
    center_id: str
    profile: dict[str, Percentiles]
    shares: dict[str, dict[str, float]] = field(default_factory=dict)  # of each category's levels
    kind: str | None = None  # `natural` or `segment`
    stability: float | None = None


@dataclass(frozen=True, kw_only=True)
class RecommendSummary(ListsSummary, ResultSummary):
    step = "recommend"
    clusters: Sequence[Group]
    missing: dict[str, float] = field(default_factory=dict)  # copied from `CentersSummary`

    @property
    def metrics(self) -> dict[str, Any]:
        return self.list_metrics | ({"missing": self.missing} if self.missing else {})
