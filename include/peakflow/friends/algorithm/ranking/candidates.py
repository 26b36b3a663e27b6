"""Find whom a user might be offered, and the paths that lead to each of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.community import MEDIUM_TERM, Community
from peakflow.friends.algorithm.ranking.graph import places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack
from peakflow.friends.algorithm.ranking.paths import Paths

# The candidates from each source, beyond the length of the list. More would find few more friends,
# and the time to rank grows with their sum.
SPARE_NEAREST = 10
SPARE_POPULAR = 15
SPARE_TWO_STEP = 50
SPARE_FOLLOWERS = 10
# Candidates who share a value with the user.
_PEERS = 10
# A newcomer's candidates among the friends of the users who share its values, from all columns.
_FRIENDS_OF_PEERS = 150
# With dates, this many two-step candidates give way to popular ones, since recent popularity
# predicts more than all-time popularity does.
_MORE_POPULAR = 15
# Candidates among the friends of the users whose friends are most like the user's own.
THREE_STEP, _THIRD_STEP_USERS = 20, 16
# A shorter list uses as many candidates as a list of this length, and so is that list's start.
STANDARD_COUNT = 10
_LEAST_ACTIVITY = 0.3  # in pairs; it keeps a quiet user with many paths among the candidates


def nearest_needed(count: int) -> int:
    """Return how many nearest members a user needs for a list of `count` recommendations."""
    return max(count, STANDARD_COUNT) + SPARE_NEAREST


def candidates_needed(count: int) -> int:
    spares = SPARE_NEAREST, SPARE_POPULAR, SPARE_TWO_STEP
    return sum(max(count, STANDARD_COUNT) + spare for spare in spares) + THREE_STEP


@dataclass(frozen=True)
class CandidateTable:
    """Holds arrays with a row for each user and a column for each candidate.

    A row holds nearest members, users who share values, followers, popular users, and users two
    and three steps away, each best first. That order breaks ties between scores.

    With d for a degree, `sums` has, over the common friends a:
    - `common`, of 1; `adamic_adar`, of 1 / log d(a); `allocation`, of 1 / d(a);
    - `embedded`, of the cosine between the lists of friends of the user and of a;
    - with times, `adamic_adar` again, by how new the `first_step`, `last_step` or `both_steps` are;
    - with follows, `followed_by`, of 1 where the user follows a, and a the candidate;

    and `three_steps`, of 1 / sqrt(d(a) d(b)) over the paths user - a - b - candidate. With
    times it has that again, by how new the `third_step` is. Newcomers, who are the users with no
    friend, have no paths and so no `sums`.
    """

    users: np.ndarray
    others: np.ndarray  # where not `valid`, the user itself
    valid: np.ndarray
    is_nearest: np.ndarray
    sums: dict[str, np.ndarray]

    @property
    def of_newcomers(self) -> bool:
        return not self.sums

    @classmethod
    def for_newcomers(cls, community: Community, users: np.ndarray, count: int) -> "CandidateTable":
        """Find candidates for users with no friend, by their profiles and by popularity."""
        count, pool = max(count, STANDARD_COUNT), _Pool(community, users, count)
        for each in community.friends_by_value:
            width = _FRIENDS_OF_PEERS // len(community.categories)
            pool.add_in_order(*each.most_befriended(users, 2 * width), width)
        popular = count + SPARE_POPULAR + _MORE_POPULAR
        pool.add_in_order(*_popular(community, users, popular + nearest_needed(count)), popular)
        return cls(users, *pool.candidates(), {})

    @classmethod
    def find(
        cls,
        community: Community,
        users: np.ndarray,
        count: int,
        introduced: np.ndarray | None = None,
    ) -> "CandidateTable":
        """Find enough candidates for lists of `count`, all of whom the user may be offered.

        `introduced` holds one more candidate for each user of the community, or `NOBODY`.
        """
        graph, degrees, count = community.graph, community.graph.degrees, max(count, STANDARD_COUNT)
        rows, friends = graph.capped.friends_of(users)
        two, middles = Paths(graph, rows, friends), degrees[friends].astype(float)
        rarity = 1 / np.log(np.maximum(middles, 2))
        sums = {"common": two.counts(), "adamic_adar": two.sums(rarity)}
        sums["allocation"] = two.sums(1 / middles)
        shared = np.append(sums["common"], 0)[two.locate(pack(rows, friends))]
        sums["embedded"] = two.sums(shared / np.sqrt(middles * degrees[users[rows]]))
        if community.dated:
            sums |= _recent_sums(community, users, two, rarity)
        roots = np.sqrt(degrees[two.ends])
        onward = two.sums(1 / np.sqrt(middles)) / roots * (two.ends != users[two.rows])

        pool = _Pool(community, users, count)
        most_alike = two.heaviest(onward, _THIRD_STEP_USERS, pool.selves)
        three = Paths(graph, two.rows[most_alike], two.ends[most_alike])
        if community.directed:
            pool.add_in_order(*_followers(community, users), count + SPARE_FOLLOWERS)
        moved = _MORE_POPULAR if community.dated else 0
        popular = count + SPARE_POPULAR + moved
        pool.add_in_order(*_popular(community, users, popular + nearest_needed(count)), popular)
        # Among users reached by similar paths, prefer the more popular or the more active lately.
        two_weights = sums["adamic_adar"] * np.sqrt(roots)
        three_weights = three.sums(onward[most_alike])
        if community.dated:
            recent = sums["adamic_adar"] + 2 * (sums["first_step"] + sums["last_step"])
            two_weights = recent * _recent_activity(community, two.ends)
            three_weights = three_weights * _recent_activity(community, three.ends)
        pool.add_heaviest(two, two_weights, count + SPARE_TWO_STEP - moved)
        pool.add_heaviest(three, three_weights, THREE_STEP)
        if introduced is not None:
            pool.add_in_order(*_listed(introduced[users, None]), 1)

        others, valid, is_nearest = pool.candidates()
        pairs = pack(np.arange(len(users))[:, None], others)
        at = two.locate(pairs)
        sums = {name: np.append(each, 0)[at] * valid for name, each in sums.items()}
        tables = two.extend(onward, others, community.newness) * valid
        sums |= zip(("three_steps", "third_step"), tables, strict=False)
        if community.directed:
            onto = Paths(community.pairs, *community.pairs.capped.friends_of(users))
            sums["followed_by"] = np.append(onto.counts(), 0)[onto.locate(pairs)] * valid
        return cls(users, others, valid, is_nearest, sums)


def in_batches(
    community: Community, users: np.ndarray, count: int, introduced: np.ndarray | None = None
) -> Iterator[CandidateTable]:
    """Yield the candidates of the users who have friends, and then those of the newcomers."""
    is_new = community.graph.degrees[users] == 0
    for batch in community.batches(users[~is_new], candidates_needed(count)):
        yield CandidateTable.find(community, batch, count, introduced)
    for batch in community.batches(users[is_new], candidates_needed(count)):
        yield CandidateTable.for_newcomers(community, batch, count)


class _Pool:
    """Gathers candidates, source by source, leaving out duplicates and barred users.

    It starts with the sources that need no friend: the nearest members, and shared values.
    """

    def __init__(self, community: Community, users: np.ndarray, count: int) -> None:
        self._tables: list[np.ndarray] = []
        self._users = users
        self.selves = pack(np.arange(len(users)), users)
        self._eligible = community.eligible
        # The uncapped lists of friends are used, so that no friend becomes a candidate.
        listed = [pack(*each.friends_of(users)) for each in (community.pairs, community.barred)]
        self._barred = np.sort(np.concatenate([*listed, self.selves]))
        self.add_in_order(*_listed(community.nearest[users]), nearest_needed(count))
        if community.categories:
            self.add_in_order(*_peers(community, users), _PEERS)

    def candidates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the `others`, `valid` and `is_nearest` of a `CandidateTable`."""
        others = np.hstack(self._tables)
        valid = others != NOBODY
        is_nearest = valid & (np.arange(others.shape[1]) < self._tables[0].shape[1])
        return np.where(valid, others, self._users[:, None]), valid, is_nearest

    def add_in_order(self, rows: np.ndarray, others: np.ndarray, width: int) -> None:
        pairs = pack(rows, others)
        new = self._barred.take(self._barred.searchsorted(pairs), mode="clip") != pairs
        new &= self._eligible[others]
        first = np.flatnonzero(new)[places_in_rows(rows[new]) < width]
        self._add(rows[first], others[first], width)

    def add_heaviest(self, paths: Paths, weights: np.ndarray, width: int) -> None:
        best = paths.heaviest(weights * self._eligible[paths.ends], width, self._barred)
        self._add(paths.rows[best], paths.ends[best], width)

    def _add(self, rows: np.ndarray, others: np.ndarray, width: int) -> None:
        table = np.full((len(self.selves), width), NOBODY)
        table[rows, places_in_rows(rows)] = others
        self._tables.append(table)
        self._barred = np.sort(np.concatenate([self._barred, pack(rows, others)]))


def _recent_sums(
    community: Community, users: np.ndarray, two: Paths, rarity: np.ndarray
) -> dict[str, np.ndarray]:
    newness = community.newness
    assert newness is not None
    first = rarity * newness[community.graph.capped.dated_lists[users].data]
    return {
        "first_step": two.sums(first),
        "last_step": two.sums(rarity, newness),
        "both_steps": two.sums(first, newness),
    }


def _recent_activity(community: Community, users: np.ndarray) -> np.ndarray:
    return np.sqrt(community.activity[MEDIUM_TERM][users] + _LEAST_ACTIVITY)


def _listed(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the user of each cell of a table that does not hold `NOBODY`."""
    return np.nonzero(table != NOBODY)[0], table[table != NOBODY]


def _peers(community: Community, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List some users who share a value with each user, those who share the most first."""
    peers = np.sort(np.hstack([each.peers(users, _PEERS) for each in community.categories]))
    order = np.argsort(-community.shared_values(users[:, None], peers), kind="stable")
    peers = np.take_along_axis(peers, order, axis=1)
    return _listed(np.where(np.diff(peers, prepend=NOBODY) == 0, NOBODY, peers))


def _followers(community: Community, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the users' followers, the latest first."""
    followers = community.followers
    rows, others = followers.friends_of(users)
    if followers.ticks is None:
        return rows, others
    return rows, others[np.lexsort((~followers.dated_lists[users].data, rows))]


def _popular(community: Community, users: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """List enough popular users that `count` of them are strangers, so that every list is full."""
    wanted = count + 1 + community.graph.degrees[users] + community.barred.degrees[users]
    rows = np.repeat(np.arange(len(users)), np.minimum(wanted, len(community.by_popularity)))
    return rows, community.by_popularity[places_in_rows(rows)]
