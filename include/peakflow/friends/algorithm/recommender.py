"""The friend recommendations as an estimator, on the same code as the Spark jobs."""

from dataclasses import asdict
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, clone
from xxhash import xxh64_intdigest

from peakflow.core.parameters import python_values
from peakflow.errors import InputError, choices
from peakflow.friends.algorithm.estimator import DensityPeaks
from peakflow.friends.algorithm.features.sampling import SPARK_SEED
from peakflow.friends.algorithm.ranking.candidates import nearest_needed
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.learning import learn
from peakflow.friends.algorithm.ranking.lists import COLUMNS, recommend, similarity
from peakflow.friends.algorithm.ranking.pairs import NOBODY, PairCounts, friend_lists
from peakflow.friends.algorithm.recommendation.approximate import ApproximateNeighbors, mean_recall
from peakflow.friends.algorithm.recommendation.rings import TieBreakingNeighbors
from peakflow.friends.reasons import SIMILAR
from peakflow.friends.recommendation_settings import RecommendationSettings
from peakflow.friends.summaries import NEAREST

_PAIR = ["id", "friend_id"]


class FriendRecommender(BaseEstimator):
    """Recommend friends, by a ranker that is learnt from the friendships that there are.

    It gives the same lists as the `friend_groups` DAG, whatever the order of the rows.

    Parameters
    ----------
    recommendations : how many friends each user is offered.
    grouping : the `DensityPeaks` that scales and groups the users. None: one with its defaults.

    Attributes
    ----------
    recommendations_ : a DataFrame of `id`, `friend_id`, `position`, `distance`, `score`,
        `mutual_friends` and `reason`, ordered by id and position.
    method_ : "learnt"; "common friends" or "most popular", if that did better or there was too
        little to learn from; or "nearest members", without friendships.
    recall_ : each method's recall at 10 on hidden pairs. Empty if there were too few.
    search_recall_ : the measured recall of the search for nearest members. None: it was exact.
    coverage_ : the share of users who are in some list.
    pair_counts_ : how many rows of `friendships` were pairs, and how many were passed over.
    grouping_ : the fitted `DensityPeaks`.
    """

    def __init__(self, recommendations: int = 10, *, grouping: DensityPeaks | None = None) -> None:
        self.recommendations = recommendations
        self.grouping = grouping

    def fit(self, users: pd.DataFrame, friendships: pd.DataFrame | None = None) -> Self:
        """Take features indexed by the users' ids, and pairs as the columns `id`, `friend_id`."""
        params = python_values({"recommendations": self.recommendations})
        count = RecommendationSettings.parse(params).recommendations
        users = pd.DataFrame(users)
        if "id" in users.columns and users.index.name is None:
            raise InputError('users must be indexed by id. Pass users.set_index("id").')
        keys = _keys(users.index)
        order = np.argsort(keys)
        ids, keys = users.index[order], keys[order]
        pairs = None if friendships is None else _numbered(pd.DataFrame(friendships), ids)
        self.grouping_ = clone(self.grouping or DensityPeaks()).fit(users)
        points, groups = self.grouping_.scaled(users)[order], self.grouping_.labels_[order]

        self.method_ = NEAREST
        self.recall_: dict[str, float] = {}
        self.pair_counts_: dict[str, int] = {}
        if pairs is None:
            lists = self._nearest_members(points, groups, keys, count)
            lists = lists.assign(score=similarity(lists.distance), mutual_friends=0, reason=SIMILAR)
        else:
            nearest = self._nearest_members(points, groups, keys, nearest_needed(count))
            lists = self._rank(pairs, nearest, points, keys, count)
        lists = lists.astype({"position": int, "mutual_friends": int})
        self.coverage_ = lists["friend_id"].nunique() / len(ids)
        lists = lists.assign(**{name: ids.take(lists[name]) for name in _PAIR})
        self.recommendations_ = lists.sort_values(["id", "position"], ignore_index=True)
        return self

    def _nearest_members(
        self, points: np.ndarray, groups: np.ndarray, keys: np.ndarray, count: int
    ) -> pd.DataFrame:
        """Return the first four of the view's columns, with users' numbers in place of ids."""
        parts, recalls, nobody = [], [], np.empty((2, 0), int)
        for group in range(groups.max() + 1):
            members = np.flatnonzero(groups == group)
            if self.grouping_.wide_:
                rings = ApproximateNeighbors(points[members], keys[members], count, nobody)
                chunks = rings.share()
                recalls.append((len(members), rings.recall))
            else:
                everyone = np.ones(len(members), bool)
                chunks = TieBreakingNeighbors(points[members], keys[members]).offers(
                    everyone, count, nobody
                )
            for each in chunks:
                found = members[each.user], members[each.friend], each.position, each.distance
                parts.append(pd.DataFrame(dict(zip(COLUMNS, found, strict=False))))
        self.search_recall_ = mean_recall(recalls)
        return pd.concat(parts, ignore_index=True)

    def _rank(
        self,
        pairs: np.ndarray,
        offers: pd.DataFrame,
        points: np.ndarray,
        keys: np.ndarray,
        count: int,
    ) -> pd.DataFrame:
        degrees, friends, tally = friend_lists(range(len(keys)), pairs, pairs[::-1])
        nearest = np.full((len(keys), nearest_needed(count)), NOBODY, np.int32)
        nearest[offers["id"], offers["position"] - 1] = offers["friend_id"]
        community = Community.of(Graph.of(degrees, friends), points, nearest)
        method, evaluation = learn(community, keys)
        self.method_, self.recall_ = method.name, evaluation.recall
        self.pair_counts_ = asdict(PairCounts.of(tally))
        lists = recommend(community, method, np.arange(len(keys)), count)
        return pa.concat_tables(lists).to_pandas()


def _keys(ids: pd.Index) -> np.ndarray:
    """Hash the ids as the jobs do: whole numbers as 8 bytes, and anything else as its text."""
    if isinstance(ids, pd.MultiIndex) or ids.hasnans:
        raise InputError("The index of users must hold one id for every row.")
    if ids.has_duplicates:
        repeated = ids[ids.duplicated()].tolist()[0]
        raise InputError(f"The index of users is not unique: the id {repeated!r} is repeated.")
    if ids.inferred_type == "integer" and ids.min() >= -(2**63) and ids.max() < 2**63:
        spelt = (each.to_bytes(8, "little", signed=True) for each in map(int, ids))
    else:
        spelt = (_as_text(each).encode() for each in ids)
    return np.array([xxh64_intdigest(each, SPARK_SEED) >> 1 for each in spelt], np.int64)


def _as_text(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _numbered(friendships: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """Return the pairs as two rows of users' numbers."""
    if not set(_PAIR) <= set(friendships.columns):
        raise InputError(
            "friendships needs the columns id and friend_id. "
            f"Its columns: {choices(friendships.columns)}."
        )
    columns = [friendships[name] for name in _PAIR]
    # As in a database, the user 7 may be listed as 7.0 or "7".
    if pd.api.types.is_numeric_dtype(ids):
        columns = [
            pd.to_numeric(each, "coerce", dtype_backend="numpy_nullable") for each in columns
        ]
    else:
        ids = ids.map(_as_text)
        columns = [each.convert_dtypes().astype(object).map(_as_text, "ignore") for each in columns]
    return np.stack([ids.get_indexer(each) for each in columns])
