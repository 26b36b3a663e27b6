"""What the steps of the title topics tell each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from peakflow.summaries import Cluster, LoopSummary, ResultSummary, Round, StartSummary

MODEL = "model.npz"  # what `describe` writes, and the result keeps


@dataclass(frozen=True, kw_only=True)
class VectorizeSummary(StartSummary):
    step = "vectorize"
    distinct: int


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
    sizes: list[int] = field(default_factory=list)
    reasons: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class DescribedTopic(Cluster):
    representative: str
    keywords: list[str]
    samples: list[str]


@dataclass(frozen=True, kw_only=True)
class DescribeSummary(ResultSummary):
    step = "describe"
    clusters: Sequence[DescribedTopic]
