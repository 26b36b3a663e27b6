from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from peakflow import TitleTopics
from peakflow.clusters.trend import is_rising
from peakflow.samples import friendships, news, titles, users

LAST_DAY = date(2026, 3, 2)


@pytest.mark.parametrize("sample", [users, titles, news])
def test_a_seed_fixes_the_rows(sample):
    assert sample(300, 1, LAST_DAY) == sample(300, 1, LAST_DAY) != sample(300, 2, LAST_DAY)
    assert sample(1, 1, LAST_DAY)["id"].to_pylist() == [1]


@pytest.mark.parametrize("sample", [users, titles])
def test_each_of_thirty_days_has_its_share(sample):
    days = Counter(time.date() for time in sample(600, 0, LAST_DAY)["created_at"].to_pylist())
    assert days == {LAST_DAY - timedelta(back): 20 for back in range(30)}


def test_users_are_skewed_and_often_equal():
    table = users(5000, 0, LAST_DAY).select(["reputation", "up_votes", "down_votes", "views"])
    rows = Counter(zip(*table.to_pydict().values(), strict=True))
    assert len(rows) < 1500 and max(rows.values()) > 1000
    assert sum(column.null_count for column in table.columns) == 2
    reputation = table["reputation"].drop_null().to_numpy()
    assert reputation.mean() > 5 * np.median(reputation)


def test_friendships_are_distinct_skewed_and_made_after_both_users_joined():
    pairs = friendships(2000, 0, LAST_DAY)
    assert pairs == friendships(2000, 0, LAST_DAY) != friendships(2000, 1, LAST_DAY)
    one, other, made = (column.to_numpy() for column in pairs.columns)
    assert (one < other).all() and len(set(zip(one, other, strict=True))) == len(pairs) == 12_000
    degrees = np.bincount([*one, *other])
    assert degrees.max() > 10 * np.median(degrees)
    assert (made >= users(2000, 0, LAST_DAY)["created_at"].to_numpy()[other - 1]).all()
    assert made.max().item().date() == LAST_DAY
    assert not len(friendships(1, 0, LAST_DAY))


def test_titles_are_mostly_distinct():
    counts = Counter(titles(100_000, 0, LAST_DAY)["title"].to_pylist())
    assert 90_000 < len(counts) < 99_000
    assert counts.pop("") == 100
    assert all(10 < len(title) < 50 and "{" not in title for title in counts)


def test_the_demos_news_has_stories_that_rise_and_a_topic_for_the_manuals_headline():
    rows = news(2000, 1, LAST_DAY).to_pandas()
    model = TitleTopics(8).fit(rows.title)
    stories, is_earlier = model.story_labels_, rows.created_at.dt.date < LAST_DAY
    now, before = Counter(stories), Counter(stories[is_earlier])
    rising = {id for id in now if is_rising(now[id], before[id], len(rows), is_earlier.sum())}
    assert len(now) > 30 and len(rising) >= 3

    headline = ["国足在世界杯预选赛获胜"]
    assert model.predict(headline)[0] >= 0 and model.predict_stories(headline)[0] in rising
