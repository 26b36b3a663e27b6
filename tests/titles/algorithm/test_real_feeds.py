"""Titles as feeds deliver them give the topics of clean ones."""

from collections import Counter

import numpy as np
import opencc
import pytest
from sklearn.metrics import adjusted_rand_score

from peakflow import TitleTopics
from peakflow.titles.algorithm.description.keywords import distinctive_terms
from peakflow.titles.algorithm.text.boilerplate import with_boilerplate
from peakflow.titles.algorithm.text.dictionary import Dictionary
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.segmentation import segment
from tests.titles.algorithm.headlines import TOPICS, headlines

TITLES, LABELS = headlines(400, noise=0.1)
SITES = ["Daily Planet", "The Bugle", "某某新闻网", "Gazette.com", "东方快报"]


def with_sites(form, titles=TITLES):
    sites = np.random.default_rng(0).choice(SITES, len(titles))
    return [form.format(title, site) for title, site in zip(titles, sites, strict=True)]


def boilerplate(titles, known=()):
    texts = list(map(plain_text, titles))
    return with_boilerplate(Dictionary(), texts, frozenset(known)).boilerplate


@pytest.fixture(scope="module")
def clean():
    return TitleTopics().fit(TITLES)


@pytest.mark.parametrize(
    "form",
    [
        "{} - {}",
        "{} | {}",
        "{}_频道_{}",
        "{1}: {0}",
        "【{1}】{0}",
        "{} #breaking",
        '<span class="title">{}</span>&nbsp;&amp;',
        "&lt;b&gt;{}&lt;/b&gt;",
        "RT @newsdesk: {} https://t.example/a1?b=c",
    ],
)
def test_what_a_feed_adds_changes_neither_topics_nor_keywords(clean, form):
    titles = with_sites(form)
    topics = TitleTopics().fit(titles)

    assert adjusted_rand_score(clean.labels_, topics.labels_) > 0.97
    assert {word for topic in topics.topics_ for word in topic.keywords} <= set().union(*TOPICS)
    assert {topic.representative for topic in topics.topics_} <= set(titles)
    assert topics.predict(titles).tolist() == topics.labels_.tolist()


def test_a_subject_that_ends_a_title_stays():
    in_the_text = [f"{title} - {TOPICS[at][0]}" for title, at in zip(TITLES, LABELS, strict=True)]
    only_there = [f"{title} - Subject{at}" for title, at in zip(TITLES, LABELS, strict=True)]

    assert boilerplate(in_the_text) == boilerplate(only_there) == set()
    assert boilerplate(with_sites("{} | {}", only_there)) == set(map(plain_text, SITES))


def test_a_common_subject_stays_though_its_titles_share_nothing_else():
    titles = [f"{title} in qt" if at % 5 else f"qt: {title}" for at, title in enumerate(TITLES)]
    assert boilerplate(titles) == set()


def test_a_publisher_with_one_field_goes_with_the_other_publishers():
    titles = with_sites("{} - {}")
    titles[::8] = [f"{title} - Goal Weekly" for title in TITLES[::8]]
    assert "goal weekly" in boilerplate(titles)


def test_a_headline_that_many_sites_carry_is_not_boilerplate():
    assert "dam bursts" not in boilerplate(with_sites("{} - {}", TITLES + ["Dam bursts"] * 30))


def test_known_boilerplate_needs_only_one_title_and_goes_with_its_last():
    assert boilerplate(["Dam bursts - The Bugle"], {"the bugle", "gone"}) == {"the bugle"}


@pytest.mark.parametrize(
    "title", ["QList<double> when a<b", "AT&T R&D", "ann@mail.example", "C# and ASP.NET"]
)
def test_what_only_looks_like_markup_stays(title):
    assert plain_text(title) == title.lower()


def test_traditional_characters_join_simplified_ones_and_keywords_keep_the_tables_script(clean):
    traditional = list(map(opencc.OpenCC("s2t").convert, TITLES))

    assert TitleTopics().fit_predict(traditional[:200] + TITLES[200:]).tolist() == (
        clean.labels_.tolist()
    )
    assert list(distinctive_terms(Dictionary(), [["聯賽", "聯賽冠軍"]], [2])[0]) == ["聯賽", "冠軍"]


def test_much_repeated_titles_do_not_take_the_topics_over():
    titles, labels = headlines(400, noise=0.3)
    alone = adjusted_rand_score(labels, TitleTopics().fit_predict(titles))
    crowded = TitleTopics().fit_predict(titles + titles[:20:4] * 1000)

    assert adjusted_rand_score(labels, crowded[:400]) > alone - 0.03


def test_words_of_other_scripts_are_not_cut():
    texts = map(plain_text, ["भारत क्रिकेट", "サッカーの試合、東京で"])
    hindi, japanese = (title.split() for title in segment(texts, Dictionary()))

    assert hindi == ["भारत", "क्रिकेट"]
    assert {"サッカー", "東京"} <= set(japanese)


def test_keywords_are_whole_words_in_their_commonest_form():
    groups = [
        ["new products", "products list", "product page"],
        ["普里戈任坠机遇难", "外媒称普里戈任身亡", "普京回应普里戈任事件"],
        ["核污染水排海开始", "反对核污染水排海", "日本启动排海", "排海计划引发抗议"],
    ]
    products, crash, water = distinctive_terms(Dictionary(), groups, [3, 3, 4])

    assert (next(iter(products)), next(iter(crash)), next(iter(water))) == (
        "products",
        "普里戈任",
        "排海",
    )
    assert not {"product", "普里", "戈任", "水排"} & {*products, *crash, *water}


def test_a_measure_word_stays_with_its_number():
    titles = ["500名学生参加考试", "32名学生获奖", "该校7名学生出国"]
    words, _ = distinctive_terms(Dictionary(), [titles, ["球队获胜"]], [3, 1])
    assert next(iter(words)) == "学生"


def test_each_topic_is_named_by_its_first_keywords(clean):
    assert [t.name for t in clean.topics_] == [" / ".join(t.keywords[:3]) for t in clean.topics_]


def test_a_chosen_k_gives_no_topic_of_one_or_two_titles():
    pairs = [f"pair{n}a pair{n}b word{n}{side}" for n in range(12) for side in "xy"]
    topics = TitleTopics().fit(TITLES[:60] + pairs + ["lonely walrus"] * 2)

    assert min(Counter(topics.labels_[topics.labels_ >= 0]).values()) >= 3
    assert (topics.labels_[:60] >= 0).mean() > 0.9


def test_text_that_shares_only_a_stray_character_has_no_topic(clean):
    assert clean.predict(["今晚吃什么", "我家的金鱼很可爱"]).tolist() == [-1, -1]
    assert clean.predict(["足球", "央行下调利率"]).tolist() == clean.labels_[:2].tolist()
