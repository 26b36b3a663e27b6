"""Whom a user might be offered, and the paths that lead to each of them."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.community import SPELL, Community
from peakflow.friends.algorithm.ranking.graph import places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack
from peakflow.friends.algorithm.ranking.paths import Paths

# Candidates from each source, beyond the length of the list. More find little more, and the
# time to rank grows with their sum.
SPARE_NEAREST = 10
SPARE_POPULAR = 15
SPARE_TWO_STEP = 50
SPARE_FOLLOWERS = 10
# Who is popular lately says more than who ever was, so times move so many from the two-step source.
_MORE_POPULAR = 15
# Candidates among the friends of the users whose friends are most like the user's own.
THREE_STEP, _THIRD_STEP_USERS = 20, 16
# Shorter lists draw on as many candidates as this one, so that they are its first entries.
STANDARD_COUNT = 10
_LEAST_ACTIVITY = 0.3  # in pairs; it keeps a quiet user with many paths among the candidates


def nearest_needed(count: int) -> int:
    """How many nearest members a user needs, for a list of `count` recommendations."""
    return max(count, STANDARD_COUNT) + SPARE_NEAREST


def candidates_needed(count: int) -> int:
    spares = SPARE_NEAREST, SPARE_POPULAR, SPARE_TWO_STEP
    return sum(max(count, STANDARD_COUNT) + spare for spare in spares) + THREE_STEP


@dataclass(frozen=True)
class CandidateTable:
    """Arrays with a row a user and a column a candidate.

    A row holds nearest members, followers, popular users, and users two and three steps away,
    each best first. That order breaks ties between scores.

    With d for a degree, `sums` has, over the common friends a:
    - `common`, of 1; `adamic_adar`, of 1 / log d(a); `allocation`, of 1 / d(a);
    - `embedded`, of the cosine between the lists of friends of the user and of a;
    - with times, `adamic_adar` again, by how new the `first_step`, `last_step` or `both_steps` are;
    - with follows, `followed_by`, of 1 where the user follows a, and a the candidate;

    and `three_steps`, of 1 / sqrt(d(a) d(b)) over the paths user - a - b - candidate. With
    times it has that again, by how new the `third_step` is.
    """

    users: np.ndarray
    others: np.ndarray  # where not `valid`, the user itself
    valid: np.ndarray
    is_nearest: np.ndarray
    sums: dict[str, np.ndarray]

    @classmethod
    def find(cls, community: Community, users: np.ndarray, count: int) -> "CandidateTable":
        """Find enough candidates for lists of `count`, all of whom the user may be offered."""
        graph, degrees, count = community.graph, community.graph.degrees, max(count, STANDARD_COUNT)
        rows, friends = graph.capped.friends_of(users)
        two, middles = Paths(graph, rows, friends), degrees[friends].astype(float)
        rarity = 1 / np.log(np.maximum(middles, 2))
        sums = {"common": two.counts(), "adamic_adar": two.sums(rarity)}
        sums["allocation"] = two.sums(1 / middles)
        shared = two.locate(pack(rows, friends))(sums["common"])
        sums["embedded"] = two.sums(shared / np.sqrt(middles * degrees[users[rows]]))
        if community.dated:
            sums |= _recent_sums(community, users, two, rarity)
        roots = np.sqrt(degrees[two.ends])
        onward = two.sums(1 / np.sqrt(middles)) / roots * (two.ends != users[two.rows])

        pool = _Pool(community, users)
        most_alike = two.heaviest(onward, _THIRD_STEP_USERS, pool.selves)
        three = Paths(graph, two.rows[most_alike], two.ends[most_alike])
        pool.add_in_order(*_nearest(community, users), nearest_needed(count))
        if community.directed:
            pool.add_in_order(*_followers(community, users), count + SPARE_FOLLOWERS)
        moved = _MORE_POPULAR if community.dated else 0
        popular = count + SPARE_POPULAR + moved
        pool.add_in_order(*_popular(community, users, popular + nearest_needed(count)), popular)
        # Of ends with like paths, the more popular, or the more active lately, is the likelier.
        two_weights = sums["adamic_adar"] * np.sqrt(roots)
        three_weights = three.sums(onward[most_alike])
        if community.dated:
            recent = sums["adamic_adar"] + 2 * (sums["first_step"] + sums["last_step"])
            two_weights = recent * _liveliness(community, two.ends)
            three_weights = three_weights * _liveliness(community, three.ends)
        pool.add_heaviest(two, two_weights, count + SPARE_TWO_STEP - moved)
        pool.add_heaviest(three, three_weights, THREE_STEP)

        others = np.hstack(pool.tables)
        valid = others != NOBODY
        others = np.where(valid, others, users[:, None])
        pairs = pack(np.arange(len(users))[:, None], others)
        at = two.locate(pairs)
        sums = {name: at(each) * valid for name, each in sums.items()}
        tables = two.extend(onward, others, community.newness) * valid
        sums |= zip(("three_steps", "third_step"), tables, strict=False)
        if community.directed:
            onto = Paths(community.pairs, *community.pairs.capped.friends_of(users))
            sums["followed_by"] = onto.locate(pairs)(onto.counts()) * valid
        is_nearest = valid & (np.arange(others.shape[1]) < nearest_needed(count))
        return cls(users, others, valid, is_nearest, sums)


class _Pool:
    """Gathers candidates, source by source. It lets in nobody twice, and nobody who is barred."""

    def __init__(self, community: Community, users: np.ndarray) -> None:
        self.tables: list[np.ndarray] = []
        self.selves = pack(np.arange(len(users)), users)
        self._eligible = community.eligible
        # The whole lists, so that no cap lets a friend through.
        listed = [pack(*each.friends_of(users)) for each in (community.pairs, community.barred)]
        self._barred = np.sort(np.concatenate([*listed, self.selves]))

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
        self.tables.append(table)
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


def _liveliness(community: Community, users: np.ndarray) -> np.ndarray:
    return np.sqrt(community.activity[SPELL][users] + _LEAST_ACTIVITY)


def _nearest(community: Community, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearest = community.nearest[users]
    return np.nonzero(nearest != NOBODY)[0], nearest[nearest != NOBODY]


def _followers(community: Community, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The users' followers, the latest first."""
    followers = community.followers
    rows, others = followers.friends_of(users)
    if followers.ticks is None:
        return rows, others
    return rows, others[np.lexsort((~followers.dated_lists[users].data, rows))]


def _popular(community: Community, users: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """So many of the most popular users that `count` are strangers. They make every list full."""
    wanted = count + 1 + community.graph.degrees[users] + community.barred.degrees[users]
    rows = np.repeat(np.arange(len(users)), np.minimum(wanted, len(community.by_popularity)))
    return rows, community.by_popularity[places_in_rows(rows)]
