"""What the steps of the title topics tell each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from peakflow.summaries import Cluster, LoopSummary, ResultSummary, Round, StartSummary, Summary

MODEL = "model.npz"  # what `describe` writes, and the result keeps
SHOWN_STORIES = 100  # the largest, for the report; with their samples, more would swell it


@dataclass(frozen=True, kw_only=True)
class VectorizeSummary(StartSummary):
    step = "vectorize"
    distinct: int
    warm: bool = False
    # Numbers aside: the share of the rows that are the commonest title, and distinct titles a row.
    commonest: float = 0.0
    variety: float = 0.0


@dataclass(frozen=True, kw_only=True)
class KMeansRound(Round):
    moved: int


@dataclass(frozen=True, kw_only=True)
class KMeansSummary(LoopSummary):
    step = "kmeans"
    rounds: Sequence[KMeansRound] = ()
    converged: bool = False
    # These are filled in when the loop is done.
    rows: int = 0
    center_sizes: list[int] = field(default_factory=list)  # of topics and other centres
    sizes: list[int] = field(default_factory=list)
    reasons: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class DescribedStory:
    story_id: int
    size: int
    first_day: date
    representative: str
    keywords: list[str]
    samples: list[str]


@dataclass(frozen=True, kw_only=True)
class StoriesSummary(Summary):
    step = "stories"
    count: int
    rows: int  # those that have a story
    largest: list[DescribedStory]


@dataclass(frozen=True, kw_only=True)
class DescribedTopic(Cluster):
    representative: str
    keywords: list[str]
    samples: list[str]
    is_section: bool = False


@dataclass(frozen=True, kw_only=True)
class DescribeSummary(ResultSummary):
    step = "describe"
    clusters: Sequence[DescribedTopic]
    # What was set aside: the rows with markup, and the rows with each piece of boilerplate.
    marked_up: int = 0
    boilerplate: dict[str, int] = field(default_factory=dict)
    # As `VectorizeSummary` has them.
    commonest: float = 0.0
    variety: float = 0.0

    @property
    def metrics(self) -> dict[str, Any]:
        return {"variety": self.variety}
