import io
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from peakflow import TitleTopics
from peakflow.errors import InputError
from peakflow.samples.newsroom import labelled_titles
from peakflow.titles.algorithm import model
from peakflow.titles.algorithm.matching import similarity
from peakflow.titles.algorithm.text import distinct
from tests.titles.algorithm.headlines import EMBEDDING_MODEL, TOPICS, headlines

TITLES, LABELS = headlines(800, noise=0.1)
FIVE = [
    "足球联赛今晚开幕",
    "足球联赛冠军诞生",
    "股市今日大幅上涨",
    "股市尾盘小幅上涨",
    "股市上涨乏力",
]
SIMILARITIES = pytest.mark.parametrize("similarity", ["semantic", "terms"])


@pytest.mark.parametrize("k", [4, None])
def test_it_finds_and_describes_the_topics(k):
    topics = TitleTopics(k).fit(TITLES)

    assert adjusted_rand_score(LABELS, topics.labels_) > 0.9
    assert topics.converged_
    assert [topic.size for topic in topics.topics_] == np.bincount(topics.labels_).tolist()
    for label, topic in enumerate(topics.topics_):
        row = TITLES.index(topic.representative)
        assert topics.labels_[row] == label
        assert set(topic.keywords) <= set(TOPICS[LABELS[row]])


@SIMILARITIES
def test_neither_row_order_nor_batching_changes_the_result(similarity, monkeypatch):
    titles = np.array(headlines(300, noise=0.5)[0] * 2)
    order = np.random.default_rng(0).permutation(len(titles))
    whole = TitleTopics(6, similarity=similarity).fit(titles)
    monkeypatch.setattr(model, "BATCH_TITLES", 37)
    monkeypatch.setattr("peakflow.titles.algorithm.estimator.BATCH_TITLES", 41)
    shuffled = clone(whole).fit(titles[order])

    assert shuffled.labels_.tolist() == whole.labels_[order].tolist()
    assert shuffled.model_.centers == whole.model_.centers


def test_the_loop_stops_before_the_cap_or_at_it():
    titles, _ = headlines(400, noise=0.5)
    free, capped = TitleTopics(6).fit(titles), TitleTopics(6, max_iterations=2).fit(titles)

    assert free.converged_
    assert 2 < free.n_iter_ < 50
    assert (capped.converged_, capped.moved_) == (False, free.moved_[:2])


def test_a_small_distinct_topic_is_found_above_the_sample_cap(monkeypatch):
    monkeypatch.setattr(distinct, "SAMPLE_CAP", 3000)
    titles, _ = headlines(6000, noise=0.2)
    random, words = np.random.default_rng(0), ["volcano", "lava", "ash", "crater", "magma", "plume"]
    rare = [" ".join(random.permutation(words)[:4]) for _ in range(30)]
    labels = TitleTopics().fit_predict(rare + titles)

    assert np.flatnonzero(labels == labels[0]).tolist() == list(range(30))


@pytest.mark.parametrize("given", [True, False])
def test_a_small_distinct_topic_outlasts_the_parts_of_broad_ones(given):
    news = labelled_titles(8000, 1, date(2026, 1, 1)).to_pandas()
    words = ["火山", "喷发", "岩浆", "熔岩", "地壳", "震源", "海啸", "硫磺", "温泉", "冰川"]
    random = np.random.default_rng(0)
    rare = ["".join(random.permutation(words)[:5]) for _ in range(40)]
    k = news.section.nunique() + 1 if given else None
    labels = TitleTopics(k).fit_predict([*rare, *news.title])

    assert np.flatnonzero(labels == labels[0]).tolist() == list(range(40))
    assert adjusted_rand_score(news.section, labels[40:]) > 0.95


def test_many_small_stories_that_part_clearly_are_not_lumped():
    random, stories = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    titles = [" ".join(f"w{story}x{n}" for n in random.permutation(8)[:4]) for story in stories]
    assert adjusted_rand_score(stories, TitleTopics().fit_predict(titles)) > 0.95


def test_numbered_copies_are_not_split_into_more_topics():
    titles = [
        f"{story} {n}" for n in range(700) for story in ("足球比赛", "股票市场", "python code")
    ]
    assert TitleTopics().fit(titles).n_clusters_ == 3


def test_a_much_repeated_title_is_a_topic_though_it_shares_nothing():
    labels = TitleTopics().fit_predict(["lonely walrus"] * 50 + TITLES)

    assert labels[0] >= 0
    assert (labels == labels[0]).sum() == 50


@SIMILARITIES
def test_unusable_and_unrelated_titles_get_no_topic(similarity):
    odd = [None, np.nan, pd.NA, "", " \n", "？！", "😀", "the of", "walrus tusks"]
    topics = TitleTopics(4, similarity=similarity).fit(odd + TITLES)

    assert set(topics.labels_[: len(odd)]) == {-1}
    assert topics.predict(["pointless threadbare", "Привет"]).tolist() == [-1, -1]
    assert topics.predict([]).tolist() == []


@SIMILARITIES
@pytest.mark.parametrize("k", [2, None])
def test_five_titles_work(k, similarity):
    labels = TitleTopics(k, similarity=similarity).fit_predict(FIVE)
    assert adjusted_rand_score([0, 0, 1, 1, 1], labels) == 1


@pytest.mark.parametrize("titles", [FIVE, ["red", "green", "blue", "cyan", "pink"]])
@pytest.mark.parametrize("k", [1, 3, 5])
def test_any_k_up_to_the_distinct_titles_works(titles, k):
    assert TitleTopics(k).fit(titles).n_clusters_ == k


@SIMILARITIES
def test_equal_titles_are_one_topic(similarity):
    labels = TitleTopics(similarity=similarity).fit_predict(["Big match", "ＢＩＧ  MATCH"] * 3)
    assert labels.tolist() == [0] * 6


@SIMILARITIES
@given(st.lists(st.text("ab 足球股!\0\ud800😀", max_size=8) | st.text(), min_size=1, max_size=40))
def test_any_text_is_fitted_and_predicted_alike(similarity, titles):
    topics = TitleTopics(similarity=similarity).fit(titles)

    assert topics.predict(titles).tolist() == topics.labels_.tolist()
    assert set(topics.labels_) - {-1} == set(range(topics.n_clusters_))


@pytest.mark.parametrize(
    ("settings", "titles", "message"),
    [
        ({"k": 6}, FIVE * 2, "only 5 distinct titles"),
        ({"k": 0}, FIVE, "k must be at least 1"),
        ({"similarity": "cosine"}, FIVE, "must be 'semantic' or 'terms'"),
        ({"similarity": "terms", "embedding_model": "any"}, FIVE, "needs similarity=semantic"),
        ({"k": 3, "initial_centers": FIVE[:2]}, FIVE, "holds 2 titles"),
        ({"initial_centers": ["足球", "", "足球"]}, FIVE, "line 3 repeats line 1"),
        ({"initial_centers": ["足球", "!!"]}, FIVE, "line 2: '!!' has no words"),
        ({}, [], "no titles"),
        ({}, "one title", "in a list"),
        ({}, pd.DataFrame({"id": [1], "title": ["a"]}), "one column"),
    ],
)
def test_bad_input_is_refused(settings, titles, message):
    with pytest.raises(InputError, match=message):
        TitleTopics(**settings).fit(titles)


@SIMILARITIES
def test_a_saved_model_places_new_titles(similarity, tmp_path):
    topics = TitleTopics(4, similarity=similarity, synonyms=["soccer→足球"]).fit(TITLES)
    topics.save(tmp_path / "model.npz")
    loaded = TitleTopics.load((tmp_path / "model.npz").read_bytes())
    new = [*headlines(50, seed=1)[0], "soccer", "足球"]

    assert loaded.predict(new).tolist() == topics.predict(new).tolist()
    assert loaded.predict(["soccer"]) == loaded.predict(["足球"])
    assert loaded.topics_ == topics.topics_


def test_a_model_saved_by_version_0_1_places_titles_as_it_did():
    topics = TitleTopics.load(Path(__file__).with_name("model_format_1.npz"))
    labels, similarities = topics.place(
        ["炒股", "球迷围住教练", "高考志愿今起填报", "Python compilers"]
    )

    assert [topics.topics_[label].keywords[0] for label in labels] == [
        "证券",
        "联赛",
        "高考",
        "array",
    ]
    assert similarities == pytest.approx([0.9442, 0.9044, 0.9713, 0.9605], abs=1e-3)


def test_a_damaged_pickled_or_newer_model_is_refused(monkeypatch):
    content, pickled = TitleTopics().fit(FIVE).model_.to_bytes(), io.BytesIO()
    np.savez(pickled, header=np.array([{}], object))
    for damaged in (b"", content[:-30], pickled.getvalue()):
        with pytest.raises(InputError, match="not a topic model"):
            TitleTopics.load(damaged)
    monkeypatch.setattr(model, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="has format 4"):
        TitleTopics.load(content)


def test_topics_continue_when_all_titles_are_new():
    today, tomorrow = (TitleTopics(4).fit(headlines(200, seed, 0.1)[0]) for seed in (1, 2))
    alike = similarity([t.terms for t in today.topics_], [t.terms for t in tomorrow.topics_])
    same = today.predict([topic.representative for topic in tomorrow.topics_])

    assert (alike >= 0.5).tolist() == np.equal.outer(range(4), same).tolist()
    assert similarity([], [{"word": 1.0}]).shape == (0, 1)


def test_embeddings_join_titles_that_share_no_word():
    pytest.importorskip("sentence_transformers")
    titles = [
        "足球比赛",
        "soccer match",
        "football game",
        "股市下跌",
        "stocks fall",
        "shares drop",
        "!",
    ]
    topics = TitleTopics(2, embedding_model=EMBEDDING_MODEL).fit(titles)

    assert adjusted_rand_score([0, 0, 0, 1, 1, 1, 2], topics.labels_) == 1
    assert topics.labels_[-1] == -1


def test_embeddings_without_their_package_say_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"peakflow\[embeddings\]"):
        TitleTopics(embedding_model="any").fit(FIVE)


def test_numpy_parameters_count_as_pythons_own(tmp_path):
    params = {
        "k": np.int64(2),
        "similarity": np.str_("terms"),
        "max_iterations": np.uint8(3),
        "density_threshold": np.float32(0.6),
        "stop_words": np.array(["今日"]),
    }
    expected = TitleTopics(**{name: value.tolist() for name, value in params.items()}).fit(FIVE)
    TitleTopics(**params).fit(FIVE).save(tmp_path / "model.npz")
    assert TitleTopics.load(tmp_path / "model.npz").model_ == expected.model_


def test_a_grid_search_over_a_numpy_range_finds_k():
    every_row = [(np.arange(len(FIVE)),) * 2]
    grid = {"k": np.arange(1, 4), "max_iterations": np.arange(5, 6)}
    search = GridSearchCV(TitleTopics(), grid, scoring="adjusted_rand_score", cv=every_row)
    assert search.set_params(error_score="raise").fit(FIVE, [0, 0, 1, 1, 1]).best_params_["k"] == 2


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_estimator_tags_renamed,
        estimator_checks.check_valid_tag_types,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimators_unfitted,
    ],
)
def test_scikit_learns_checks_that_need_no_table_of_numbers_pass(check):
    check("TitleTopics", TitleTopics())
