"""Topics and stories that last from night to night."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import TitleTopics
from peakflow.titles.algorithm import state
from tests.titles.algorithm.headlines import event, headlines


def night(seed, count=120, without=None):
    titles, labels = headlines(count, seed, noise=0.1)
    return np.array(titles)[labels != without].tolist(), labels[labels != without]


@pytest.mark.parametrize("settings", [{}, {"k": 4}, {"k": 4, "similarity": "terms"}])
def test_an_id_means_the_same_thing_every_night(settings):
    topics, nights = TitleTopics(warm_start=True, **settings), [night(seed) for seed in range(4)]
    ids = np.array([topics.fit(titles).stable_labels_ for titles, _ in nights])
    truth = np.array([labels for _, labels in nights])
    meanings = {
        (id, np.bincount(labels[own == id]).argmax())
        for own, labels in zip(ids, truth, strict=True)
        for id in set(own) - {-1}
    }

    least_score = 0.4 if "similarity" in settings else 0.9
    assert len({id for id, _ in meanings}) == len(meanings) >= 4
    assert adjusted_rand_score(truth.ravel(), ids.ravel()) > least_score


def test_a_small_night_is_placed_by_what_earlier_nights_taught():
    topics = TitleTopics(warm_start=True).fit(night(0, 400)[0])
    strangers = ["足球", "教练", "门将", "股票", "利率", "分红"]
    expected = [topics.stable_labels_[0]] * 3 + [topics.stable_labels_[1]] * 3

    assert topics.fit(strangers).stable_labels_.tolist() == expected


def test_a_new_topic_appears_on_its_first_night_and_a_dead_one_ends():
    topics = TitleTopics(warm_start=True)
    for seed in range(3):
        before = set(topics.fit(night(seed, without=2)[0]).stable_labels_)
    titles, labels = night(3, without=0)
    ids = topics.fit(titles).stable_labels_

    assert adjusted_rand_score(labels, ids) > 0.9
    assert (len(set(ids) & before), set(ids) - before) == (2, {4})


def test_changed_settings_start_afresh_and_keep_the_ids():
    titles, topics = night(0, 200)[0], TitleTopics(warm_start=True)
    ids = topics.fit(titles).stable_labels_
    topics.set_params(k=4).fit(titles[:100])

    assert len(topics.model_.state) <= 100
    assert adjusted_rand_score(ids[:100], topics.stable_labels_) > 0.9
    assert np.mean(ids[:100] == topics.stable_labels_) > 0.9


def test_without_warm_start_a_fit_forgets_the_one_before():
    titles = night(1)[0]
    assert TitleTopics().fit(night(0)[0]).fit(titles).model_.to_bytes() == (
        TitleTopics().fit(titles).model_.to_bytes()
    )


def test_a_saved_model_goes_on_as_the_estimator_does(tmp_path):
    topics = TitleTopics(warm_start=True).fit(night(0)[0] + event("dam", 5))
    topics.save(tmp_path / "model.npz")
    loaded = TitleTopics.load(tmp_path / "model.npz").set_params(warm_start=True)
    titles = night(1)[0] + event("dam", 5, seed=1)

    assert loaded.fit(titles).stable_labels_.tolist() == topics.fit(titles).stable_labels_.tolist()
    assert loaded.story_labels_.tolist() == topics.story_labels_.tolist()


def test_the_state_is_bounded_in_age_and_size(monkeypatch):
    remembered = state.TopicState()
    for number in range(10):
        remembered = remembered.with_tonight([f"t{number}", "daily"], [1, 1], None).for_tomorrow()
    crowded = remembered.with_tonight([f"flood{number}" for number in range(99)], [1] * 99, None)
    monkeypatch.setattr(state, "MOST_TITLES", 3)

    assert remembered.titles == ["t9", "daily", "t8", "t7", "t6", "t5", "t4"]
    assert remembered.skipping(5).titles == ["t9", "daily", "t8"]
    assert crowded.take(crowded.fair_sample()).titles == ["flood0", "t9", "t8"]
