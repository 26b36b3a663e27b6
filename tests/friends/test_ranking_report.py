from dataclasses import replace
from types import SimpleNamespace

import pytest

from peakflow.friends.summaries import RecommendSummary
from peakflow.results.queries.status import ResultStatus
from tests.report.summaries import friends, lines, render, write_run
from tests.report.test_page import Page

RANKING = {
    "method": "learnt",
    "newcomers": "nearest members",
    "recall": {"learnt": 0.281, "common friends": 0.159, "most popular": 0.163},
    "hidden_pairs": 2500,
    "measured_users": 1200,
    "coverage": 0.42,
    "pair_counts": {"pairs": 25_000, "mirrored": 9, "duplicates": 1, "self_pairs": 0, "unknown": 3},
}
BASELINES = {"common friends": 0.1, "most popular": 0.2}


def findings(folder, **fields):
    summaries = friends()
    summaries["recommend"] |= fields
    return write_run(folder, "friend_groups", summaries)


def test_the_command_and_the_page_say_what_the_run_measured(tmp_path):
    found = findings(tmp_path, ranking=RANKING)
    said, page = lines(found)[-7:-2], render(found)
    assert said == [
        "Recommendations come from a ranker learnt from 25,000 friendships.",
        "Hidden friends found in the top 10: the learnt ranker 28.1%, common friends 15.9%, "
        "most popular 16.3%.",
        "That is for pairs hidden at random, and overstates the future. "
        "To learn from time, set friends_date_column.",
        "42.0% of the users are recommended to someone.",
        "Rows of friends_table passed over: 1 duplicate, 3 unknown ids.",
    ]
    assert all(sentence in page for sentence in [*said, "2,500 pairs were kept"])


@pytest.mark.parametrize(
    ("method", "recall", "words"),
    [
        (
            "most popular",
            BASELINES | {"learnt": 0.1},
            "most popular: this baseline beat the ranker",
        ),
        ("most popular", BASELINES, "too few examples"),
        ("common friends", {}, "too small to learn from"),
    ],
)
def test_a_fallback_says_why(tmp_path, method, recall, words):
    found = findings(tmp_path, ranking=RANKING | {"method": method, "recall": recall})
    assert words in " ".join(lines(found))


@pytest.mark.parametrize(
    ("why", "words"), [("undated", "set friends_date_column"), ("too many", "they are too many")]
)
def test_pairs_that_only_exclude_say_why(tmp_path, why, words):
    page = render(findings(tmp_path, pairs_only_exclude=why))
    assert "friendships only exclude" in page and words in page


def test_the_page_shows_the_recall_of_each_night_that_measured_it(tmp_path):
    metrics = [None, {"recall": {"learnt": 0.3}}, {"pairs_only_exclude": "undated"}, RANKING]
    nights = [SimpleNamespace(day="2026-03-01", metrics=each) for each in metrics]
    found = replace(findings(tmp_path, ranking=RANKING), status=ResultStatus(history=nights))
    assert "By night Lowest Highest Last learnt 28.1% 30.0% 28.1%" in Page(found).text


def test_a_dated_run_says_what_came_of_the_last_result_and_who_fills_the_lists(tmp_path):
    outcome = {"day": "2026-03-01", "users": 80, "offered": 0.2, "recall": 0.17, "claimed": 0.29}
    ranking = RANKING | {"hold_out": "latest", "dated": True, "top_share": 0.55, "exposure": 900}
    found = findings(tmp_path, ranking=ranking, outcome=outcome)
    said = " ".join(lines(found))
    assert "The latest friends, found in the top 10" in said and "overstates" not in said
    assert "had offered 20.0% of the pairs" in said and "17.0%, where it had claimed 29.0%" in said
    assert "The 25 most offered hold 55.0% of all places, and one is in 900 lists" in said

    nights = [SimpleNamespace(day="2026-03-02", metrics=found.summary(RecommendSummary).metrics)]
    text = Page(replace(found, status=ResultStatus(history=nights * 2))).text
    assert "claimed by the result before 29.0%" in text
    assert "achieved by the result before 17.0%" in text


def test_newcomers_figures_shared_columns_and_odd_dates_are_said(tmp_path):
    claims = {"no friend": 0.11, "1 to 3 friends": 0.22}
    ranking = RANKING | {"recall_by_friends": claims, "shared_columns": ["dorm"], "odd_dates": 500}
    outcome = {"day": "2026-03-01", "users": 8, "offered": 0.2, "recall": None, "claimed": 0.3}
    outcome |= {"recall_by_friends": {"no friend": 0.09}, "claimed_by_friends": claims}
    said = " ".join(lines(findings(tmp_path, ranking=ranking, outcome=outcome)))
    assert "11.0% for users with no friend and 22.0% for users with 1 to 3 friends" in said
    assert "For users with no friend, it came to 9.0%, where it had claimed 11.0%." in said
    assert "tend to share: dorm." in said and "The dates of 500 pairs were not believed" in said


def test_an_approximate_search_is_said_with_its_recall(tmp_path):
    found = findings(tmp_path, search_recall=0.967)
    assert "was approximate: on a sample of the users it found 96.7%" in " ".join(lines(found))
    assert "it found 96.7%" in render(found)
    metrics = found.summary(RecommendSummary).metrics
    assert metrics == {"search": "approximate", "search_recall": 0.967}
