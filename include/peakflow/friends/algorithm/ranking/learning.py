"""Learn a ranker from a site's own graph, measure it on hidden pairs, and choose a method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import (
    STANDARD_COUNT,
    CandidateTable,
    candidates_needed,
)
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.methods import Method, best_columns
from peakflow.friends.algorithm.ranking.ranker import WEIGHT_DECAY, WINDOWS_DECAY, Ranker
from peakflow.friends.algorithm.ranking.splits import LEAST_USERS, Split, splits
from peakflow.friends.recommendation_summary import (
    COMMON_FRIENDS,
    LATEST,
    LEARNT,
    MOST_POPULAR,
    NEAREST,
    RECENTLY_POPULAR,
)

# Samples of users bound the cost, whatever the graph. At these sizes a recall is good to about
# 0.005, and more examples teach the ranker little.
MEASURED_USERS = 5_000
TRAINING_USERS = 15_000
# Newcomers leave their nearest members only for a method that wins a sign test by this many
# standard errors, which chance does about once in 15 times.
_SIGN_TEST = 1.5
# One user's burst of new friends is one event, and not as many lessons as lists. So each example of
# it counts less, by this power of their number.
_BURST_DISCOUNT = 0.25
# What an example counts if its user had no pair yet. Such users are many while a site is young, and
# in full they would teach the ranker habits that the others do not have.
_NEWCOMER_WEIGHT = 0.3
# On a small site, all lists turn on a few busy users, and so on the chance in one network's
# training. Several even that out, for a tenth more time, which a larger site would feel.
_NETWORKS, _SMALL_SITE = 3, 100_000

Examples = list[
    tuple[np.ndarray, np.ndarray, np.ndarray]
]  # the arguments of `Ranker.fit`, in parts


@dataclass(frozen=True)
class Evaluation:
    """How the methods did on the hold-out."""

    hold_out: str
    hidden_pairs: int
    users: int  # those measured, each with a hidden friend
    recall: dict[str, float]  # at 10, by method; without one that there was too little for


def learn(community: Community, keys: np.ndarray) -> tuple[Method, Evaluation]:
    """Choose the method that finds the most hidden friends. `keys` are the users'."""
    # Whom a user may not be offered is known only to the task that ranks for that user.
    nobody = Graph.of(np.zeros(len(community), int), np.empty(0, np.int32))
    community = replace(community, barred=nobody)
    hold_out, earlier = splits(community, keys)
    users = hold_out.users(MEASURED_USERS)
    measured = hold_out.measured[users]
    evaluation = Evaluation(hold_out.kind, hold_out.pairs, int(measured.sum()), {})
    if evaluation.users < LEAST_USERS:
        return Method(COMMON_FRIENDS), evaluation

    methods = [Method(COMMON_FRIENDS), Method(MOST_POPULAR)]
    if community.dated:
        methods.append(Method(RECENTLY_POPULAR))
    examples = _examples(earlier, TRAINING_USERS)
    is_window = hold_out.kind == LATEST
    if ranker := _train(examples, WINDOWS_DECAY if is_window else WEIGHT_DECAY):
        methods.insert(0, Method(LEARNT, ranker))
    recalls = _recalls(hold_out, users, methods)
    degrees, means = hold_out.known.graph.degrees[users], {}
    for at, method in enumerate(methods):
        recall = recalls[method.name]
        if _suits_newcomers(method.name, recalls, degrees, community):
            methods[at] = replace(method, nearest_for_newcomers=False)
        elif method.ranker:  # measured as it would be published; the baselines stay pure
            recall = np.where(degrees == 0, recalls[NEAREST], recall)
        means[method.name] = float(recall[measured].mean())
    # A window's few users can favour a baseline by chance, and the ranker has yet to learn from it.
    error = is_window * recalls[methods[0].name][measured].std() / np.sqrt(evaluation.users)
    best = max(methods, key=lambda each: means[each.name] + error * bool(each.ranker))
    if best.ranker and is_window:  # those pairs say the most about the next
        examples = _examples([hold_out], MEASURED_USERS) + examples
        networks = _NETWORKS if len(community) <= _SMALL_SITE else 1
        best = replace(best, ranker=_train(examples, WINDOWS_DECAY, networks))
    return best, replace(evaluation, recall=means)


def _examples(sources: Iterable[Split], room: int) -> Examples:
    examples = []
    for split in sources:
        users, features = split.users(room)[:room], split.features
        gained = np.bincount(split.hidden.friends, minlength=len(split.known))
        for candidates, gains in _with_gains(split, users):
            found = gains.any(axis=1)  # a list with no hidden friend has no right order
            if split.kind == LATEST:  # pairs are few there, so each counts, however busy its user
                weights = np.where(split.measured[candidates.users, None], 1, _NEWCOMER_WEIGHT)
                weights = weights / np.maximum(gained[candidates.others], 1) ** _BURST_DISCOUNT
                gains = np.where(gains > 0, weights, 0).astype(np.float32)
            lists = features(candidates).compress(found, 1), candidates.valid[found], gains[found]
            examples.append(lists)
        if not (room := room - len(users)):
            break
    return examples


def _train(examples: Examples, decay: float, networks: int = 1) -> Ranker | None:
    if sum(len(gains) for *_, gains in examples) < LEAST_USERS:
        return None
    features, valid, gains = (np.concatenate(part, axis=-2) for part in zip(*examples, strict=True))
    return Ranker.fit(features, valid, gains, networks, decay)


def _recalls(split: Split, users: np.ndarray, methods: list[Method]) -> dict[str, np.ndarray]:
    """Measure each user's recall, by its nearest members and by each method."""
    batches, features, methods = [], split.features, [Method(NEAREST), *methods]
    for candidates, gains in _with_gains(split, users):
        scores = [method.scores(features, candidates) for method in methods]
        chosen = [best_columns(each, candidates.valid, STANDARD_COUNT) for each in scores]
        batches.append([np.take_along_axis(gains, each, axis=1).sum(axis=1) for each in chosen])
    return dict(zip((each.name for each in methods), np.hstack(batches, dtype=float), strict=True))


def _with_gains(split: Split, users: np.ndarray) -> Iterator[tuple[CandidateTable, np.ndarray]]:
    """Yield candidates, and the share of its user's hidden friends that each one is."""
    for batch in split.known.batches(users, candidates_needed(STANDARD_COUNT)):
        candidates = CandidateTable.find(split.known, batch, STANDARD_COUNT)
        hits = split.hidden.find_in_rows(batch, candidates.others) >= 0
        gains = hits / split.hidden.degrees[batch, None]
        yield candidates, gains.astype(np.float32)


def _suits_newcomers(
    name: str, recalls: dict[str, np.ndarray], degrees: np.ndarray, community: Community
) -> bool:
    """Whether users with no friend do better by this method than by their nearest members."""

    def beats(one: str, other: str, users: np.ndarray) -> bool:
        signs = np.sign(recalls[one][users] - recalls[other][users])
        return bool(signs.sum() > _SIGN_TEST * np.sqrt(np.count_nonzero(signs)))

    if not community.usable.any():  # nobody has nearest members
        return True
    newcomers = np.flatnonzero(degrees == 0)
    if name == COMMON_FRIENDS or beats(NEAREST, name, newcomers):
        return False
    # A hold-out may have few newcomers. Popularity and nearness ignore a user's own friends, so
    # the users with the fewest can stand in for them.
    fewest = np.argsort(degrees, kind="stable")[: max(LEAST_USERS, len(newcomers))]
    popular = RECENTLY_POPULAR if community.dated else MOST_POPULAR
    return beats(name, NEAREST, newcomers) or beats(popular, NEAREST, fewest)
