"""Find the centres of the user's sections, and of the topics that fit none of them.

Each night starts again from the examples, so a section cannot drift away from them.
"""

from dataclasses import dataclass

import numpy as np

from peakflow.titles.algorithm.clustering.seeding import nearest
from peakflow.titles.algorithm.vectors.graph import membership
from peakflow.titles.algorithm.vectors.semantic import kernel_weight, unit
from peakflow.titles.algorithm.vectors.space import NO_TOPIC

# A cluster belongs to a section if their cosine, plus the share of the section's examples that lie
# in the cluster, reaches this. More leaves parts of a broad section as topics of their own; less
# gives a section more titles that it should not have.
_CLAIMED = 0.5
# The steps in which the centres settle. More change little.
_STEPS = 5


@dataclass(frozen=True)
class Examples:
    """Segmented example titles, each with the number of its section, out of `count` sections."""

    count: int
    sections: np.ndarray
    words: np.ndarray
    embeddings: np.ndarray | None

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return Examples(self.count, self.sections[rows], self.words[rows], embeddings)


def with_sections(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    examples: Examples,
    example_points: np.ndarray,
    others: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Turn free clusters into sections and other topics. Return their unit centres and the labels.

    The sections come first. Of the clusters, the `others` that the sections claim least stay, or
    without that number all that none claims. A section whose examples have no known word has a
    centre of zeros.
    """
    placed = labels != NO_TOPIC
    vectors, weights = unit(points[placed].astype(np.float32)), weights[placed].astype(np.float32)
    shown = unit(example_points.astype(np.float32))
    of_section = membership(examples.sections, shown.any(axis=1).astype(float), examples.count)
    means = unit(of_section @ shown)
    labels = labels.copy()
    if not placed.any():
        return means, labels
    clusters = unit(membership(labels[placed], weights, labels.max() + 1) @ vectors)
    votes = of_section @ np.eye(len(clusters))[nearest(shown, clusters)[0]]
    # All titles share the direction of the everyday words, which says nothing about a section.
    common = unit(vectors.sum(axis=0, keepdims=True))
    left, right = (unit(each - each @ common.T * common) for each in (means, clusters))
    claims = (left @ right.T + votes / votes.sum(axis=1, keepdims=True).clip(1)).max(axis=0)
    kept = np.sum(claims < _CLAIMED) if others is None else others
    centers = np.vstack([means, clusters[np.sort(np.argsort(claims, kind="stable")[:kept])]])
    for _ in range(_STEPS):
        nearest_centers, similarity = nearest(vectors, centers)
        pulls = weights * kernel_weight(similarity) * (similarity > 0)
        centers = unit(membership(nearest_centers, pulls, len(centers)) @ vectors)
        # The examples weigh as much as all the titles that they have gathered.
        centers[: len(means)] = unit(centers[: len(means)] + means)
    labels[placed] = nearest(vectors, centers)[0]
    return centers, labels
