"""Topics that the user names, by a few examples."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import TitleTopics
from peakflow.errors import InputError
from peakflow.titles.algorithm.text.section_examples import read_sections
from tests.titles.algorithm.headlines import TOPICS, headlines, separate_languages

TITLES, LABELS = headlines(240, noise=0.1)
SECTIONS = {"Sport": ["足球联赛冠军", "教练"], "财经": ["股票", "银行利率"]}


def names_of(topics, labels=None):
    names = np.array([*(topic.name for topic in topics.topics_), ""])
    return names[topics.labels_ if labels is None else labels]


@pytest.mark.parametrize("k", [None, 4])
def test_sections_carry_their_names_and_other_titles_form_their_own_topics(k):
    topics = TitleTopics(k, sections=SECTIONS).fit(TITLES)

    assert adjusted_rand_score(LABELS, topics.labels_) > 0.9
    assert [topic.is_section for topic in topics.topics_] == [True, True, False, False]
    assert np.mean(names_of(topics)[LABELS == 0] == "Sport") > 0.95
    assert np.mean(names_of(topics)[LABELS == 1] == "财经") > 0.95


def test_a_k_of_the_sections_alone_leaves_no_other_topic():
    assert [t.name for t in TitleTopics(2, sections=SECTIONS).fit(TITLES).topics_] == [*SECTIONS]


def test_a_section_keeps_its_id_and_meaning_through_nights_without_it(tmp_path):
    topics = TitleTopics(sections=SECTIONS, warm_start=True).fit(TITLES)
    (sport,) = topics.predict_ids(["球迷 决赛"])
    for seed in range(1, 9):
        titles, labels = headlines(80, seed)
        topics.fit(np.array(titles)[labels != 0])
        assert "Sport" not in names_of(topics)
    topics.fit(TITLES).save(tmp_path / "model.npz")
    loaded = TitleTopics.load(tmp_path / "model.npz")

    assert np.mean(topics.stable_labels_[LABELS == 0] == sport) > 0.95
    assert names_of(loaded, loaded.predict(["门将 点球"])) == ["Sport"]


def test_a_loaded_model_goes_on_with_its_sections(tmp_path):
    TitleTopics(4, sections=SECTIONS).fit(TITLES).save(tmp_path / "model.npz")
    loaded = TitleTopics.load(tmp_path / "model.npz").set_params(warm_start=True, sections=SECTIONS)

    assert (loaded.k, loaded.fit(TITLES).model_.registry.ids) == (4, [1, 2, 3, 4])


def test_a_section_may_have_examples_in_two_languages():
    titles, labels = separate_languages(180, 90)
    topics = TitleTopics(sections={"sport": [TOPICS[0][0], "goal striker"]}).fit(titles)

    assert np.mean((names_of(topics) == "sport") == np.isin(labels, [0, 4])) > 0.97


def test_a_section_whose_examples_the_table_never_uses_takes_no_title():
    topics = TitleTopics(sections={"space": ["rocket orbit"]}).fit(TITLES)

    assert "space" not in names_of(topics)
    assert adjusted_rand_score(LABELS, topics.labels_) > 0.9


@pytest.mark.parametrize(
    "text",
    [
        "section,example\nSport,足球联赛冠军\nSport,教练\n财经,股票\n财经,银行利率\n",
        "\ufeffOur sections\r\n\r\nExample;Section;Note\r\n股票;财经;\r\n;;\r\n教练;Sport;new\r\n"
        "银行利率; 财经 ;\r\n足球联赛冠军;SPORT;\r\n教练;Sport;again",
    ],
)
def test_a_file_is_read_as_people_save_it(text):
    assert read_sections(text.encode()) == read_sections(SECTIONS)


def test_an_archive_may_hold_blank_titles_and_titles_of_two_sections():
    archive = {"sport": ["goal", "?", "club sold"], "money": ["rates", "Club sold"]}
    assert read_sections(archive) == {"money": ("rates",), "sport": ("goal",)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sections": b"name,example\na,b\n"}, "No column 'section' in sections"),
        ({"sections": b"section,example\na,b\n,c\n"}, "line 3: the example 'c' has no section"),
        ({"sections": b"section,example\na,b\na,c,d\na,e\na,f\n"}, "line 3: .* does not fit"),
        ({"sections": "section,example\n体育,足球".encode("gbk")}, "line 2 is not UTF-8"),
        ({"sections": b"section,example\n"}, "holds no example"),
        ({"sections": "missing.csv"}, "cannot read missing.csv"),
        ({"sections": ["sport"]}, "Give sections as"),
        ({"sections": {"a": []}}, "'a' has no example"),
        ({"sections": {"a": ["?!"]}}, "'a' has no example with words"),
        ({"sections": {"a": ["Goal"], "b": ["goal"]}}, "that is its own alone"),
        ({"sections": SECTIONS, "k": 1}, "there are 2 sections"),
        ({"sections": SECTIONS, "similarity": "terms"}, "needs similarity=semantic"),
        ({"sections": SECTIONS, "initial_centers": ["足球"]}, "Drop one of the two"),
    ],
)
def test_bad_sections_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        TitleTopics(**settings).fit(TITLES)
