"""Merge titles into groups by agglomerative clustering. A round's cost is linear in the titles."""

import numpy as np

from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.scorer import Scorer, log_odds

# Two groups merge if the log odds that they are one story reach this. Less joins more stories of
# one person or firm; more cuts more large stories into their episodes.
LEAST_ODDS = 0.0
# The first rounds ask for higher odds, so that the surest pairs merge first. A round can halve the
# groups, so these rounds are enough for any story.
_EXTRA_ODDS = np.r_[3:0:-0.5, [0] * 10]
# The groups whose partners are sought at once. More would save calls and cost memory.
_ROWS_AT_ONCE = 10_000


def link(titles: Groups, scorer: Scorer = log_odds) -> np.ndarray:
    """Merge groups while any two seem to tell one story, and return each title's label."""
    groups, labels = titles, np.arange(len(titles))
    partners, odds = np.zeros(len(titles), int), np.zeros(len(titles))
    stale = np.ones(len(titles), bool)
    for extra in _EXTRA_ODDS:
        rows = np.flatnonzero(stale)
        partners[rows], odds[rows], _ = best_partners(groups, rows, groups, scorer)
        if not np.any(odds >= LEAST_ODDS):
            break
        paired = _paired(partners, odds, groups.sizes, LEAST_ODDS + extra)
        _, first, merged = np.unique(paired, return_index=True, return_inverse=True)
        # A group keeps its partner until it changes, or until a promising partner does.
        has_changed = np.bincount(merged) > 1
        partners, odds = merged[partners[first]], odds[first]
        stale = has_changed | (has_changed[partners] & (odds >= LEAST_ODDS - 1))
        groups, labels = groups.merged(merged), merged[labels]
    return labels


def best_partners(
    groups: Groups, rows: np.ndarray, among: Groups, scorer: Scorer = log_odds
) -> tuple[np.ndarray, ...]:
    """Return the likeliest partner of some groups, with the pair's log odds and its cosine.

    If `among` are other groups, then `groups` must be single titles.
    """
    partners, cosines = np.zeros(len(groups), int), np.zeros(len(groups))
    odds = np.full(len(groups), -np.inf)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        own, others, similarity = among.candidates(groups, rows[start : start + _ROWS_AT_ONCE])
        swap = groups.sizes[own] > among.sizes[others]
        scores = scorer(groups, np.where(swap, others, own), among, np.where(swap, own, others))
        order = np.argsort(-scores, kind="stable")
        best = order[np.unique(own[order], return_index=True)[1]]
        at = own[best]
        partners[at], odds[at], cosines[at] = others[best], scores[best], similarity[best]
    return partners[rows], odds[rows], cosines[rows]


def _paired(partners: np.ndarray, odds: np.ndarray, sizes: np.ndarray, least: float) -> np.ndarray:
    """Pair groups with their partners, the surest first, and return each one's new label.

    A group may follow a partner that is already paired if their odds are very high, or if the
    partner has twice its size. Otherwise a large story would gain only one title in a round.
    """
    labels, is_taken = list(range(len(partners))), [False] * len(partners)
    order = np.argsort(-odds, kind="stable")[: np.sum(odds >= least)]
    may_follow = (odds >= LEAST_ODDS + _EXTRA_ODDS[0]) | (sizes[partners] >= 2 * sizes)
    for one, other, follows in np.c_[order, partners[order], may_follow[order]].tolist():
        if not is_taken[one] and (follows or not is_taken[other]):
            labels[one], is_taken[one], is_taken[other] = labels[other], True, True
    return np.array(labels)
