"""Declare what a run reports about its recommendations."""

from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

# The ways to rank recommendations.
LEARNT, NEAREST, COMMON_FRIENDS = "learnt", "nearest members", "common friends"
MOST_POPULAR, RECENTLY_POPULAR = "most popular", "recently popular"
# The pairs that a run hides, to measure on.
LATEST, RANDOM = "latest", "random"
MOST_OFFERED = 25  # the users whose share of all places in the lists is reported
# Recall is also given for these users, by the friends that they had.
NO_FRIEND, FEW_FRIENDS = "no friend", "1 to 3 friends"


def has_few_friends(degrees: Any) -> Any:
    """Mark the users with `FEW_FRIENDS`, given an array of their numbers of friends."""
    return (degrees >= 1) & (degrees <= 3)


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Says how a run ranked by the friendships, and how that did on the pairs that it hid."""

    method: str
    newcomers: str  # the method for users with no friend
    recall: dict[str, float]  # at 10, for each method that could be learnt and measured
    hidden_pairs: int
    measured_users: int
    coverage: float  # the share of users who are in some list
    pair_counts: dict[str, int]  # the fields of a `PairCounts`
    hold_out: str = RANDOM
    dated: bool = False
    directed: bool = False
    learnt_share: float = 1  # of the pairs; less in a table that is over the limit
    top_share: float | None = None  # of all places, held by the `MOST_OFFERED` users
    exposure: int | None = None  # the most lists that one user is in
    max_exposure: int | None = None
    list_length: int | None = None  # the setting `recommendations`
    recall_by_friends: dict[str, float] = field(default_factory=dict)  # of the published lists
    shared_columns: list[str] = field(default_factory=list)  # whose values friends tend to share
    odd_dates: int = 0  # the pairs whose dates were not believed


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Says how an earlier result's lists did on the pairs that sampled users have made since."""

    day: date  # of that result
    users: int  # those with a new pair
    offered: float  # the share of the new pairs in which either user was offered the other
    recall: float | None  # at 10, as that result measured its own
    claimed: float | None  # its own
    recall_by_friends: dict[str, float] = field(default_factory=dict)
    claimed_by_friends: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ListsSummary:
    """Holds the recommendations' part of the result's summary."""

    recommendations: int
    ranking: Ranking | None = None
    outcome: Outcome | None = None
    pairs_only_exclude: str | None = None  # "undated", if they may be of a later day than the run's
    search_recall: float | None = None  # of the search for nearest members; None if it was exact

    @property
    def list_metrics(self) -> dict[str, Any]:
        metrics = asdict(self.ranking) if self.ranking else {}
        if self.outcome:
            metrics |= {"outcome": asdict(self.outcome) | {"day": self.outcome.day.isoformat()}}
        if self.pairs_only_exclude:
            metrics |= {"method": NEAREST, "pairs_only_exclude": self.pairs_only_exclude}
        if self.search_recall is not None:
            metrics |= {"search": "approximate", "search_recall": self.search_recall}
        return metrics
