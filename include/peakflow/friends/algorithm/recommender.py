"""The friend recommendations as an estimator, on the same code as the Spark jobs."""

from contextlib import ExitStack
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
from peakflow.friends.algorithm.lists.maker import Friendships, ListMaker
from peakflow.friends.algorithm.lists.offers import concentration
from peakflow.friends.algorithm.lists.shards import TIME
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairReading
from peakflow.friends.algorithm.recommender_input import (
    PAIR,
    eligible_of,
    exclusions_of,
    friendships_of,
    keys_of,
    users_by_id,
)
from peakflow.friends.algorithm.space import PartitionedSpace, numbered
from peakflow.friends.recommendation_settings import ListSettings
from peakflow.friends.recommendation_summary import NEAREST
from peakflow.rows.arrow_rows import ArrowRows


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
        pairs = None if friendships is None else friendships_of(friendships, ids)
        excluded = None if exclude is None else _as_keys(exclusions_of(exclude, ids), keys)
        flags = np.ones(len(ids), bool) if eligible is None else eligible_of(eligible, users.index)
        space, points, groups = self._group(users)
        columns = dict(zip(numbered(points.shape[1]), points[order].T, strict=True)) | {
            "id": np.arange(len(ids)),
            "key": keys,
            "eligible": flags[order],
            "group_id": pa.array(groups[order], mask=groups[order] < 0),
        }
        sizes = np.bincount(groups[groups >= 0]).tolist()
        with ExitStack() as cached:
            maker = ListMaker(
                ArrowRows.of(pa.table(columns)), len(ids), space, sizes, count, cached
            )
            if all(
                each is None for each in (friendships, exclude, eligible, settings.max_exposure)
            ):
                lists = maker.nearest_members()
            else:
                known = None
                if pairs is not None:
                    reading = PairReading.bounded(settings.directed, len(pairs))
                    known = Friendships(_as_keys(pairs, keys), len(pairs), reading)
                lists = maker.ranked(known, excluded, settings.directed, settings.max_exposure)
            self._keep(lists.table(), ids)
        self.search_recall_ = maker.search_recall
        self.method_, self.recall_, self.hold_out_, self.pair_counts_ = NEAREST, {}, None, {}
        if learnt := maker.learnt:
            self.method_, self.pair_counts_ = learnt.method.name, asdict(learnt.counts)
            self.recall_, self.hold_out_ = learnt.evaluation.recall, learnt.evaluation.hold_out
        return self

    def _group(self, users: pd.DataFrame) -> tuple[PartitionedSpace | None, np.ndarray, np.ndarray]:
        """Return the space of the scaled users, and each user's point in it and group."""
        if users.columns.empty:
            self.grouping_ = None
            return None, np.empty((len(users), 0)), np.full(len(users), -1)
        self.grouping_ = grouping = clone(self.grouping or DensityPeaks()).fit(users)
        points = grouping.scaled(users)
        one_block = Blocks(points, np.ones(len(points)), 1)
        space = PartitionedSpace(
            numbered(points.shape[1]), np.asarray, one_block, not grouping.wide_
        )
        return space, points, grouping.labels_

    def _keep(self, lists: pa.Table, ids: pd.Index) -> None:
        figures = concentration(np.bincount(lists["friend_id"].to_numpy()), len(ids))
        self.coverage_, self.top_share_ = figures["coverage"], figures["top_share"]
        # Each list is in order already.
        by_id = ids.argsort().argsort()[lists["id"].to_numpy()].argsort(kind="stable")
        frame = lists.take(by_id).to_pandas().astype({"position": int, "mutual_friends": int})
        self.recommendations_ = frame.assign(**{name: ids.take(frame[name]) for name in PAIR})


def _as_keys(pairs: Entries, keys: np.ndarray) -> ArrowRows:
    """Return pairs of users' numbers as pairs of their keys."""
    known = np.append(keys, NOBODY)  # NOBODY indexes the last entry
    times = {} if pairs.times is None else {TIME: pairs.times}
    return ArrowRows.of(
        pa.table({"id": known[pairs.users], "friend_id": known[pairs.friends]} | times)
    )
