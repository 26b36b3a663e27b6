"""The friend recommendations as an estimator, on the same code as the Spark jobs."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, clone

from peakflow.core.names import match
from peakflow.core.parameters import python_values
from peakflow.errors import InputError
from peakflow.friends.algorithm.estimator import DensityPeaks
from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.clock import to_ticks
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.learning import learn
from peakflow.friends.algorithm.ranking.lists import COLUMNS, Lists, concentration, with_similarity
from peakflow.friends.algorithm.ranking.methods import Method
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairCounts, PairReading
from peakflow.friends.algorithm.recommendation.approximate import ApproximateNeighbors, mean_recall
from peakflow.friends.algorithm.recommendation.rings import TieBreakingNeighbors
from peakflow.friends.algorithm.recommender_input import (
    PAIR,
    eligible_of,
    exclusions_of,
    friendships_of,
    keys_of,
    users_by_id,
)
from peakflow.friends.recommendation_settings import ListSettings
from peakflow.friends.recommendation_summary import NEAREST

_NO_ROWS = Entries(np.empty(0, int), np.empty(0, int))


class FriendRecommender(BaseEstimator):
    """Recommend friends, by a ranker that is learnt from the friendships that there are.

    It gives the same lists as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    recommendations : how many friends each user is offered.
    grouping : the `DensityPeaks` that scales and groups the users. None: one with its defaults.
    directed : whether a pair means that `id` follows `friend_id`.
    max_exposure : the most lists that one user may be in. None: no limit.

    Attributes
    ----------
    recommendations_ : a DataFrame of `id`, `friend_id`, `position`, `distance`, `score`,
        `mutual_friends` and `reason`, ordered by id and position.
    method_ : "learnt"; "common friends", "most popular" or "recently popular", if that did better
        or there was too little to learn from; or "nearest members", without friendships.
    recall_ : each method's recall at 10 on hidden pairs. Empty if there were too few.
    hold_out_ : which pairs were hidden: the "latest", or "random" ones, whose recall overstates
        the future. None without friendships.
    search_recall_ : the measured recall of the search for nearest members. None: it was exact.
    coverage_ : the share of users who are in some list.
    top_share_ : the share of all places in the lists that the 25 most offered users hold.
    pair_counts_ : how many rows of `friendships` were pairs, and how many were passed over.
    grouping_ : the fitted `DensityPeaks`. None if the users have no columns.
    """

    def __init__(
        self,
        recommendations: int = 10,
        *,
        grouping: DensityPeaks | None = None,
        directed: bool = False,
        max_exposure: int | None = None,
    ) -> None:
        self.recommendations = recommendations
        self.grouping = grouping
        self.directed = directed
        self.max_exposure = max_exposure

    def fit(
        self, users: Any, friendships: Any = None, exclude: Any = None, eligible: Any = None
    ) -> Self:
        """Make every user's list. A table may be pandas', Arrow's or polars'.

        users : the features, if any, indexed by id. A table without an index has a column `id`.
        friendships : the columns `id` and `friend_id`, and `created_at` if the times are known.
        exclude : pairs as `id` and `friend_id`, who are never offered to each other.
        eligible : whether each user may be offered: a Series by id, flags in the order of
            `users`, or the name of a column of `users`, which is then no feature.
        """
        names = "recommendations", "directed", "max_exposure"
        settings = ListSettings.parse(python_values({name: getattr(self, name) for name in names}))
        count, users = settings.recommendations, users_by_id(users)
        if isinstance(eligible, str):
            column = match(eligible, list(map(str, users)), "column", "users")
            users, eligible = users.drop(columns=column), users[column].to_numpy()
        if not len(users) or (users.columns.empty and friendships is None):
            raise InputError("users needs a row, and also a column if there are no friendships.")
        keys = keys_of(users.index)
        order = np.argsort(keys)
        ids, keys = users.index[order], keys[order]
        rows = _NO_ROWS if friendships is None else friendships_of(friendships, ids)
        excluded = _NO_ROWS if exclude is None else exclusions_of(exclude, ids).distinct()
        flags = np.ones(len(ids), bool) if eligible is None else eligible_of(eligible, users.index)
        flags = flags[order]
        points, groups = (each[order] for each in self._group(users))

        self.method_, self.recall_, self.hold_out_, self.pair_counts_ = NEAREST, {}, None, {}
        if all(each is None for each in (friendships, exclude, eligible, settings.max_exposure)):
            lists = with_similarity(self._nearest(points, groups, keys, flags, excluded, count))
        else:
            offers = self._nearest(points, groups, keys, flags, excluded, nearest_needed(count))
            reading = PairReading.bounded(settings.directed, len(rows))
            pairs, barred, tally = reading.lists(keys, rows, rows.swapped, excluded)
            graphs = _graph(pairs, len(ids)), settings.directed, _graph(barred, len(ids))
            community = Community.of(*graphs, flags, points, _by_user(offers, len(ids), count))
            method = Method(NEAREST)
            if friendships is not None:
                method, evaluation = learn(community, keys)
                self.recall_, self.hold_out_ = evaluation.recall, evaluation.hold_out
                self.pair_counts_ = asdict(PairCounts.of(tally, settings.directed))
            self.method_ = method.name
            ranked = Lists(community, method, count, settings.max_exposure)
            lists = pa.concat_tables(ranked.of(np.arange(len(ids))))
        self._keep(lists, ids)
        return self

    def _group(self, users: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's point and group."""
        if users.columns.empty:
            self.grouping_ = None
            return np.full((len(users), 1), np.nan), np.full(len(users), -1)
        self.grouping_ = clone(self.grouping or DensityPeaks()).fit(users)
        return self.grouping_.scaled(users), self.grouping_.labels_

    def _nearest(
        self,
        points: np.ndarray,
        groups: np.ndarray,
        keys: np.ndarray,
        eligible: np.ndarray,
        excluded: Entries,
        count: int,
    ) -> pa.Table:
        """Return the first four of the view's columns, with users' numbers in place of ids."""
        parts, recalls = [(*np.empty((3, 0), int), np.empty(0))], []
        for group in range(groups.max() + 1):
            members = np.flatnonzero(groups == group)
            within = excluded[
                (groups[excluded.users] == group) & (groups[excluded.friends] == group)
            ]
            known = members.searchsorted([within.users, within.friends])
            rows = points[members], keys[members], eligible[members]
            if self.grouping_ and self.grouping_.wide_:
                rings = ApproximateNeighbors(*rows, count, known)
                chunks = rings.share()
                recalls.append((len(members), rings.recall))
            else:
                chunks = TieBreakingNeighbors(*rows).offers(
                    np.ones(len(members), bool), count, known
                )
            parts += [(members[c.user], members[c.friend], c.position, c.distance) for c in chunks]
        self.search_recall_ = mean_recall(recalls)
        return pa.table(list(map(np.concatenate, zip(*parts, strict=True))), COLUMNS[:4])

    def _keep(self, lists: pa.Table, ids: pd.Index) -> None:
        figures = concentration(np.bincount(lists["friend_id"].to_numpy()), len(ids))
        self.coverage_, self.top_share_ = figures["coverage"], figures["top_share"]
        # Each list is in order already.
        by_id = ids.argsort().argsort()[lists["id"].to_numpy()].argsort(kind="stable")
        frame = lists.take(by_id).to_pandas().astype({"position": int, "mutual_friends": int})
        self.recommendations_ = frame.assign(**{name: ids.take(frame[name]) for name in PAIR})


def _graph(entries: Entries, size: int) -> Graph:
    ticks = None if entries.times is None else to_ticks(entries.times)
    return Graph.of(entries.degrees(range(size)), entries.friends, ticks)


def _by_user(offers: pa.Table, size: int, count: int) -> np.ndarray:
    user, friend, position = (offers[name].to_numpy() for name in COLUMNS[:3])
    nearest = np.full((size, nearest_needed(count)), NOBODY, np.int32)
    nearest[user, position - 1] = friend
    return nearest
