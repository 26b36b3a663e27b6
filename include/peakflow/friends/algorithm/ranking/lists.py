"""Each user's list of recommendations, with scores and reasons."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from peakflow.friends.algorithm.ranking.candidates import CandidateTable, candidates_needed
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.methods import Method, best_columns
from peakflow.friends.reasons import POPULAR, SIMILAR, SUGGESTED, WIDER_CIRCLE, friends_in_common

COLUMNS = ("id", "friend_id", "position", "distance", "score", "mutual_friends", "reason")

_POPULAR_QUANTILE = 0.9  # a popular user has more friends than this share of all users


def similarity(distance: Any) -> Any:
    """The score of a nearest member: 1 for an equal profile, and towards 0 far from it."""
    return 1 / (1 + distance)


def recommend(
    community: Community, method: Method, users: np.ndarray, count: int
) -> Iterator[pa.Table]:
    """Yield the lists of `users` in the view's columns, with users' numbers in place of ids."""
    graph, points = community.graph, community.points
    popular = graph.degrees > max(np.quantile(graph.degrees, _POPULAR_QUANTILE), 1)
    for batch in community.batches(users, candidates_needed(count)):
        candidates = CandidateTable.find(community, batch, count)
        scores = method.scores(community, candidates)
        if method.nearest_for_newcomers:
            new = graph.degrees[batch] == 0
            distances = _distances(points, batch[new, None], candidates.others[new])
            scores[new] = np.where(candidates.is_nearest[new], similarity(distances), 0)
        columns = best_columns(scores, candidates.valid, count)
        rows, places = np.nonzero(np.take_along_axis(candidates.valid, columns, axis=1))
        chosen = rows, columns[rows, places]
        user, friend = batch[rows], candidates.others[chosen]
        mutual = graph.mutual_friends(user, friend)
        grounds = {
            SIMILAR: candidates.is_nearest[chosen],
            POPULAR: popular[friend],
            WIDER_CIRCLE: candidates.three_steps[chosen] > 0,
        }
        yield pa.table(
            {
                "id": user,
                "friend_id": friend,
                "position": pa.array(places + 1, pa.int32()),
                "distance": pa.array(_distances(points, user, friend), from_pandas=True),
                "score": scores[chosen],
                "mutual_friends": pa.array(mutual, pa.int32()),
                "reason": _reasons(mutual, grounds),
            }
        )


def _distances(points: np.ndarray, users: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(points[users] - points[others]).sum(axis=-1))


def _reasons(mutual: np.ndarray, grounds: dict[str, np.ndarray]) -> pa.Array:
    """Name the friends in common, or else the first of the `grounds` that holds."""
    counts, count_of_pair = np.unique(mutual, return_inverse=True)
    texts = [*grounds, SUGGESTED]
    codes = np.select(list(grounds.values()), range(len(grounds)), default=len(grounds))
    codes = np.where(mutual > 0, len(texts) + count_of_pair, codes)
    texts += map(friends_in_common, counts.tolist())
    return pa.array(texts).take(codes)
