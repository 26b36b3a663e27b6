"""What the steps of the friend groups tell each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from peakflow.summaries import Cluster, LoopSummary, ResultSummary, Round, StartSummary


@dataclass(frozen=True, kw_only=True)
class DecisionGraph:
    """The centres, and the other landmarks that stand out most."""

    id: list[str]
    density: list[float]
    separation: list[float]
    center: list[bool]


@dataclass(frozen=True, kw_only=True)
class Cores:
    """How the rows stand before the first round."""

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
    """A column's 10th, 50th and 90th percentile."""

    low: float
    median: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Group(Cluster):
    center_id: str
    profile: dict[str, Percentiles]


@dataclass(frozen=True, kw_only=True)
class RecommendSummary(ResultSummary):
    step = "recommend"
    clusters: Sequence[Group]
    recommendations: int
