from collections import Counter
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakflow import TitleTopics
from peakflow.titles.algorithm.vectors.terms import TermSpace

SPACE = TermSpace(density_threshold=0.75)


def similarity(left, right):
    return SPACE.similarity(np.array(left, object), np.array(right, object))


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("a b c", "a b d", 2 / 3),
        ("a a b", "a b b", 4 / 5),
        ("a b c", "a b c d", 3 / sqrt(12)),  # under 1.5 times as long: no window
        ("a b", "x a b", 1),  # exactly 1.5 times as long: the best window
        ("a b", "x y z a b", 1),  # the last window counts
        ("a b", "a x y b", 1 / 2),  # each window stands alone
        ("a b", "c d", 0),
        ("", "a", 0),
    ],
)
def test_cases_worked_by_hand(one, other, expected):
    assert similarity([one], [other]) == pytest.approx(expected)
    assert similarity([other], [one]) == pytest.approx(expected)


def oracle(one, other):
    short, long = sorted([one.split(), other.split()], key=len)
    if not short:
        return 0
    size = len(short) if len(long) >= 1.5 * len(short) else len(long)
    return max(cosine(short, long[at : at + size]) for at in range(len(long) - size + 1))


def cosine(one, other):
    def dot(a, b):
        return sum(count * Counter(b)[term] for term, count in Counter(a).items())

    return dot(one, other) / sqrt(dot(one, one) * dot(other, other))


titles = st.lists(st.lists(st.sampled_from("abcde"), max_size=9).map(" ".join), min_size=1)


@given(titles, titles)
def test_it_equals_a_brute_force_oracle(left, right):
    expected = [[oracle(one, other) for other in right] for one in left]
    np.testing.assert_allclose(similarity(left, right), expected)


def test_the_centre_moves_to_the_densest_member():
    # At 0.75, the second title neighbours the first and the third, which share only half.
    titles = [
        "red green blue cyan",
        "red green blue pink",
        "red green gold pink",
        "red oak elm ash",
    ]
    topics = TitleTopics(similarity="terms", initial_centers=[titles[3]]).fit(titles)

    assert topics.model_.centers == [titles[1]]
    assert topics.topics_[0].representative == titles[1]
    assert topics.similarities_.tolist() == [0.75, 1, 0.75, 0.25]
    assert (topics.n_iter_, topics.converged_) == (2, True)


def test_equal_titles_count_as_neighbours():
    points = np.array(["a b c d", "a b c e", "a x y z"], object)
    assert SPACE.densest(points, np.array([1, 1, 1])) == 0
    assert SPACE.densest(points, np.array([1, 1, 3])) == 2


def test_synonyms_are_one_term():
    titles = ["电脑 降价", "计算机 减价"]
    settings = {"similarity": "terms", "initial_centers": titles[:1]}

    assert TitleTopics(**settings).fit(titles).labels_.tolist() == [0, -1]
    topics = TitleTopics(**settings, synonyms=["电脑→计算机", "降价->减价"]).fit(titles)
    assert topics.similarities_.tolist() == [1, 1]


def test_an_empty_cluster_is_reseeded_but_never_by_a_title_that_shares_nothing():
    titles = ["red apple", "red apple pie", "blue sky", "blue sky ahead", "lonely walrus"]
    topics = TitleTopics(similarity="terms", initial_centers=["red apple", "absent"]).fit(titles)

    assert topics.labels_.tolist() == [0, 0, 1, 1, -1]
