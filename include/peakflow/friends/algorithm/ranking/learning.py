"""Learn a ranker from a site's own graph, measure it on hidden pairs, and choose a method.

A hash deals the pairs into folds. The first is the hold-out, which neither features nor training
see. Each other fold in turn is hidden from the features, and gives the friends to learn to find.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from peakflow.friends.algorithm.features.sampling import hash_rows
from peakflow.friends.algorithm.ranking.candidates import (
    STANDARD_COUNT,
    CandidateTable,
    candidates_needed,
)
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.features import pair_features
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.methods import Method, best_columns
from peakflow.friends.algorithm.ranking.ranker import Ranker
from peakflow.friends.summaries import COMMON_FRIENDS, LEARNT, MOST_POPULAR, NEAREST

# Hiding more pairs at once gives more examples, from a graph that is less like the whole.
FOLDS = 10
_HOLD_OUT = 0
# Samples of users bound the cost, whatever the graph. At these sizes a recall is good to about
# 0.005, and more examples teach the ranker little.
MEASURED_USERS = 5_000
TRAINING_USERS = 15_000
# With fewer users to measure on, or fewer examples to learn from, chance would decide.
LEAST_USERS = 100
# Newcomers leave their nearest members only for a method that wins a sign test by this many
# standard errors, which chance does about once in 15 times.
_SIGN_TEST = 1.5


@dataclass(frozen=True)
class Evaluation:
    """How the methods did on the hold-out."""

    hidden_pairs: int
    users: int  # those measured, each with a hidden friend
    recall: dict[str, float]  # at 10, by method; without one that there was too little for


def learn(community: Community, keys: np.ndarray) -> tuple[Method, Evaluation]:
    """Choose the method that finds the most hidden friends. `keys` are the users'."""
    folds = pair_folds(community.graph, keys)
    hidden_pairs = int(np.count_nonzero(folds == _HOLD_OUT)) // 2
    hidden = community.graph.select(folds == _HOLD_OUT)
    users = np.flatnonzero(hidden.degrees)[:MEASURED_USERS]
    if len(users) < LEAST_USERS:
        return Method(COMMON_FRIENDS), Evaluation(hidden_pairs, len(users), {})

    known = replace(community, graph=community.graph.select(folds != _HOLD_OUT))
    methods = [Method(COMMON_FRIENDS), Method(MOST_POPULAR)]
    if ranker := _train(known, folds[folds != _HOLD_OUT]):
        methods.insert(0, Method(LEARNT, ranker))
    recalls = _recalls(known, hidden, users, methods)
    degrees, means = known.graph.degrees[users], {}
    for at, method in enumerate(methods):
        recall = recalls[method.name]
        if _suits_newcomers(method.name, recalls, degrees):
            methods[at] = replace(method, nearest_for_newcomers=False)
        elif method.ranker:  # measured as it would be published; the baselines stay pure
            recall = np.where(degrees == 0, recalls[NEAREST], recall)
        means[method.name] = float(recall.mean())
    best = max(methods, key=lambda each: means[each.name])
    return best, Evaluation(hidden_pairs, len(users), means)


def pair_folds(graph: Graph, keys: np.ndarray) -> np.ndarray:
    """Give each entry of the lists its fold, which is the same for both directions of a pair."""
    folds = []
    for chunk in graph.chunks():
        rows, friends = graph.friends_of(np.arange(chunk.start, chunk.stop))
        pairs = (keys[chunk][rows] >> 2) + (keys[friends] >> 2)
        folds.append((hash_rows(pairs.astype(float)[:, None]) % FOLDS).astype(np.uint8))
    return np.concatenate(folds)


def _train(community: Community, folds: np.ndarray) -> Ranker | None:
    examples, room = [], TRAINING_USERS
    for fold in range(_HOLD_OUT + 1, FOLDS):
        if not room:
            break
        hidden = community.graph.select(folds == fold)
        rest = replace(community, graph=community.graph.select(folds != fold))
        users = np.flatnonzero(hidden.degrees)[:room]
        room -= len(users)
        for candidates, gains in _with_gains(rest, hidden, users):
            found = gains.any(axis=1)  # a list with no hidden friend has no right order
            features = pair_features(rest, candidates)
            examples.append((features.compress(found, 1), candidates.valid[found], gains[found]))
    if sum(len(gains) for *_, gains in examples) < LEAST_USERS:
        return None
    return Ranker.fit(*(np.concatenate(part, axis=-2) for part in zip(*examples, strict=True)))


def _recalls(
    community: Community, hidden: Graph, users: np.ndarray, methods: list[Method]
) -> dict[str, np.ndarray]:
    """Measure each user's recall, by its nearest members and by each method."""
    batches = []
    for candidates, gains in _with_gains(community, hidden, users):
        scores = [candidates.is_nearest.astype(float)]
        scores += [method.scores(community, candidates) for method in methods]
        chosen = [best_columns(each, candidates.valid, STANDARD_COUNT) for each in scores]
        batches.append([np.take_along_axis(gains, each, axis=1).sum(axis=1) for each in chosen])
    names = [NEAREST, *(method.name for method in methods)]
    return dict(zip(names, np.hstack(batches, dtype=float), strict=True))


def _with_gains(
    community: Community, hidden: Graph, users: np.ndarray
) -> Iterator[tuple[CandidateTable, np.ndarray]]:
    """Yield candidates, and the share of its user's hidden friends that each one is."""
    for batch in community.batches(users, candidates_needed(STANDARD_COUNT)):
        candidates = CandidateTable.find(community, batch, STANDARD_COUNT)
        others = candidates.others
        hits = hidden.are_friends(np.repeat(batch, others.shape[1]), others.ravel())
        gains = hits.reshape(others.shape) / hidden.degrees[batch, None]
        yield candidates, gains.astype(np.float32)


def _suits_newcomers(name: str, recalls: dict[str, np.ndarray], degrees: np.ndarray) -> bool:
    """Whether users with no friend do better by this method than by their nearest members."""

    def beats(one: str, other: str, users: np.ndarray) -> bool:
        signs = np.sign(recalls[one][users] - recalls[other][users])
        return bool(signs.sum() > _SIGN_TEST * np.sqrt(np.count_nonzero(signs)))

    newcomers = np.flatnonzero(degrees == 0)
    if name == COMMON_FRIENDS or beats(NEAREST, name, newcomers):
        return False
    # A hold-out may have few newcomers. Popularity and nearness ignore a user's own friends, so
    # the users with the fewest can stand in for them.
    fewest = np.argsort(degrees, kind="stable")[: max(LEAST_USERS, len(newcomers))]
    return beats(name, NEAREST, newcomers) or beats(MOST_POPULAR, NEAREST, fewest)
