"""Turn each user's scored candidates into a list of offers, each with a reason."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from peakflow.friends import reasons
from peakflow.friends.algorithm.lists.exposure import admit, fill
from peakflow.friends.algorithm.ranking.candidates import (
    candidates_needed,
    in_batches,
)
from peakflow.friends.algorithm.ranking.categories import Category
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.graph import places_in_rows, slices_by_cost
from peakflow.friends.algorithm.ranking.methods import Method, best_columns, similarity
from peakflow.friends.algorithm.ranking.pairs import pack
from peakflow.friends.recommendation_summary import MOST_OFFERED

_POPULAR_QUANTILE = 0.9  # a popular user has more friends than this share of all users
# Under a cap, lists are made in waves of this many candidates, which take some 200 MiB.
_CANDIDATES_A_WAVE = 2_500_000
_FRIENDS_A_TABLE = 1_000_000  # the friends searched at once for mutual ones

# A possible row of a list, with what the search for candidates knows of its reason.
_OFFER = np.dtype(
    [("user", "i4"), ("friend", "i4"), ("score", "f8"), ("is_nearest", "?"), ("is_wider", "?")]
)


@dataclass(frozen=True)
class Lists:
    """Makes tables in the view's columns, with users' numbers in place of ids."""

    community: Community
    method: Method
    count: int
    max_exposure: int | None = None
    introduced: np.ndarray | None = None  # the newcomer to offer to each user, or `NOBODY`
    reason_categories: Sequence[Category] = ()  # the columns that a reason may name

    def of(self, users: np.ndarray) -> Iterator[pa.Table]:
        """Yield the lists of `users`, whose numbers must rise. A cap needs all the users."""
        if self.max_exposure is None:
            return (self._table(each) for each in self._offers(users, self.count))
        return self._capped(users, self.max_exposure)

    def _offers(self, users: np.ndarray, most: int | None) -> Iterator[np.ndarray]:
        """Yield each user's `most` best candidates, in order."""
        introduced = self.introduced if self.count > 1 else None
        for candidates in in_batches(self.community, users, self.count, introduced):
            batch, scores = candidates.users, self.method.scores(self._features, candidates)
            if introduced is not None:
                is_introduced = candidates.others == introduced[batch, None]
                scores = _with_place_for(is_introduced, scores, candidates.valid, self.count)
            columns = best_columns(scores, candidates.valid, most)
            rows, places = np.nonzero(np.take_along_axis(candidates.valid, columns, axis=1))
            chosen = rows, columns[rows, places]
            paths = candidates.sums.get("three_steps", np.zeros(scores.shape))
            grounds = candidates.is_nearest[chosen], paths[chosen] > 0
            fields = [batch[rows], candidates.others[chosen], scores[chosen], *grounds]
            yield np.rec.fromarrays(fields, dtype=_OFFER).view(np.ndarray)

    def _capped(self, users: np.ndarray, cap: int) -> Iterator[pa.Table]:
        """Make the lists under a cap, keeping each user in the lists where they score best."""
        community, eligible = self.community, self.community.eligible
        # If the cap leaves too few places, all lists are shorter, so that none is empty.
        count = min(self.count, max(cap * np.count_nonzero(eligible) // len(users), 1))
        waves = math.ceil(len(users) * candidates_needed(self.count) / _CANDIDATES_A_WAVE)
        left, done = eligible * cap, 0
        for wave in np.array_split(users, waves):
            done += len(wave)
            # Each wave uses only its share of a user's cap, and leaves the rest to later waves.
            kept = cap * (len(users) - done) // len(users)
            offers = np.concatenate(list(self._offers(wave, None)))
            offers = offers[np.argsort(offers["user"], kind="stable")]
            offers = offers[np.lexsort((places_in_rows(offers["user"]), -offers["score"]))]
            wanted, room = np.zeros(len(users), int), left - kept
            wanted[wave] = count
            offers = offers[admit(offers["user"], offers["friend"], wanted, room)]
            left = room + kept
            offers = np.append(offers, self._filling(offers, wanted, left))
            offers = offers[np.argsort(offers["user"], kind="stable")]
            parts = slices_by_cost(community.pairs.degrees[offers["user"]], _FRIENDS_A_TABLE)
            yield from (self._table(offers, part) for part in list(parts) or [slice(0)])

    def _filling(self, offers: np.ndarray, wanted: np.ndarray, room: np.ndarray) -> np.ndarray:
        """Return offers with a score of 0 for the users whose candidates had too little room."""
        made = pack(offers["user"], offers["friend"])

        def allows(users: np.ndarray, others: np.ndarray) -> np.ndarray:
            return self.community.may_offer(users, others) & ~np.isin(pack(users, others), made)

        users, others = fill(wanted, room, allows)
        filling = np.zeros(len(users), _OFFER)
        filling["user"], filling["friend"] = users, others
        return filling

    def _table(self, offers: np.ndarray, part: slice = slice(None)) -> pa.Table:
        community = self.community
        positions = (np.arange(len(offers)) - offers["user"].searchsorted(offers["user"]))[part] + 1
        offers = offers[part]
        user, friend, is_wider = offers["user"], offers["friend"], offers["is_wider"]
        mutual = community.mutual_friends(user, friend)
        grounds = self._same_values(user, friend)
        grounds |= {reasons.SIMILAR: offers["is_nearest"], reasons.POPULAR: self._popular[friend]}
        if community.directed:
            said = _reasons(mutual, reasons.followed_by, grounds)
            said = pc.if_else(community.pairs.are_friends(friend, user), reasons.FOLLOWS_YOU, said)
        else:
            said = _reasons(
                mutual, reasons.friends_in_common, grounds | {reasons.WIDER_CIRCLE: is_wider}
            )
        return pa.table(
            {
                "id": user,
                "friend_id": friend,
                "position": pa.array(positions, pa.int32()),
                "distance": pa.array(community.distances(user, friend), from_pandas=True),
                "score": offers["score"],
                "mutual_friends": pa.array(mutual, pa.int32()),
                "reason": said,
            }
        )

    def _same_values(self, users: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """Mark, for each column that may be named, the pairs whose rarest shared value is in it."""
        shared = {each.name: each.shared(users, others) for each in self.reason_categories}
        rarest = np.max(list(shared.values()), axis=0, initial=0)
        return {reasons.same(name): (each == rarest) & (each > 0) for name, each in shared.items()}

    @cached_property
    def _features(self) -> PairFeatures:
        return PairFeatures(self.community)

    @cached_property
    def _popular(self) -> np.ndarray:
        degrees = self.community.followers.degrees
        return degrees > max(np.quantile(degrees, _POPULAR_QUANTILE), 1)


def _with_place_for(
    is_introduced: np.ndarray, scores: np.ndarray, valid: np.ndarray, count: int
) -> np.ndarray:
    """Raise the score of each row's introduced candidate just enough to be in the list."""
    rows, columns = np.nonzero(is_introduced)
    last = np.sort(np.where(valid[rows], scores[rows], 0))[:, -count]
    scores[rows, columns] = np.maximum(scores[rows, columns], np.nextafter(last, np.inf))
    return scores


def with_similarity(nearest: Any) -> Any:
    """Add the last three of the view's columns to a table or a batch of nearest members."""
    size, scores = len(nearest), similarity(nearest["distance"].to_numpy())
    return (
        nearest.append_column("score", pa.array(scores))
        .append_column("mutual_friends", pa.array(np.zeros(size, np.int32)))
        .append_column("reason", pa.repeat(reasons.SIMILAR, size))
    )


def concentration(exposures: np.ndarray, users: int) -> dict[str, Any]:
    """Measure how evenly users are offered, given the number of lists that each one is in."""
    most = np.sort(exposures)[-MOST_OFFERED:]
    return {
        "coverage": int(np.count_nonzero(exposures)) / users,
        "top_share": float(most.sum() / max(exposures.sum(), 1)),
        "exposure": int(most.max(initial=0)),
    }


def _reasons(
    mutual: np.ndarray, wording: Callable[[int], str], grounds: dict[str, np.ndarray]
) -> pa.Array:
    """Name the friends in common, or else the first of the `grounds` that holds."""
    counts, count_of_pair = np.unique(mutual, return_inverse=True)
    texts = [*grounds, reasons.SUGGESTED]
    codes = np.select(list(grounds.values()), range(len(grounds)), default=len(grounds))
    codes = np.where(mutual > 0, len(texts) + count_of_pair, codes)
    texts += map(wording, counts.tolist())
    return pa.array(texts).take(codes)
