"""Each language of a mixed table keeps the topics that it has alone."""

import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import TitleTopics
from peakflow.titles.algorithm.text.languages import find_languages, script_of
from tests.titles.algorithm.headlines import headlines, separate_languages

TITLES, LABELS = separate_languages(300, 60)


@pytest.mark.parametrize("settings", [{}, {"k": 6}, {"similarity": "terms"}])
def test_each_language_keeps_its_topics(settings, tmp_path):
    topics = TitleTopics(**settings).fit(TITLES)
    topics.save(tmp_path / "model.npz")

    for rows in (slice(300), slice(300, None)):
        alone = TitleTopics(**settings | {"k": settings.get("k") and 3}).fit_predict(TITLES[rows])
        assert adjusted_rand_score(alone, topics.labels_[rows]) == 1
    assert not set(topics.labels_[:300]) & set(topics.labels_[300:]) - {-1}
    assert (TitleTopics.load(tmp_path / "model.npz").predict(TITLES) == topics.labels_).all()


def test_one_topic_may_still_hold_both_languages():
    assert TitleTopics(1).fit(TITLES).n_clusters_ == 1


def test_a_language_that_misses_a_night_comes_back_with_its_ids():
    topics = TitleTopics(warm_start=True)
    ids = topics.fit(TITLES).stable_labels_

    assert set(topics.fit(separate_languages(90, 0, 1)[0]).stable_labels_) == set(ids[:300])
    assert topics.fit(separate_languages(90, 30, 2)[0]).predict_ids(TITLES).tolist() == ids.tolist()
    assert adjusted_rand_score(LABELS, ids) == 1


def test_english_titles_whose_words_the_chinese_ones_use_are_no_language_of_their_own():
    assert find_languages(headlines(800)[0]) == ["CJK"]
    assert find_languages(TITLES) == ["CJK", "LATIN"]
    assert find_languages(TITLES[:320]) == ["CJK"]


def test_a_borrowed_name_or_symbol_does_not_decide_the_script():
    titles = ["iphone 15 pro 发布", "サッカー", "новый iphone", "café α test", "2024"]
    assert list(map(script_of, titles)) == ["CJK", "CJK", "CYRILLIC", "LATIN", "LATIN"]
