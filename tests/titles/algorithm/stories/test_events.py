"""Which headlines make a story, and which stories continue which."""

import numpy as np
import pytest

from peakflow import TitleTopics
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.stories.pool import Pool
from peakflow.titles.algorithm.stories.search import find_stories
from peakflow.titles.algorithm.text import distinct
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
    ],
    ids=["verb", "noun", "digit", "place"],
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
    ],
    ids=["countries", "unlisted places", "chinese places", "rates", "firms"],
)
def test_names_and_places_tell_events_apart(one, other, others):
    labels = stories(one + other, others)

    assert labels == [labels[0]] * len(one) + [labels[-1]] * len(other)
    assert {labels[0], labels[-1]} == {1, 2}


def test_a_long_chinese_word_and_its_start_are_one_shared_word():
    news = ("因暴雨取消", "取消后退费", "取消引发争议", "取消原因公布", "取消选手失望", "宣布取消")
    titles = [*(f"青岛马拉松{each}" for each in news), "七旬老太爱跑马拉松", "马拉松经济"]
    assert stories(titles, 400) == [1] * 6 + [-1] * 2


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


def test_a_name_alone_makes_a_story_only_when_it_bursts():
    def night(day, about_each):
        titles = [
            f"{name} {name[0]}{day}x{row}a {name[0]}{day}x{row}b"
            for name, count in about_each.items()
            for row in range(count)
        ]
        return topics.fit(titles + one_offs(100, day)).story_labels_[: len(titles)].tolist()

    topics = TitleTopics(1, warm_start=True)
    for day in range(6):
        assert night(day, {"Marlowe": 2}) == [-1, -1]
    assert night(6, {"Marlowe": 2, "Quimby": 7}) == [-1, -1] + [1] * 7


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
    assert published.test.groups.counts.sum(axis=1).tolist() == [2, 2]


def test_embeddings_join_what_words_leave_apart_and_part_what_they_join():
    def count(words, embeddings):
        pool = Pool(words, np.zeros(len(words), int), np.ones(len(words)), embeddings)
        return len(find_stories(pool, Stories.of_labelled(), 1)[0].ids)

    def two_kinds(shared):
        return [f"{shared} {own}a {own}b {own}c {own}d" for own in "xxxyyy"]

    same, opposed = np.ones((6, 1)), np.repeat([[1], [-1]], 3, axis=0)
    assert (count(two_kinds("zorblat"), None), count(two_kinds("zorblat"), same)) == (2, 1)
    assert (count(two_kinds("zorblat kell"), None), count(two_kinds("zorblat kell"), opposed)) == (
        1,
        2,
    )


def test_a_story_that_is_known_by_its_titles_alone_keeps_its_id():
    """That is all that a model of format 2 has."""
    words = event("dam", 8) + one_offs(20)
    earlier = Stories.of_labelled(words, [2026011000004] * 8 + [-1] * 20)
    pool = Pool(words, np.ones(28, int), np.ones(28), None)

    assert find_stories(pool, earlier, 2026011100001)[0].ids.tolist() == [2026011000004]
