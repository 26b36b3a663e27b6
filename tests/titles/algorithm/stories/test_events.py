"""Which headlines make a story, and which stories continue which."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from peakflow import TitleTopics
from peakflow.titles.algorithm.stories.groups import Groups
from peakflow.titles.algorithm.stories.linkage import link
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.text import distinct
from tests import released
from tests.titles.algorithm.headlines import event, one_offs

# The same titles must come out the same on their own, and in a feed of one-offs.
FEEDS = pytest.mark.parametrize("others", [0, 400])
QUAKE = (
    "Powerful earthquake strikes {}, killing dozens",
    "{} earthquake: death toll rises as rescuers search rubble",
    "Magnitude 7.8 earthquake hits {}",
    "Rescuers search for survivors after {} earthquake",
    "Strong aftershocks follow deadly earthquake in {}",
)
CHINESE_QUAKE = ("{}发生5.2级地震", "{}地震已致3人受伤", "{}地震救援队赶赴震中", "{}地震震感强烈")
RATES = (
    "{} central bank {} interest rates",
    "{} {} key interest rate as inflation shifts",
    "Central bank of {} {} rates again",
    "{} {} interest rate in surprise move",
)
BANKRUPTCY = (
    "{} files for bankruptcy",
    "{} seeks bankruptcy protection",
    "Creditors circle as {} declares bankruptcy",
    "{} bankruptcy filing shows heavy debts",
)
INFLATION = (
    "{} inflation rises faster than expected",
    "{} consumer prices jump as inflation heats up",
    "Inflation in {} hits new high",
    "{} inflation data shows prices rising",
)
DAM = [
    "Zorblat dam collapses in Quenville, dozens missing",
    "Rescuers search Quenville after Zorblat dam burst",
    "Zorblat dam failure floods Quenville homes",
    "Death toll rises in Quenville dam disaster",
    "Engineers had warned about Zorblat dam",
]


def told(templates, *words):
    return [template.format(*words) for template in templates]


def stories(titles, others=0, topics=None):
    labels = (topics or TitleTopics(1)).fit([*titles, *one_offs(others)]).story_labels_
    assert set(labels[len(titles) :]) <= {-1}
    return labels[: len(titles)].tolist()


@FEEDS
@pytest.mark.parametrize(
    "titles",
    [
        [
            "couple charged over ginger wine",
            "striker charged up for final",
            "driver charged after chase",
            "phones charged by sunlight",
        ],
        [
            "Bankruptcy looms for Sbarro",
            "Detroit bankruptcy judge quits",
            "Airline escapes bankruptcy",
            "Kodak's bankruptcy explained",
        ],
        ["哪吒2票房152亿", "长和集团跌超4.2%", "克罗地亚2比0法国", "2岁男孩2天走失2次"],
        ["France wins the cup", "Floods in France", "France bans phones", "Strike grips France"],
        ["消费者投诉快递丢失", "年轻消费者偏爱国产咖啡", "提醒消费者防范诈骗", "消费者信心回升"],
    ],
    ids=["verb", "noun", "digit", "place", "compound"],
)
def test_one_shared_word_is_no_story(titles, others):
    assert stories(titles, others) == [-1] * len(titles)


@FEEDS
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (told(QUAKE, "Chile"), told(QUAKE, "Nepal")),
        (told(QUAKE, "Lombok"), told(QUAKE, "Sulawesi")),
        (told(CHINESE_QUAKE, "大理"), told(CHINESE_QUAKE, "喀什")),
        (told(RATES, "Norway", "raises"), told(RATES, "Brazil", "cuts")),
        (told(BANKRUPTCY, "Sbarro"), told(BANKRUPTCY, "Kodak")),
        (told(INFLATION[:2], "US") + told(INFLATION[2:], "U.S."), told(INFLATION, "Japan")),
    ],
    ids=["countries", "unlisted places", "chinese places", "rates", "firms", "us"],
)
def test_names_and_places_tell_events_apart(one, other, others):
    labels = stories(one + other, others)

    assert labels == [labels[0]] * len(one) + [labels[-1]] * len(other)
    assert {labels[0], labels[-1]} == {1, 2}


@FEEDS
def test_a_chinese_term_is_recognised_however_it_is_cut_into_words(others):
    endings = ("正式开始", "持续多久", "引发抗议", "最新情况", "影响渔业", "遭到谴责")
    titles = [f"{term}排海{ending}" for term in ("核污水", "核污染水") for ending in endings]
    assert stories(titles[:3] + titles[-3:], others) == [1] * 6


def test_a_country_and_its_adjective_are_one_place():
    titles = told(RATES[:2], "Norway", "raises") + told(RATES[2:], "Norwegian", "raises")
    assert stories(titles, 400) == [1] * 4


@pytest.mark.parametrize("ending", ["{}", "update{}", "via outlet{}"])
def test_near_copies_that_fill_a_table_are_one_story(ending):
    copies = [f"Mayor resigns over parking scandal {ending.format(n)}" for n in range(500)]
    assert stories(copies, 100) == [1] * 500


@pytest.mark.parametrize(
    ("signed", "every"),
    [
        ("{} read more at Daily Planet online", 1),
        ("{} read more at Daily Planet online", 7),
        ("{}更多精彩请关注星球日报", 7),
        ("Daily Planet evening edition {}", 1),
    ],
)
def test_words_that_a_feed_adds_without_a_separator_change_no_story(signed, every):
    titles = [*DAM, *one_offs(200)]
    added = [title if at % every else signed.format(title) for at, title in enumerate(titles)]
    plain, found = (TitleTopics(1).fit(each).story_labels_.tolist() for each in (titles, added))
    assert found == plain
    assert 1 in plain


@pytest.mark.parametrize(
    "kinds",
    [
        ("{}年{}月{}日天气预报", "{}年{}月{}日双色球开奖结果", "{}年{}月{}日十二星座运势"),
        (
            "Weather for Monday, March {2}, {0}",
            "Lottery results: Monday, March {2}, {0}",
            "Your horoscope, Monday March {2} {0}",
        ),
    ],
)
def test_a_date_is_no_subject(kinds):
    topics = TitleTopics(1, warm_start=True)
    nights = [stories(told(kinds, 2025, 3, day), 60, topics) for day in range(10, 16)]
    ids_by_kind = [set(ids) - {-1} for ids in zip(*nights, strict=True)]

    assert sum(map(len, ids_by_kind)) == len(set.union(*ids_by_kind))


def test_an_event_is_one_story_across_nights():
    topics = TitleTopics(1, warm_start=True)
    first = stories(event("dam", 6) + event("vote", 4), 60, topics)
    second = stories(event("dam", 1, 1) + event("fire", 5), 60, topics)

    assert first == [first[0]] * 6 + [3 - first[0]] * 4
    assert second == [first[0]] + [3] * 5


@FEEDS
def test_a_quake_elsewhere_is_a_new_story(others):
    topics = TitleTopics(1, warm_start=True)

    assert stories(told(CHINESE_QUAKE, "河北"), others, topics) == [1] * 4
    assert stories(told(CHINESE_QUAKE, "缅甸"), others, topics) == [2] * 4


def test_a_crash_is_a_new_story_and_not_more_of_its_makers_news():
    launch = told(
        ("{} unveils sedan", "{} sedan goes on sale", "Orders for {} sedan open"), "Voltara"
    )
    places = ("bridge", "tunnel", "highway", "bend", "junction", "night", "speed", "dawn")
    crash = [f"Voltara sedan explodes, {place} inquiry begins" for place in places]
    topics = TitleTopics(1, warm_start=True)

    assert stories(launch, 400, topics) == [1] * 3
    assert stories(crash, 400, topics) == [2] * 8


def test_a_series_that_is_named_in_a_few_headlines_every_day_is_a_story():
    news = iter(
        ("大结局", "演员哭戏", "收视破纪录", "导演道歉", "片尾曲", "服装", "海外热播", "续集")
    )
    topics, ids = TitleTopics(1, warm_start=True), []
    for day in range(4):
        titles = [f"披荆斩棘{next(news)}" for _ in range(2)]
        ids += topics.fit(titles + one_offs(100, day)).story_labels_[:2].tolist()

    assert ids[2:] == [1] * 6


def test_titles_outside_the_sample_join_their_story(monkeypatch):
    monkeypatch.setattr(distinct, "SAMPLE_CAP", 100)
    assert stories(event("dam", 40), 260) == [1] * 40


def test_five_titles_are_found_though_the_sample_is_a_twentieth_of_the_table(monkeypatch):
    monkeypatch.setattr(distinct, "SAMPLE_CAP", 200)
    topics = TitleTopics(1, warm_start=True)

    assert stories(DAM, 4000, topics) == [1] * 5
    assert stories(DAM + told(QUAKE, "Lombok"), 4000, topics) == [1] * 5 + [2] * 5


def test_a_saved_model_names_a_new_headlines_story(tmp_path):
    TitleTopics(1).fit(DAM + one_offs(50)).save(tmp_path / "model.npz")
    titles = ["Zorblat dam: Quenville mourns", "Budget passes", "", None]

    assert TitleTopics.load(tmp_path / "model.npz").predict_stories(titles).tolist() == [
        1,
        -1,
        -1,
        -1,
    ]


def test_a_published_id_is_held_by_one_story_only():
    saved = Stories.of_labelled(["zorblat dam", "lombok quake", "kodak debt"], [5, 7, 9])
    published = Stories.from_arrays(saved.renumbered({9: 5}).to_arrays())

    assert published.ids.tolist() == [7, 5]
    assert published.place(["kodak debt", "zorblat dam"], None)[0].tolist() == [5, -1]


def test_embeddings_join_what_words_leave_apart_and_part_what_they_join():
    def count(words, embeddings):
        return len(set(link(Groups.of(words, embeddings))))

    near, far = (
        [f"{shared} storm flood rain wind"] * 3 + [f"{shared} budget debate tax bill"] * 3
        for shared in ("zorblat kell", "city")
    )
    same, opposed = np.ones((6, 1)), np.repeat([[1], [-1]], 3, axis=0)
    assert (count(far, None), count(far, same)) == (2, 1)
    assert (count(near, None), count(near, opposed)) == (1, 2)


@pytest.mark.parametrize("commit", [released.SCHEMA_3, released.SCHEMA_4])
def test_the_stories_of_a_released_model_keep_their_ids(commit, tmp_path):
    titles = DAM + told(CHINESE_QUAKE, "河北") + told(BANKRUPTCY, "Kodak") + one_offs(100)
    code = (
        "import json, sys; from peakflow import TitleTopics; "
        "fitted = TitleTopics(2).fit(json.load(sys.stdin)); fitted.save('model.npz'); "
        "print(fitted.story_labels_.tolist())"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(titles).encode(),
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(released.check_out(commit, tmp_path) / "include")},
        capture_output=True,
        check=True,
    )
    ids, topics = json.loads(done.stdout), TitleTopics.load(tmp_path / "model.npz")
    ids, has_story = np.array(ids), np.array(ids) > 0

    assert len(set(ids[has_story])) >= 2
    assert (topics.predict_stories(titles) == ids)[has_story].all()
    topics.set_params(warm_start=True).fit(titles[::-1])
    assert (topics.story_labels_[::-1] == ids)[has_story].all()


def test_the_rows_of_one_wire_headline_are_a_story():
    outlets = ("Daily Planet", "Evening Star", "Bugle", "Courier", "Gazette", "Herald")
    rows = [f"Mayor resigns over parking scandal - {outlet}" for outlet in outlets] * 5
    signed = [f"{title} - {outlets[at % 6]}" for at, title in enumerate(one_offs(200))]

    assert TitleTopics(1).fit(rows + signed).story_labels_.tolist() == [1] * 30 + [-1] * 200


@pytest.mark.parametrize("shared", ["{} - Quenville Zorblat Gazette", "{}â€™s â€˜dayâ€™"])
def test_a_small_outlets_name_or_a_garbled_apostrophe_is_no_story(shared):
    topics = TitleTopics(1, warm_start=True)
    news = ("Council approves new library", "Farmers fear dry summer", "School wins chess final")
    for day, title in enumerate(news):
        assert topics.fit([shared.format(title), *one_offs(80, day)]).story_labels_[0] == -1


def test_a_name_with_and_without_accents_is_one_name():
    topics = TitleTopics(1).fit(told(BANKRUPTCY, "Nestlé Québec") + one_offs(100))
    plain, accented = (told(BANKRUPTCY, name) for name in ("Nestle Quebec", "Nestlé Québec"))

    assert topics.predict_stories(plain).tolist() == topics.predict_stories(accented).tolist()
    assert topics.predict_stories(["Nestle Quebec"]).tolist() == [1]
