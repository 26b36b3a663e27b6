"""Declare the summaries that the steps of the title topics pass to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from peakflow.summaries import Cluster, LoopSummary, ResultSummary, Round, StartSummary, Summary

MODEL = "model.npz"  # what `describe` writes, and the result keeps
SHOWN_STORIES = 100  # the report lists this many of the largest; more would swell it


@dataclass(frozen=True, kw_only=True)
class VectorizeSummary(StartSummary):
    step = "vectorize"
    distinct: int
    warm: bool = False
    # The commonest title's share of the rows, and the number of distinct titles per row. Titles
    # that differ only in numbers count as one.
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
    # These are copied from `VectorizeSummary`.
    commonest: float = 0.0
    variety: float = 0.0

    @property
    def metrics(self) -> dict[str, Any]:
        return {"variety": self.variety}
