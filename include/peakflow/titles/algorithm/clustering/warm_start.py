"""Carry the earlier nights' topics into tonight's space: set quiet ones aside, and add new ones."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, bdtrc

from peakflow.titles.algorithm.vectors import seeding
from peakflow.titles.algorithm.vectors.graph import membership
from peakflow.titles.algorithm.vectors.semantic import unit
from peakflow.titles.algorithm.vectors.space import ISOLATION_COSINE, NO_TOPIC

# A fresh clustering replaces the earlier topics if it fits this many times as well. More keeps ids
# longer, and with them the mistakes of the first nights.
_CLEARLY_BETTER = 1.01
# A topic is new or quiet only if chance explains its titles of tonight less often than this.
_CHANCE = 1e-3
# A new topic has at least this many titles, and this share of them has never been seen. Less
# would call each burst within a topic a new one.
_NEW_TITLES, _NEW_SHARE = 5, 0.75
# A topic is quiet if its core draws less than this share of its usual titles. More would
# set aside topics that merely have a slow day.
_QUIET_SHARE = 0.08


@dataclass(frozen=True)
class EarlierTopics:
    """Each sampled title's earlier topic or NO_TOPIC, and whether it is in tonight's table."""

    topics: np.ndarray
    tonight: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "EarlierTopics":
        return EarlierTopics(self.topics[rows], self.tonight[rows])

    @property
    def k(self) -> int:
        return len(np.unique(self.topics[self.topics != NO_TOPIC]))

    @property
    def unseen(self) -> np.ndarray:
        return self.tonight & (self.topics == NO_TOPIC)

    def centers(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the earlier topics' labels and their centres among these vectors."""
        known = self.topics != NO_TOPIC
        names, labels = np.unique(self.topics[known], return_inverse=True)
        members = membership(labels, np.ones(len(labels), np.float32), len(names))
        return names, unit(members @ vectors[known])


def of_quiet_topics(points: np.ndarray, history: EarlierTopics) -> np.ndarray:
    """Mark the remembered titles whose topic has all but vanished tonight.

    Any centre attracts a few unrelated titles, so only the closer half of its titles count.
    """
    vectors = unit(points.astype(np.float32))
    names, centers = history.centers(vectors)
    labels, similarity = seeding.nearest(vectors, centers)
    share, quiet = history.tonight.mean(), []
    for label, name in enumerate(names):
        own = labels == label
        if (remembered := own & ~history.tonight).any():
            core = own & (similarity >= np.median(similarity[remembered]))
            found, size = (core & history.tonight).sum(), core.sum()
            if found < _QUIET_SHARE * share * size and bdtr(found, size, share) < _CHANCE:
                quiet.append(name)
    return np.isin(history.topics, quiet) & ~history.tonight


def continued_labels(
    points: np.ndarray, weights: np.ndarray, history: EarlierTopics, k: int, k_is_given: bool
) -> np.ndarray:
    """Cluster the points, favouring any earlier topics. New ones add to a chosen k."""
    labels, placed = np.full(len(points), NO_TOPIC), np.asarray(points.any(axis=1))
    if not placed.any():
        return labels
    vectors, weights = unit(points[placed].astype(np.float32)), weights[placed]
    history, centers = history[placed], seeding.best_centers(vectors, weights, k)
    if history.k:
        parts = unit(seeding.overcluster(vectors, weights, k, seed=0)[0])
        kept = _resized(vectors, weights, history.centers(vectors)[1], parts, k)
        fresh_fit, kept_fit = (seeding.fit(vectors, weights, each) for each in (centers, kept))
        centers = centers if fresh_fit > _CLEARLY_BETTER * kept_fit else kept
        if len(new := _new_centers(vectors, history, centers, parts)):
            centers = np.vstack([centers, new])
            centers = _resized(vectors, weights, centers, parts, k if k_is_given else len(centers))
    labels[placed] = np.unique(seeding.nearest(vectors, centers)[0], return_inverse=True)[1]
    return labels


def _resized(
    vectors: np.ndarray, weights: np.ndarray, centers: np.ndarray, parts: np.ndarray, k: int
) -> np.ndarray:
    """Reach k centres by merging some, or adding the `parts` that fit worst, and run K-means."""
    sizes = np.bincount(seeding.nearest(vectors, parts)[0], weights, len(parts))
    while len(centers) < k:
        loss = sizes * (1 - seeding.nearest(parts, centers)[1])
        centers = np.vstack([centers, parts[loss.argmax()]])
    return seeding.merged_centers(vectors, weights, *seeding.lloyd(vectors, weights, centers, 1), k)


def _new_centers(
    vectors: np.ndarray, history: EarlierTopics, centers: np.ndarray, parts: np.ndarray
) -> np.ndarray:
    """Return the `parts` that mostly hold unseen titles, and are not near another new centre."""
    serving = centers[_are_new(vectors, history, centers)]
    first = len(serving)
    for part in parts[_are_new(vectors, history, parts)]:
        if (serving @ part).max(initial=0) < ISOLATION_COSINE:
            serving = np.vstack([serving, part])
    return serving[first:]


def _are_new(vectors: np.ndarray, history: EarlierTopics, centers: np.ndarray) -> np.ndarray:
    labels = seeding.nearest(vectors, centers)[0]
    sizes = np.bincount(labels, minlength=len(centers))
    unseen = np.bincount(labels[history.unseen], minlength=len(centers))
    by_chance = bdtrc(unseen - 1, sizes, history.unseen.mean())
    return (unseen >= np.maximum(_NEW_TITLES, _NEW_SHARE * sizes)) & (by_chance < _CHANCE)
