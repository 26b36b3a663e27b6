import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

from peakflow import TitleTopics
from peakflow.titles.algorithm.clustering.naive_bayes_refinement import refine
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding


def faint_titles(count, first_letter):
    """Three topics that use the same 600 letters, each with slightly other chances."""
    random = np.random.default_rng(0)
    letters = np.array([chr(first_letter + at) for at in range(600)])
    chances = random.lognormal(0, 0.9, (3, 600)) / np.arange(10, 610)
    chances /= chances.sum(axis=1, keepdims=True)
    labels = np.arange(count) % 3
    return [" ".join(random.choice(letters, 14, p=chances[each])) for each in labels], labels


CHINESE, LABELS = faint_titles(1500, 0x8000)


def refined(titles, labels):
    spectral = SpectralEmbedding(titles, np.ones(len(titles)), None, 3)
    space, points = spectral.space(3)
    sharp, labels = refine(spectral.graph, space, points, labels)
    return points, spectral.points(sharp), labels


def test_many_weak_clues_mend_the_labels_and_part_the_topics():
    rough = np.where(np.arange(len(LABELS)) % 5 < 2, np.arange(len(LABELS)) // 5 % 3, LABELS)
    before, after, labels = refined(CHINESE, rough)

    assert adjusted_rand_score(LABELS, rough) < 0.6
    assert adjusted_rand_score(LABELS, labels) > 0.8
    assert silhouette_score(after, LABELS) > 1.5 * silhouette_score(before, LABELS) > 0


def test_other_scripts_are_left_alone():
    before, after, labels = refined(*faint_titles(1500, 0xAC00))
    assert (after.tolist(), labels.tolist()) == (before.tolist(), LABELS.tolist())


@pytest.mark.parametrize("k", [3, 7])
def test_every_topic_survives_in_any_row_order_and_new_titles_are_placed_alike(k):
    titles = [*CHINESE, "", "!!!", "nothing in common"]
    topics = TitleTopics(k).fit(titles)

    assert topics.n_clusters_ == k
    assert topics.labels_[-3:].tolist() == [-1, -1, -1]
    assert TitleTopics(k).fit_predict(titles[::-1])[::-1].tolist() == topics.labels_.tolist()
    assert topics.predict(titles).tolist() == topics.labels_.tolist()
