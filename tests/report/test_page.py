import json
import random
import re
from html.parser import HTMLParser

import pytest

from peakflow.core.limits import MAX_K
from peakflow.friends.settings import MAX_FEATURES
from tests.report.summaries import HOSTILE, friends, render, titles, write_run


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, findings):
        super().__init__()
        self.html = render(findings)
        self.tags, self.text, self.charts = [], "", {}
        self.feed(self.html)
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += f" {data}"
        elif self.tags[-1][1].get("id") == "charts":
            self.charts = json.loads(data)


def test_friends_page_names_segments_and_says_how_each_column_was_treated(tmp_path):
    summaries = friends()
    summaries["find_centers"] |= {
        "natural": False,
        "treatments": {"views": "amount"},
        "left_out": {"<b>bio": "is empty"},
    }
    first, *others = summaries["recommend"]["clusters"]
    first |= {"name": "<b>many views", "stability": 0.9, "shares": {"plan": {"free": 0.75}}}
    for each in others:
        each |= {"name": "few views", "stability": 0.5, "profile": {}}
    page = Page(write_run(tmp_path, "friend_groups", summaries))
    for part in (
        "These are segments, not natural groups",
        "<b>many views 6,000 60.0%",
        "90.0%",
        "plan free",
        "75.0%",
        "views amount <b>bio left out: it is empty",
    ):
        assert part in page.text


def test_the_columns_asked_for_come_first_and_then_those_that_set_the_groups_apart(tmp_path):
    summaries = friends()
    for at, group in enumerate(summaries["recommend"]["clusters"]):
        group["shares"] = {
            "Churn": {"no": 0.9 - at / 10, "yes": 0.1 + at / 10},
            "plan": {"free": 1 - at / 10},
        }
        group["profile"] = {
            "age": {"low": 20, "median": 40, "high": 60, "mean": 40},
            "paid": {"low": 0, "median": 0, "high": 1, "mean": at / 4},
            "spend": {"low": at, "median": at, "high": at, "mean": at},
        }
    page = Page(write_run(tmp_path, "friend_groups", summaries, profile_columns="churn"))
    assert "Group Name Users Share Change Churn yes spend paid plan free age Centre" in page.text
    assert "new 30.0% 2 2 to 2" in page.text
    assert "0 to 0 0 mean" in page.text


def test_a_page_of_mostly_small_topics_says_that_chance_may_have_made_them(tmp_path):
    doubt = "2 of 3 topics have under 10 titles"
    assert doubt in Page(write_run(tmp_path / "a", "title_topics", titles(sizes=[50, 9, 4]))).text
    assert "under 10" not in Page(write_run(tmp_path, "title_topics", titles(sizes=[50, 4]))).text


def test_friends_page_has_every_part(tmp_path):
    page = Page(write_run(tmp_path, "friend_groups", friends(), k=3))
    assert set(page.charts) == {"map", "graph"}
    for part in (
        "10,000 users fall into 3 groups; 10 have no group.",
        "12 3,000 30.0% +1,500 1,234 1 to 98,765",
        "2 0.5 90 10",
        "too far 10 0.1%",
        "Largest cluster passed",
        "Rising 12 1,500 → 3,000 users New 13 990 users 1 ended Ended 5 had 700 users",
        "k 3",
    ):
        assert part in page.text


def test_topics_page_has_keywords_titles_and_rounds(tmp_path):
    page = Page(write_run(tmp_path, "title_topics", titles()))
    assert set(page.charts) == {"map", "moves"}
    assert "球队赢得第1场比赛, 比赛 球队赢得第1场比赛 球队赢得第-1场比赛" in page.text
    assert "The topics settled after 7 rounds." in page.text


def test_find_centers_alone_gives_the_decision_graph(tmp_path):
    page = Page(write_run(tmp_path, "find_centers", friends()))
    assert set(page.charts) == {"graph"}
    assert "Found 3 centres among 10,000 users." in page.text


@pytest.mark.parametrize("dag_id, made", [("friend_groups", friends), ("title_topics", titles)])
@pytest.mark.parametrize("finished", range(6))
def test_a_run_that_stopped_names_the_step(tmp_path, dag_id, made, finished):
    summaries = made()
    first, *own = (step for step in summaries if step not in ("check", "publish"))
    steps = [first, *own, "check", "publish"]
    del summaries[steps[finished]]
    page = Page(write_run(tmp_path, dag_id, summaries))
    assert f"Nothing was published. The run stopped at the {steps[finished]} step." in page.text


def test_one_row_gets_no_chart_and_no_cluster_is_said(tmp_path):
    summaries = friends(sizes=[1], points=1)
    summaries["find_centers"]["graph"]["separation"] = [0.0]
    assert not Page(write_run(tmp_path, "friend_groups", summaries)).charts
    summaries = titles()
    summaries["describe"] |= {"clusters": [], "map": {"x": [], "y": [], "cluster": [], "label": []}}
    assert "No topic was found" in Page(write_run(tmp_path, "title_topics", summaries)).text


def test_users_text_adds_no_element_and_nothing_is_fetched(tmp_path):
    summaries = friends(columns=[HOSTILE], name=lambda _: HOSTILE)
    summaries["export"]["table"] = HOSTILE
    for page in (
        Page(write_run(tmp_path / "a", "friend_groups", summaries, table=HOSTILE)),
        Page(write_run(tmp_path / "b", "title_topics", titles(name=lambda _: HOSTILE))),
    ):
        assert HOSTILE in page.text
        assert "<script>window.hacked" not in page.html
        links = [each.get("src") or each.get("href") for _, each in page.tags]
        assert {each for each in links if each and each[0] != "#"} == {"data:,"}


def test_the_largest_results_stay_under_5_mb(tmp_path):
    chance = random.Random(0)
    sizes, columns = [1000] * MAX_K, [f"column_{at}" for at in range(MAX_FEATURES)]
    users = friends(sizes, columns, name="{:0255}".format, points=4000)
    hanzi = [chr(0x4E00 + at) for at in range(3000)]
    news = titles(sizes, lambda _: "".join(chance.choices(hanzi, k=300)), points=4000)
    for topic in news["describe"]["clusters"]:
        topic["keywords"] *= 5
    for dag_id, summaries in (("friend_groups", users), ("title_topics", news)):
        findings = write_run(tmp_path / dag_id, dag_id, summaries)
        assert len(render(findings).encode()) < 5_000_000


def test_titles_page_shows_stories_and_what_was_set_aside_as_text(tmp_path):
    news = titles()
    story = {"story_id": 2026030100001, "size": 40, "first_day": "2026-03-01", "keywords": []}
    story |= {"representative": HOSTILE, "samples": ["<i>more"]}
    news["stories"] = {"count": 7, "rows": 90, "largest": [story]}
    news["describe"] |= {"marked_up": 1200, "boilerplate": {"<i>the bugle": 3400}}
    page = Page(write_run(tmp_path, "title_topics", news))

    listed = f"2026030100001 {HOSTILE} <i>more 40 2026-03-01"
    for part in (listed, "mentions 1,200", "<i>the bugle 3,400"):
        assert part in page.text


def test_a_section_is_marked_and_is_not_doubted_for_being_small(tmp_path):
    news = titles(sizes=[50, 9, 4])
    for topic, name in zip(news["describe"]["clusters"][1:], ("Sport", "Arts"), strict=True):
        topic |= {"name": name, "is_section": True}
    page = Page(write_run(tmp_path, "title_topics", news))
    assert "12 Sport section 9" in page.text and "under 10" not in page.text


def test_a_level_that_a_group_has_not_kept_is_shown_as_a_bound_and_not_as_none(tmp_path):
    summaries = friends(columns=[])
    levels = [{"Oslo": 1.0}, {"Oslo": 0.6, "Rome": 0.4}, dict.fromkeys("abcde", 0.1)]
    for group, shares in zip(summaries["recommend"]["clusters"], levels, strict=True):
        group["shares"] = {"city": shares}
    page = Page(write_run(tmp_path, "friend_groups", summaries))
    assert "city Oslo" in page.text and "new ≤ 10.0% most: a" in page.text
