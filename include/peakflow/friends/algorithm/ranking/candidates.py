"""Whom a user might be offered, and the paths that lead to each of them."""

from dataclasses import dataclass

import numpy as np

from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph, places_in_rows
from peakflow.friends.algorithm.ranking.pairs import NOBODY, pack
from peakflow.friends.algorithm.ranking.paths import Paths

# Candidates from each source, beyond the length of the list. More find little more, and the
# time to rank grows with their sum.
SPARE_NEAREST = 10
SPARE_POPULAR = 15
SPARE_TWO_STEP = 50
# Candidates among the friends of the users whose friends are most like the user's own.
THREE_STEP, _THIRD_STEP_USERS = 20, 16
# Shorter lists draw on as many candidates as this one, so that they are its first entries.
STANDARD_COUNT = 10


def nearest_needed(count: int) -> int:
    """How many nearest members a user needs, for a list of `count` recommendations."""
    return max(count, STANDARD_COUNT) + SPARE_NEAREST


def candidates_needed(count: int) -> int:
    spares = SPARE_NEAREST, SPARE_POPULAR, SPARE_TWO_STEP
    return sum(max(count, STANDARD_COUNT) + spare for spare in spares) + THREE_STEP


@dataclass(frozen=True)
class CandidateTable:
    """Arrays with a row a user and a column a candidate. Degrees are written d.

    A row holds nearest members, popular users, and users two and three steps away, each best
    first. That order breaks ties between scores.
    """

    users: np.ndarray
    others: np.ndarray  # where not `valid`, the user itself
    valid: np.ndarray
    is_nearest: np.ndarray
    # Sums over the common friends a:
    common: np.ndarray  # of 1
    adamic_adar: np.ndarray  # of 1 / log d(a)
    allocation: np.ndarray  # of 1 / d(a), known as resource allocation
    embedded: np.ndarray  # of the cosine between the lists of friends of the user and of a
    # The sum of 1 / sqrt(d(a) d(b)) over the paths user - a - b - candidate:
    three_steps: np.ndarray

    @classmethod
    def find(cls, community: Community, users: np.ndarray, count: int) -> "CandidateTable":
        """Find enough candidates for lists of `count`, none of them a friend or the user."""
        graph, degrees, count = community.graph, community.graph.degrees, max(count, STANDARD_COUNT)
        rows, friends = graph.capped.friends_of(users)
        two, middles = Paths(graph, rows, friends), degrees[friends].astype(float)
        common, adamic_adar = two.counts(), two.sums(1 / np.log(np.maximum(middles, 2)))
        roots = np.sqrt(degrees[two.ends])
        onward = two.sums(1 / np.sqrt(middles)) / roots * (two.ends != users[two.rows])

        pool = _Pool(graph, users)
        most_alike = two.heaviest(onward, _THIRD_STEP_USERS, pool.selves)
        three = Paths(graph, two.rows[most_alike], two.ends[most_alike])
        pool.add_in_order(*_nearest(community, users, count), nearest_needed(count))
        pool.add_in_order(*_popular(community, users, count), count + SPARE_POPULAR)
        # Of ends with like paths, the more popular is the likelier friend.
        pool.add_heaviest(two, adamic_adar * np.sqrt(roots), count + SPARE_TWO_STEP)
        pool.add_heaviest(three, three.sums(onward[most_alike]), THREE_STEP)

        others = np.hstack(pool.tables)
        valid = others != NOBODY
        others = np.where(valid, others, users[:, None])
        at = two.locate(pack(np.arange(len(users))[:, None], others))
        cosines = two.locate(pack(rows, friends))(common) / np.sqrt(middles * degrees[users[rows]])
        return cls(
            users,
            others,
            valid,
            is_nearest=valid & (np.arange(others.shape[1]) < nearest_needed(count)),
            common=at(common) * valid,
            adamic_adar=at(adamic_adar) * valid,
            allocation=at(two.sums(1 / middles)) * valid,
            embedded=at(two.sums(cosines)) * valid,
            three_steps=two.extend(onward, others) * valid,
        )


class _Pool:
    """Gathers candidates, source by source, and lets in no user twice."""

    def __init__(self, graph: Graph, users: np.ndarray) -> None:
        self.tables: list[np.ndarray] = []
        self.selves = pack(np.arange(len(users)), users)
        # The whole lists, so that no cap lets a friend through.
        self._barred = np.sort(np.concatenate([pack(*graph.friends_of(users)), self.selves]))

    def add_in_order(self, rows: np.ndarray, others: np.ndarray, width: int) -> None:
        pairs = pack(rows, others)
        new = self._barred.take(self._barred.searchsorted(pairs), mode="clip") != pairs
        first = np.flatnonzero(new)[places_in_rows(rows[new]) < width]
        self._add(rows[first], others[first], width)

    def add_heaviest(self, paths: Paths, weights: np.ndarray, width: int) -> None:
        best = paths.heaviest(weights, width, self._barred)
        self._add(paths.rows[best], paths.ends[best], width)

    def _add(self, rows: np.ndarray, others: np.ndarray, width: int) -> None:
        table = np.full((len(self.selves), width), NOBODY)
        table[rows, places_in_rows(rows)] = others
        self.tables.append(table)
        self._barred = np.sort(np.concatenate([self._barred, pack(rows, others)]))


def _nearest(community: Community, users: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    nearest = community.nearest[users, : nearest_needed(count)]
    return np.nonzero(nearest != NOBODY)[0], nearest[nearest != NOBODY]


def _popular(community: Community, users: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """So many of the most popular users that enough are strangers. They make every list full."""
    barred = 1 + community.graph.degrees[users] + nearest_needed(count)
    lengths = np.minimum(barred + count + SPARE_POPULAR, len(community.graph))
    rows = np.repeat(np.arange(len(users)), lengths)
    return rows, community.by_popularity[places_in_rows(rows)]
