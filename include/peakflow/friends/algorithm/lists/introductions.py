"""Offer newcomers to other users.

A ranker seldom chooses someone who has no friend, and so would keep a newcomer unseen. Instead, a
few of the users who score highest in a newcomer's own list get that newcomer in their last place.
"""

import numpy as np

from peakflow.friends.algorithm.lists.exposure import admit
from peakflow.friends.algorithm.ranking.candidates import STANDARD_COUNT, in_batches
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import PairFeatures
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.pairs import NOBODY

_INTRODUCTIONS = 2  # the number of lists that each newcomer is added to
# At most this share of the other users give up a place, however many accounts have no friend.
_MOST_LISTS = 0.3
_MOST_NEWCOMERS = 20_000  # bounds the time, since one task does this


def introductions(community: Community, method: Method) -> np.ndarray | None:
    """Return the newcomer to offer to each user, or `NOBODY`. None if there is none to offer."""
    has_friends = community.graph.degrees > 0
    newcomers = np.flatnonzero(~has_friends & community.eligible)
    most = min(int(_MOST_LISTS * has_friends.sum() / _INTRODUCTIONS), _MOST_NEWCOMERS)
    # If there are too many, those with the fullest profiles go first.
    blanks = np.zeros(len(newcomers), int)
    for category in community.categories:
        blanks += category.values[newcomers] == NOBODY
    newcomers = np.sort(newcomers[blanks.argsort(kind="stable")[:most]])
    if not len(newcomers) or not method.newcomer_ranker:
        return None

    features, parts = PairFeatures(community), []
    for candidates in in_batches(community, newcomers, STANDARD_COUNT):
        rows, columns = np.nonzero(candidates.valid & has_friends[candidates.others])
        scores = method.scores(features, candidates)[rows, columns]
        parts.append((candidates.users[rows], candidates.others[rows, columns], scores))
    offered, users, scores = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-scores, kind="stable")
    offered, users = offered[order], users[order]
    wanted, room = np.full(len(community), _INTRODUCTIONS), np.ones(len(community), int)
    admitted = admit(offered, users, wanted, room)
    introduced = np.full(len(community), NOBODY, np.int32)
    introduced[users[admitted]] = offered[admitted]
    return introduced
