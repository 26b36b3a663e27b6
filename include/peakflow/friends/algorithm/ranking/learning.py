"""Learn rankers from a site's own graph, measure them on hidden pairs, and choose a method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from peakflow.friends.algorithm.ranking.candidates import STANDARD_COUNT, CandidateTable, in_batches
from peakflow.friends.algorithm.ranking.community import Community
from peakflow.friends.algorithm.ranking.graph import Graph
from peakflow.friends.algorithm.ranking.methods import Method, best_columns
from peakflow.friends.algorithm.ranking.ranker import WEIGHT_DECAY, WINDOWS_DECAY, Ranker
from peakflow.friends.algorithm.ranking.splits import (
    LEAST_USERS,
    Split,
    simulated_newcomers,
    splits,
)
from peakflow.friends.recommendation_summary import (
    COMMON_FRIENDS,
    FEW_FRIENDS,
    LATEST,
    LEARNT,
    MOST_POPULAR,
    NO_FRIEND,
    RECENTLY_POPULAR,
    has_few_friends,
)

# Samples of users bound the cost, whatever the graph. At these sizes a recall is good to about
# 0.005, and more examples teach a ranker little.
MEASURED_USERS = 5_000
TRAINING_USERS = 15_000
_TRAINING_NEWCOMERS = 2_000
_LEAST_FOR_A_FIGURE = 20  # users; the recall of fewer is not worth stating
# If one user gains many friends at once, that is one event, though it appears in many lists. So
# each of those examples is weighted down by this power of their number.
_BURST_DISCOUNT = 0.25
# On a small site, the lists depend on a few busy users, and so on chance in training. Averaging
# several networks evens that out, for a tenth more time, which only a small site can spare.
_NETWORKS, _SMALL_SITE = 3, 100_000

# The features, the valid candidates and their gains, as `Ranker.fit` takes them, in parts.
Examples = list[tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Evaluation:
    """Says how the methods did on the hold-out."""

    hold_out: str
    hidden_pairs: int
    measured_users: int  # each has a known friend and a hidden one
    # Each method's recall at 10. A method is left out if there was too little to learn or measure.
    recall: dict[str, float] = field(default_factory=dict)
    # The chosen method's recall among users with `NO_FRIEND`, and among those with `FEW_FRIENDS`.
    recall_by_friends: dict[str, float] = field(default_factory=dict)


def learn(community: Community, keys: np.ndarray) -> tuple[Method, Evaluation]:
    """Choose the method that finds the most hidden friends. `keys` are the users' keys."""
    # Exclusions are left out here, because only the task that ranks for a user knows them all.
    nobody = Graph.of(np.zeros(len(community), int), np.empty(0, np.int32))
    community = replace(community, barred=nobody)
    hold_out, earlier = splits(community, keys)
    users = hold_out.users[:MEASURED_USERS]
    evaluation = Evaluation(hold_out.kind, hold_out.pairs, len(users))
    if len(users) < LEAST_USERS:
        return Method(COMMON_FRIENDS), evaluation

    is_window, has_newcomers = hold_out.kind == LATEST, not community.graph.degrees.all()
    examples, first_friends = _examples(earlier, is_window and has_newcomers)
    methods = [Method(COMMON_FRIENDS), Method(MOST_POPULAR)]
    if community.dated:
        methods.append(Method(RECENTLY_POPULAR))
    if ranker := _train(examples, WINDOWS_DECAY if is_window else WEIGHT_DECAY):
        methods.insert(0, Method(LEARNT, ranker))
    recalls = _recalls(hold_out, users, methods)
    means = {name: float(each.mean()) for name, each in recalls.items()}
    # The ranker gets a standard error's benefit: a window's few users can favour a baseline by
    # chance, and the ranker has yet to learn from that window.
    error = is_window * recalls[methods[0].name].std() / np.sqrt(len(users))
    best = max(methods, key=lambda each: means[each.name] + error * bool(each.ranker))
    if best.ranker and is_window:  # the latest pairs say the most about the next
        examples = _examples_of(hold_out, users) + examples
        networks = _NETWORKS if len(community) <= _SMALL_SITE else 1
        best = replace(best, ranker=_train(examples, WINDOWS_DECAY, networks))
    del examples, earlier  # so that their memory is freed

    groups = {}
    if has_newcomers:
        best, groups[NO_FRIEND] = _with_newcomer_ranker(best, community, hold_out, first_friends)
    groups[FEW_FRIENDS] = recalls[best.name][has_few_friends(hold_out.known.graph.degrees[users])]
    by_friends = {
        name: float(each.mean())
        for name, each in groups.items()
        if len(each) >= _LEAST_FOR_A_FIGURE
    }
    return best, replace(evaluation, recall=means, recall_by_friends=by_friends)


def _with_newcomer_ranker(
    method: Method, community: Community, hold_out: Split, first_friends: Examples
) -> tuple[Method, np.ndarray]:
    """Add a ranker for users with no friend, and return its recall for each one held out.

    It learns from real `first_friends` if there are enough, and else from simulated newcomers.
    """
    if _count(first_friends) < LEAST_USERS:
        folds = simulated_newcomers(community, _TRAINING_NEWCOMERS)
        hold_out, first_friends, room = next(folds), [], _TRAINING_NEWCOMERS
        while room > 0 and (split := next(folds, None)):
            first_friends += _examples_of(split, split.newcomers[:room])
            room -= len(split.newcomers)
    method = replace(method, newcomer_ranker=_train(first_friends, WEIGHT_DECAY))
    measured = hold_out.newcomers[:MEASURED_USERS]
    return method, _recalls(hold_out, measured, [method])[method.name]


def _examples(sources: Iterable[Split], with_newcomers: bool) -> tuple[Examples, Examples]:
    """Return the examples of users who have friends, and those of newcomers."""
    examples: Examples = []
    first_friends: Examples = []
    room, newcomers_room = TRAINING_USERS, _TRAINING_NEWCOMERS * with_newcomers
    for split in sources:
        users, newcomers = split.users[:room], split.newcomers[:newcomers_room]
        examples += _examples_of(split, users)
        first_friends += _examples_of(split, newcomers)
        room, newcomers_room = room - len(users), newcomers_room - len(newcomers)
        if not room:
            break
    return examples, first_friends


def _examples_of(split: Split, users: np.ndarray) -> Examples:
    examples, gained = [], np.bincount(split.hidden.friends, minlength=len(split.known))
    for candidates, gains in _with_gains(split, users):
        found = gains.any(axis=1)  # a list with no hidden friend has no right order
        if split.kind == LATEST:  # pairs are few there, so each counts, however busy its user
            weights = np.maximum(gained[candidates.others], 1) ** -_BURST_DISCOUNT
            gains = np.where(gains > 0, weights, 0).astype(np.float32)
        features = split.features(candidates).compress(found, 1)
        examples.append((features, candidates.valid[found], gains[found]))
    return examples


def _count(examples: Examples) -> int:
    return sum(len(gains) for *_, gains in examples)


def _train(examples: Examples, decay: float, networks: int = 1) -> Ranker | None:
    if _count(examples) < LEAST_USERS:
        return None
    features, valid, gains = (np.concatenate(part, axis=-2) for part in zip(*examples, strict=True))
    return Ranker.fit(features, valid, gains, networks, decay)


def _recalls(split: Split, users: np.ndarray, methods: list[Method]) -> dict[str, np.ndarray]:
    """Measure each user's recall by each of the methods."""
    batches = [np.empty((len(methods), 0))]
    for candidates, gains in _with_gains(split, users):
        scores = [method.scores(split.features, candidates) for method in methods]
        chosen = [best_columns(each, candidates.valid, STANDARD_COUNT) for each in scores]
        batches.append(np.array([np.take_along_axis(gains, c, axis=1).sum(axis=1) for c in chosen]))
    return dict(zip((each.name for each in methods), np.hstack(batches), strict=True))


def _with_gains(split: Split, users: np.ndarray) -> Iterator[tuple[CandidateTable, np.ndarray]]:
    """Yield candidates, each with the recall that its user gains if it is offered."""
    for candidates in in_batches(split.known, users, STANDARD_COUNT):
        hits = split.hidden.find_in_rows(candidates.users, candidates.others) >= 0
        gains = hits / split.hidden.degrees[candidates.users, None]
        yield candidates, gains.astype(np.float32)
