"""Declare what a run reports about its recommendations."""

from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

# The ways to rank recommendations.
LEARNT, NEAREST, COMMON_FRIENDS = "learnt", "nearest members", "common friends"
MOST_POPULAR, RECENTLY_POPULAR = "most popular", "recently popular"
# The ways to choose the pairs that a run hides in order to measure its recall.
LATEST, RANDOM = "latest", "random"
MOST_OFFERED = 25  # the report gives the share of all offers that go to this many top users
# Recall is also reported for these two sets of users, named by how many friends they had.
NO_FRIEND, FEW_FRIENDS = "no friend", "1 to 3 friends"


def has_few_friends(degrees: Any) -> Any:
    """Mark the users with `FEW_FRIENDS`, given an array of their numbers of friends."""
    return (degrees >= 1) & (degrees <= 3)


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Records how the lists were ranked, and how well they found the pairs that the run hid."""

    method: str
    newcomers: str  # the method for users with no friend
    recall: dict[str, float]  # recall at 10 of each method that could be learnt and measured
    hidden_pairs: int
    measured_users: int
    pair_counts: dict[str, int]  # the rows of the friends table, by kind
    coverage: float = 0  # the share of users who are in some list
    hold_out: str = RANDOM
    dated: bool = False
    directed: bool = False
    learnt_share: float = 1  # the share of the pairs learnt from; under 1 in a very large table
    top_share: float | None = None  # the share of all offers that go to the `MOST_OFFERED` users
    exposure: int | None = None  # the most lists that one user is in
    max_exposure: int | None = None
    list_length: int | None = None  # the setting `recommendations`
    recall_by_friends: dict[str, float] = field(default_factory=dict)  # for the published lists
    shared_columns: list[str] = field(default_factory=list)  # columns in which friends often agree
    odd_dates: int = 0  # the number of pairs whose dates were ignored as implausible


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Records how well an earlier result's lists predicted sampled users' later friendships."""

    day: date  # the earlier result's day
    users: int  # the sampled users who have made a new pair
    offered: float  # the share of the new pairs in which either user was offered the other
    recall: float | None  # the achieved recall at 10, measured as the earlier result measured it
    claimed: float | None  # the recall that the earlier result reported for itself
    recall_by_friends: dict[str, float] = field(default_factory=dict)
    claimed_by_friends: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ListsSummary:
    """Holds the recommendations' part of the result's summary."""

    recommendations: int
    ranking: Ranking | None = None
    outcome: Outcome | None = None
    # Is "undated" if the pairs may be later than the run's day, and so were used only to keep
    # existing friends out of the lists.
    pairs_only_exclude: str | None = None
    search_recall: float | None = None  # the neighbour search's recall; None if it was exact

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
