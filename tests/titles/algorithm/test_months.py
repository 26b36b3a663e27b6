"""Bad nights, names, and what the model keeps of a deleted title."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from peakflow import TitleTopics
from peakflow.errors import InputError
from peakflow.titles.algorithm.state import DAYS
from peakflow.titles.algorithm.text import features
from tests.titles.algorithm.headlines import event, headlines, one_offs

TITLES, LABELS = headlines(160, noise=0.1)
ERRORS = {
    "copies": ["Error 503"] * 1200,
    "numbered": [f"Error 503 Service Unavailable, request {number}" for number in range(300)],
    "blank": [None] * 1200,
}


@pytest.mark.parametrize(
    ("k", "night"), [(None, "copies"), (None, "numbered"), (None, "blank"), (4, "numbered")]
)
def test_after_a_night_of_errors_the_topics_are_back_with_their_ids_and_names(k, night):
    topics = TitleTopics(k, warm_start=True).fit(TITLES)
    ids, names = topics.stable_labels_, {topic.name for topic in topics.topics_}

    assert not set(topics.fit(ERRORS[night]).stable_labels_) & set(ids)
    assert set(topics.model_.state.topic_ids) >= set(ids)
    topics.fit(headlines(160, 1, noise=0.1)[0])
    assert np.mean(topics.predict_ids(TITLES) == ids) > 0.9
    assert {topic.name for topic in topics.topics_} == names


def test_a_name_stays_though_each_night_has_other_keywords():
    topics, names, keywords = TitleTopics(4, warm_start=True), set(), set()
    for seed in range(6):
        topics.fit(headlines(200, seed)[0])
        names |= {topic.name for topic in topics.topics_}
        keywords |= {tuple(topic.keywords[:3]) for topic in topics.topics_}

    assert len(names) == 4 < len(keywords)


def test_a_name_changes_once_the_news_has_moved_on():
    def night(city, seed):
        return [f"{city} {title}" for title in event("flood", 20, seed)] + event("vote", 20, seed)

    topics = TitleTopics(2, warm_start=True).fit(night("venice", 0))
    id = topics.stable_labels_[0]
    assert "venice" in topics.topics_[topics.labels_[0]].name
    for seed in range(1, DAYS + 1):
        topics.fit(night("prague", seed))

    assert topics.stable_labels_[0] == id
    assert "prague" in topics.topics_[topics.labels_[0]].name


def test_a_name_changes_at_once_when_an_event_takes_the_topic_over():
    topics = TitleTopics(2, warm_start=True).fit(event("flood", 30, 0) + event("vote", 30, 0))
    id, unnamed = topics.stable_labels_[0], topics.topics_[topics.labels_[0]].keywords[3:5]
    news = [f"prague {unnamed[n % 2]} day{n}" for n in range(8)]
    topics.fit(news + event("flood", 4, 1) + event("vote", 30, 1))

    assert topics.stable_labels_[0] == id
    assert "prague" in topics.topics_[topics.labels_[0]].name


def test_a_topic_that_drifts_to_another_subject_gets_another_id():
    """Each night shares one word with the last, so shared titles alone would keep the id."""
    topics, ids = TitleTopics(2, warm_start=True), []
    for night in range(2 * DAYS):
        drifting = [
            f"link{night}a link{night + 1}a one{night}x{n} two{night}x{n}" for n in range(6)
        ]
        topics.fit(drifting + event("vote", 20, night))
        ids.append(topics.stable_labels_[[0, -1]])
    drifting, steady = np.transpose(ids)

    assert len(set(steady)) == 1
    assert drifting[0] not in drifting[DAYS:]


def test_a_word_of_one_or_two_titles_is_no_part_of_a_name():
    quakes = [f"quake place{n // 2}x town{n}x" for n in range(8)]
    topics = TitleTopics(2).fit(quakes + event("vote", 20))
    quake, vote = (topics.topics_[label] for label in topics.labels_[[0, -1]])

    assert quake.name == "quake"
    assert vote.name == " / ".join(vote.keywords[:3])


@pytest.mark.parametrize("similarity", ["semantic", "terms"])
def test_a_deleted_titles_words_leave_the_model_within_a_week(similarity):
    def holds_the_secret(model):
        hashes = getattr(model.space, "features", [])
        word = features.extract(["zyxwv"])[0]
        return b"zyxwv" in model.to_bytes() or np.isin(word, hashes).any()

    secrets = [f"zyxwv {title}" for title in event("leak", 20)]
    topics = TitleTopics(similarity=similarity, warm_start=True).fit(secrets + headlines(40)[0])
    held = []
    for seed in range(1, DAYS + 1):
        held.append(holds_the_secret(topics.model_))
        topics.fit(headlines(40, seed)[0])

    assert held[0]
    assert not holds_the_secret(topics.model_)


def test_predict_ids_gives_the_stable_ids_of_new_titles():
    topics = TitleTopics(warm_start=True).fit(np.array(TITLES)[LABELS != 0]).fit(TITLES)

    assert topics.predict_ids([*TITLES, "?"]).tolist() == [*topics.stable_labels_, -1]
    assert topics.predict_ids([]).tolist() == []


@pytest.mark.parametrize(
    "as_input",
    [pa.array, pl.Series, lambda t: pa.table({"title": t}), lambda t: pl.LazyFrame({"title": t})],
)
def test_arrow_and_polars_give_what_a_list_gives(as_input):
    titles = [*TITLES[:60], None]
    topics = TitleTopics(4).fit(as_input(titles))

    assert topics.labels_.tolist() == TitleTopics(4).fit_predict(titles).tolist()
    assert topics.predict_ids(as_input(titles)).tolist() == topics.stable_labels_.tolist()


def test_a_model_of_format_2_places_titles_as_it_did_and_goes_on_to_the_next_night():
    topics = TitleTopics.load(Path(__file__).with_name("model_format_2.npz"))
    new = ["银行利率", "球迷围住教练", "高考志愿今起填报", "Python compilers"]
    labels, similarities = topics.place(new)
    names, ids = [topics.topics_[label].name for label in labels], topics.predict_ids(new).tolist()

    assert (names, ids) == (
        [
            "利率 / 基金 / 汇率",
            "门将 / 前锋 / 点球",
            "招生 / 志愿 / 留学",
            "compiler / debugger / library",
        ],
        [1, 4, 2, 3],
    )
    assert similarities == pytest.approx([0.9904, 0.9905, 0.9949, 0.9901], abs=1e-3)
    topics.set_params(warm_start=True).fit(headlines(80, 5)[0])
    assert topics.predict_ids(new).tolist() == ids


def test_a_model_of_format_1_says_that_it_has_no_ids():
    with pytest.raises(InputError, match="holds no stable ids"):
        TitleTopics.load(Path(__file__).with_name("model_format_1.npz")).predict_ids(["炒股"])


def test_an_id_does_not_pass_to_a_subject_that_floods_its_topic():
    small = [f"fringe haircut {title}" for title in one_offs(4)]
    topics = TitleTopics(2, warm_start=True).fit(small + event("vote", 30))
    before = topics.stable_labels_[[0, -1]]
    flood = [f"seafood embargo {title}" for title in one_offs(30, 1)]
    topics.fit([*flood, "fringe seafood embargo", *event("vote", 30, 1)])

    assert (topics.stable_labels_[[0, -1]] == before).tolist() == [False, True]
    assert "seafood" in topics.topics_[topics.labels_[0]].name


def test_titles_that_share_only_everyday_words_are_miscellaneous():
    topics = TitleTopics().fit(event("dam", 12) + event("vote", 12) + one_offs(150))
    marks = np.array([*(topic.miscellaneous for topic in topics.topics_), True])[topics.labels_]

    assert not marks[:24].any()
    assert marks[24:].all()


def test_an_everyday_word_makes_no_subject_in_any_of_its_forms():
    charged = [f"{title} charged" for title in one_offs(16, 1)]
    topics = TitleTopics(3).fit(event("dam", 12) + event("vote", 12) + charged)
    assert [topics.topics_[topics.labels_[at]].miscellaneous for at in (0, -1)] == [False, True]
