"""The recall of lists, and of the baselines, on pairs that they were not given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

HIDDEN = 0.2  # the share of the pairs that a random split hides
_TOP = 10
_SCORES_A_CHUNK = 20_000_000


@dataclass
class Split:
    """A graph with some of its pairs hidden. Ids are whole numbers under `size`."""

    known: pd.DataFrame
    hidden: csr_array
    size: int
    users: np.ndarray  # those measured

    @classmethod
    def of(cls, pairs: pd.DataFrame, size: int, seed: int, most: int | None = None) -> "Split":
        random = np.random.default_rng(seed)
        is_hidden = random.permutation(len(pairs)) < HIDDEN * len(pairs)
        hidden = adjacency(pairs[is_hidden], size)
        users = random.permutation(np.flatnonzero(hidden.sum(axis=1)))[:most]
        return cls(pairs[~is_hidden], hidden, size, users)

    @cached_property
    def graph(self) -> csr_array:
        return adjacency(self.known, self.size)

    def recall(self, lists: pd.DataFrame) -> float:
        """The mean, over users with a hidden friend, of the share of those in their lists."""
        lists = lists[lists["id"].isin(self.users)]
        users, friends = lists["id"].to_numpy(), lists["friend_id"].to_numpy()
        shares = self.hidden[users, friends] / self.hidden.sum(axis=1)[users]
        return float(shares.sum() / len(self.users))

    def recall_of_scores(self, scores: Callable[[np.ndarray], np.ndarray]) -> float:
        """Rank everyone but the user and its known friends, given some users' rows of scores."""
        lists = []
        for users in np.array_split(self.users, len(self.users) * self.size // _SCORES_A_CHUNK + 1):
            rows = scores(users)
            rows[self.graph[users].nonzero()] = rows[np.arange(len(users)), users] = -np.inf
            best = np.argpartition(-rows, _TOP, axis=1)[:, :_TOP]
            lists.append(pd.DataFrame({"id": np.repeat(users, _TOP), "friend_id": best.ravel()}))
        return self.recall(pd.concat(lists))

    def baselines(self) -> dict[str, float]:
        graph, degrees = self.graph, self.graph.sum(axis=1)
        # Ties go to the more popular user, which helps most where a user has few paths.
        ties = (degrees + np.random.default_rng(0).random(self.size)) / self.size * 1e-4
        rare = graph.multiply(1 / np.log(np.maximum(degrees, 2))).tocsr()
        scores = {
            "most popular": lambda users: np.tile(degrees + ties, (len(users), 1)),
            "common friends": lambda users: graph[users] @ graph + ties[None],
            "Adamic-Adar": lambda users: rare[users] @ graph + ties[None],
        }
        return {name: self.recall_of_scores(each) for name, each in scores.items()}

    def recall_of_als(self, folder: Path) -> float:
        """From its factors, with known friends left out, which MLlib itself does not do."""
        users, items = (self._factors(folder / side) for side in ("users", "items"))
        return self.recall_of_scores(lambda asking: users[asking] @ items.T)

    def _factors(self, folder: Path) -> np.ndarray:
        rows = pd.read_parquet(folder)
        factors = np.zeros((self.size, len(rows["features"][0])), np.float32)
        factors[rows["id"]] = np.stack(rows["features"])
        return factors


def adjacency(pairs: pd.DataFrame, size: int) -> csr_array:
    ends = pairs["id"].to_numpy(), pairs["friend_id"].to_numpy()
    one_way = csr_array((np.ones(len(pairs), np.float32), ends), shape=(size, size))
    return (one_way + one_way.T).tocsr()
