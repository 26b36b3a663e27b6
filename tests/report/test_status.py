"""A report says how its result stands now, and agrees with the views."""

from dataclasses import replace
from datetime import date

import pytest

from peakflow.flow.metadata.published import published_findings
from peakflow.pipeline import answer, result_kind
from peakflow.report.findings import Findings
from peakflow.report.verdict import verdict
from peakflow.results import ledger
from peakflow.results.corrections import pin_name, set_hidden
from peakflow.results.queries.members import Members
from peakflow.results.queries.status import ResultStatus
from peakflow.storage.files import LocalFiles
from peakflow.storage.summary_files import summary_location
from peakflow.store.database import connect
from peakflow.summaries import ExportSummary
from peakflow.titles.pipeline import TITLE_TOPICS
from tests.report.summaries import lines
from tests.report.test_page import Page
from tests.results.queries.test_members import look_into
from tests.results.results import Draft, publish, query, write_rows
from tests.results.test_warm_start import night


def found_now(draft):
    request, *summaries = draft.arguments
    with connect(draft.url).connect() as connection:
        status = TITLE_TOPICS.status(connection, draft.id)
    return Findings(
        request, TITLE_TOPICS.outline, [*summaries, draft.publication.summary()], status
    )


def test_a_result_that_was_replaced_or_rolled_back_is_not_shown_as_published(database_url):
    monday = publish(database_url, "2026-01-01", ["a"])
    first = publish(database_url, "2026-01-02", ["a"])
    assert verdict(found_now(first)).sentence.endswith("It is the latest.")
    assert f"The latest is result {first.id}, for 2026-01-02" in verdict(found_now(monday)).sentence

    second = publish(database_url, "2026-01-02", ["a"])
    replaced = verdict(found_now(first))
    assert (replaced.label, replaced.tone) == ("Replaced", "neutral")
    assert second.id in replaced.sentence

    ledger.roll_back(connect(database_url), second.id, None)
    assert [verdict(found_now(each)).label for each in (first, second)] == [
        "Published",
        "Withdrawn",
    ]
    ledger.roll_back(connect(database_url), first.id, None)
    assert "For its day the views hold none." in verdict(found_now(first)).sentence
    assert verdict(replace(found_now(monday), status=ResultStatus())).label == "Unconfirmed"


def test_since_follows_a_rollback_as_the_changes_view_does(database_url):
    publish(database_url, "2026-01-01", ["a"])
    between = publish(database_url, "2026-01-02", ["b"])
    last = publish(database_url, "2026-01-03", ["b"])
    stored = found_now(last)
    ledger.roll_back(connect(database_url), between.id, None)

    text = Page(replace(stored, status=found_now(last).status)).text
    [(day,)] = query(database_url, "SELECT DISTINCT previous_day FROM title_changes_latest")
    assert f"Topics since {day}" in text and str(day) == "2026-01-01"
    assert "This file was written on" in text


def test_history_has_sizes_births_splits_merges_and_ends(database_url):
    night(database_url, "2026-01-01", sport={"size": 9}, cars={"size": 5}, rain={"size": 2})
    second = {"sport": {"continues": 1, "size": 12, "absorbed": [2]}, "film": {"size": 3}}
    night(database_url, "2026-01-02", **second)
    third = {"sport": {"continues": 1, "size": 7}, "golf": {"split_from": 1, "size": 6}}
    findings = found_now(night(database_url, "2026-01-04", **third))

    assert [(each.name, each.sizes, each.events) for each in findings.status.clusters] == [
        ("sport", [9, 12, 7], []),
        ("golf", [0, 0, 6], ["split from 1 on 2026-01-04"]),
        ("cars", [5, 0, 0], ["merged into 1 on 2026-01-02"]),
        ("film", [0, 3, 0], ["new on 2026-01-02", "ended on 2026-01-04"]),
        ("rain", [2, 0, 0], ["ended on 2026-01-02"]),
    ]
    assert "Ended 4 film had 3 titles" in Page(findings).text

    later = found_now(night(database_url, "2026-01-05", rain={"continues": 3, "size": 4}))
    assert later.status.clusters[0].events == ["quiet on 2026-01-02", "back on 2026-01-05"]


def test_the_history_has_the_stories_that_ended_too(database_url):
    first_days = {1: 1, 2: 1, 3: 1, 4: 2, 5: 3}
    nights = [  # each story's size, the story that it split from, and those that it absorbed
        {1: (9, None, None), 2: (5, None, None), 3: (4, None, None)},
        {1: (20, None, "2, 77"), 4: (3, None, None)},
        {1: (7, None, None), 5: (6, 1, None)},
    ]
    for day, stories in enumerate(nights, 1):
        draft = Draft(database_url, f"2026-01-0{day}", ["a"]).write()
        rows = [
            (story, 0, size, date(2026, 1, first_days[story]), f"Day {day}", "", *lineage)
            for story, (size, *lineage) in stories.items()
        ]
        write_rows(database_url, draft.publication, "stories", rows)
        draft.publish()
    findings = found_now(draft)

    assert [(s.id, s.name, s.sizes, s.events) for s in findings.status.own["stories"]] == [
        (1, "Day 2", [9, 20, 7], []),
        (5, "Day 3", [0, 0, 6], ["split from 1 on 2026-01-03"]),
        (2, "Day 1", [5, 0, 0], ["merged into 1 on 2026-01-02"]),
        (3, "Day 1", [4, 0, 0], ["ended on 2026-01-02"]),
        (4, "Day 2", [0, 3, 0], ["new on 2026-01-02", "ended on 2026-01-03"]),
    ]
    assert "3 Day 1 4 0 ended on 2026-01-02" in Page(findings).text


def test_a_withdrawn_page_does_not_count_its_day_as_published(database_url):
    *_, last = (publish(database_url, f"2026-01-0{day}", ["a"]) for day in (1, 2, 3))
    assert "on 3 published days, from 2026-01-01 to 2026-01-03." in Page(found_now(last)).text
    ledger.roll_back(connect(database_url), last.id, None)
    told = "on 2 published days, from 2026-01-01 to 2026-01-02. This result is not among them."
    assert told in Page(found_now(last)).text


def with_stories(url, day, *stories):
    """A night of 500 titles. A story is its id, size, first day and headline."""
    draft = Draft(url, f"2026-01-0{day}", ["a"]).write()
    rows = [(story, 0, size, date(2026, 1, first), text) for story, size, first, text in stories]
    write_rows(url, draft.publication, "stories", rows)
    query(url, "UPDATE peakflow_runs SET row_count = 500")
    return found_now(draft.publish())


def test_the_page_leads_with_the_top_stories_and_marks_the_rising_and_the_new(database_url):
    with_stories(database_url, 1, (1, 90, 1, "Steady"), (2, 3, 1, "Quake"))
    later = (1, 91, 1, "Steady"), (2, 33, 1, "Quake"), (3, 40, 2, "Flood"), (4, 3, 2, "Fair")
    findings = with_stories(database_url, 2, *later)
    page = Page(findings)
    lead = "new, rising Flood 40 titles rising Quake 3 → 33 titles new Fair 3 titles Topics since"
    assert f"Top stories Steady 91 titles {lead}" in page.text


def test_a_story_rises_against_its_own_week_so_a_routine_series_is_no_news(database_url):
    with_stories(database_url, 1, (1, 30, 1, "Lottery"), (2, 3, 1, "Attack"))
    with_stories(database_url, 2, (2, 5, 1, "Attack"))
    with_stories(database_url, 3, (2, 26, 1, "Attack"))
    findings = with_stories(database_url, 4, (1, 32, 1, "Lottery"), (2, 42, 1, "Attack"))

    assert "Top stories rising Attack 26 → 42 titles Lottery 32 titles" in Page(findings).text


def test_a_pinned_name_shows_on_every_day_and_a_quiet_topic_is_not_ended_or_new(database_url):
    first = night(database_url, "2026-01-01", sport={"size": 9}, rain={"size": 2})
    second = night(database_url, "2026-01-02", sport={"continues": 1})
    third = night(database_url, "2026-01-03", sport={"continues": 1}, rain={"continues": 2})
    pin_name(connect(database_url), "title", 2, "<b>Weather", result_kind)

    assert "2 <b>Weather pinned 2 18.2%" in Page(found_now(first)).text
    assert "<b>Weather" in "".join(lines(found_now(first)))
    assert "1 quiet Quiet: no titles today, and may come back 2 <b>Weather pinned had 2" in (
        Page(found_now(second)).text
    )
    back = found_now(third)
    assert not back.new and "<b>Weather pinned 1 50.0% back" in Page(back).text
    with connect(database_url).connect() as connection:
        lookup = look_into(database_url, connection)
        assert Members(lookup, 2).cluster.name == "<b>Weather"
        assert "  Name:           <b>Weather" in answer(lookup, "1").lines()


def test_a_named_story_is_marked_and_a_hidden_one_leaves_the_lead(database_url):
    with_stories(database_url, 1, (11, 9, 1, "Steady"))
    later = (11, 9, 1, "Steady"), (12, 40, 2, "Tips"), (13, 30, 2, "Flood")
    with_stories(database_url, 2, *later)
    set_hidden(connect(database_url), "title", 12, True, result_kind)
    pin_name(connect(database_url), "title", 13, "<b>The flood", result_kind)
    findings = with_stories(database_url, 2, *later)

    assert "Top stories new, rising <b>The flood pinned 30 titles Steady" in Page(findings).text
    assert "Tips" not in "".join(lines(findings))
    finding = TITLE_TOPICS.report.first_finding(findings)
    assert finding == "New, rising story: <b>The flood (30 titles)"


def test_hidden_and_miscellaneous_topics_are_folded_and_never_new_or_rising(database_url):
    night(database_url, "2026-01-01", sport={"size": 90}, tips={"size": 2})
    grown = {"sport": {"continues": 1, "size": 90}, "tips": {"continues": 2, "size": 80}}
    draft = night(database_url, "2026-01-02", **grown, rest={"size": 99, "miscellaneous": True})
    assert [each.name for each in found_now(draft).rising] == ["tips"]
    set_hidden(connect(database_url), "title", 2, True, result_kind)

    findings = found_now(draft)
    assert not findings.rising and not findings.new
    lead, _, folded = Page(findings).text.partition("2 hidden or miscellaneous topics")
    assert "rest" not in lead and "tips" not in lead
    assert "rest miscellaneous 99" in folded and "tips hidden 80" in folded
    assert "new on" not in folded


@pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")
def test_a_result_whose_run_has_a_damaged_summary_is_shown_from_its_tables(database_url, tmp_path):
    publish(database_url, "2026-01-01", ["a", "b"])
    query(database_url, f"UPDATE peakflow_runs SET folder = '{tmp_path}'")
    LocalFiles().write(summary_location(str(tmp_path), ExportSummary), b'{"table": "ti')
    with connect(database_url).connect() as connection:
        findings = published_findings(look_into(database_url, connection))
    assert not findings.has_files
    assert "2 titles fall into 2 topics." in Page(findings).text
