"""Offer the friend recommendations as an estimator, which runs the same code as the jobs."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from peakflow.core.estimator_input import python_values
from peakflow.core.names import match
from peakflow.errors import InputError
from peakflow.friends.algorithm.estimator import DensityPeaks
from peakflow.friends.algorithm.lists.maker import Friendships, ListMaker, Profiles
from peakflow.friends.algorithm.lists.offers import concentration
from peakflow.friends.algorithm.lists.shards import TIME, value_columns
from peakflow.friends.algorithm.neighbors.blocks import Blocks
from peakflow.friends.algorithm.ranking.pairs import NOBODY, Entries, PairReading
from peakflow.friends.algorithm.recommender_input import (
    PAIR,
    eligible_of,
    exclusions_of,
    friendships_of,
    keys_of,
    profile_values,
    users_by_id,
)
from peakflow.friends.algorithm.space import PartitionedSpace, numbered
from peakflow.friends.recommendation_settings import ListSettings
from peakflow.friends.recommendation_summary import NEAREST
from peakflow.rows.arrow_rows import ArrowRows


class FriendRecommender(BaseEstimator):
    """Recommend friends with a ranker that is learnt from the existing friendships.

    It gives the same lists as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    recommendations : how many friends each user is offered.
    grouping : the `DensityPeaks` that scales and groups the users. None: one with its defaults.
    directed : whether a pair means that `id` follows `friend_id`.
    max_exposure : the most lists that one user may be in. None: no limit.
    reason_columns : the columns of `users` that a reason may name, as in "Same school".

    Attributes
    ----------
    recommendations_ : a DataFrame of `id`, `friend_id`, `position`, `distance`, `score`,
        `mutual_friends` and `reason`, ordered by id and position.
    method_ : "learnt"; "common friends", "most popular" or "recently popular", if that did better
        or there was too little to learn from; or "nearest members", without friendships.
    recall_ : each method's recall at 10 on hidden pairs. Empty if there were too few.
    recall_by_friends_ : the lists' recall for users with no friend, and with one to three.
    shared_columns_ : the columns whose values friends tend to share, which the lists use.
    odd_dates_ : the number of pairs whose dates were ignored as implausible.
    hold_out_ : which pairs were hidden: the "latest", or "random" ones, whose recall overstates
        the future. None without friendships.
    search_recall_ : the measured recall of the search for nearest members. None: it was exact.
    coverage_ : the share of users who are in some list.
    top_share_ : the share of all places in the lists that the 25 most offered users hold.
    pair_counts_ : how many rows of `friendships` were pairs, and how many were passed over.
    grouping_ : the fitted `DensityPeaks`. None if the users have no usable feature.
    """

    def __init__(
        self,
        recommendations: int = 10,
        *,
        grouping: DensityPeaks | None = None,
        directed: bool = False,
        max_exposure: int | None = None,
        reason_columns: Sequence[str] | None = None,
    ) -> None:
        self.recommendations = recommendations
        self.grouping = grouping
        self.directed = directed
        self.max_exposure = max_exposure
        self.reason_columns = reason_columns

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
        given = {name: getattr(self, name) for name in ListSettings.model_fields}
        settings = ListSettings.parse(python_values(given))
        count, users = settings.recommendations, users_by_id(users)
        if isinstance(eligible, str):
            column = match(eligible, list(map(str, users)), "column", "users")
            users, eligible = users.drop(columns=column), users[column].to_numpy()
        if not len(users) or (users.columns.empty and friendships is None):
            raise InputError("users needs a row, and also a column if there are no friendships.")
        self.n_features_in_ = users.shape[1]
        keys = keys_of(users.index)
        order = np.argsort(keys)
        ids, keys = users.index[order], keys[order]
        pairs = None if friendships is None else friendships_of(friendships, ids)
        excluded = None if exclude is None else _as_keys(exclusions_of(exclude, ids), keys)
        flags = np.ones(len(ids), bool) if eligible is None else eligible_of(eligible, users.index)
        space, points, groups = self._group(users, pairs is not None)
        wanted = settings.reason_columns or ()
        named = [match(name, list(map(str, users)), "column", "users") for name in wanted]
        limits = exclude, eligible, settings.max_exposure, named or None
        is_ranked = any(each is not None for each in (friendships, *limits))
        profiles = self._profiles(users.iloc[order], keys, named) if is_ranked else None
        columns = dict(zip(numbered(points.shape[1]), points[order].T, strict=True)) | {
            "id": np.arange(len(ids)),
            "key": keys,
            "eligible": flags[order],
            "group_id": pa.array(groups[order], mask=groups[order] < 0),
        }
        sizes = np.bincount(groups[groups >= 0]).tolist()
        with ExitStack() as cached:
            rows = ArrowRows.of(pa.table(columns))
            maker = ListMaker(rows, len(ids), space, sizes, count, cached, profiles=profiles)
            if not is_ranked:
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
        self.recall_by_friends_, self.shared_columns_, self.odd_dates_ = {}, [], 0
        if maker.learnt:
            ranking = maker.learnt.ranking
            self.recall_by_friends_ = ranking.recall_by_friends
            self.shared_columns_, self.odd_dates_ = ranking.shared_columns, ranking.odd_dates
            self.method_, self.pair_counts_ = ranking.method, ranking.pair_counts
            self.recall_, self.hold_out_ = ranking.recall, ranking.hold_out
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _profiles(self, users: pd.DataFrame, keys: np.ndarray, named: list[str]) -> Profiles:
        settings, _ = (self.grouping or DensityPeaks())._settings()
        values = profile_values(users, named, settings.missing_codes(list(map(str, users))))
        columns = dict(zip(value_columns(len(values)), values.values(), strict=True))
        return Profiles(ArrowRows.of(pa.table({"key": keys} | columns)), list(values), named)

    def _group(
        self, users: pd.DataFrame, has_friendships: bool
    ) -> tuple[PartitionedSpace | None, np.ndarray, np.ndarray]:
        """Return the space of the scaled users, and each user's point in it and group."""
        self.grouping_, grouping = None, clone(self.grouping or DensityPeaks())
        try:
            self.grouping_ = None if users.columns.empty else grouping.fit(users)
        except InputError:
            # With friendships, the users need no column that can shape groups.
            if not has_friendships or len(getattr(grouping, "left_out_", ())) < users.shape[1]:
                raise
        if self.grouping_ is None:
            return None, np.empty((len(users), 0)), np.full(len(users), -1)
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
