"""Two nights through the jobs and into the views."""

import re
from dataclasses import replace

import pandas as pd

from peakflow import TitleTopics
from peakflow.pipeline import result_kind
from peakflow.report.findings import Findings
from peakflow.results import ledger
from peakflow.results.warm_start import previous_result
from peakflow.storage.files import LocalFiles
from peakflow.storage.summary_files import write_summary
from peakflow.titles.pipeline import TITLE_TOPICS
from peakflow.titles.settings import FRESH_START_SETTINGS
from peakflow.titles.shown_stories import shown_stories
from tests.report.test_page import Page
from tests.titles.algorithm.headlines import event, headlines, one_offs

JOBS = ("export", "vectorize", "kmeans", "stories", "describe", "publish")
NIGHTS = {
    "2026-01-10": headlines(120)[0] + event("dam", 4) + event("vote", 3) + one_offs(20),
    "2026-01-11": headlines(80, 1)[0] + event("dam", 30, 1) + event("vote", 4, 1) + one_offs(20, 1),
}


def publish(site, day, titles, partitions):
    table = pd.DataFrame({"id": range(len(titles)), "title": titles})
    site.load("titles", table.sample(frac=1, random_state=partitions))
    request = site.request("title_topics", day=day, partitions=partitions)
    if day != min(NIGHTS):
        with site.engine.connect() as connection:
            previous = previous_result(
                connection, request, "titles", FRESH_START_SETTINGS, result_kind
            )
        write_summary(LocalFiles(), request.output, previous)
        request = replace(request, builds_on=previous.result_id)
    site.run(request, *JOBS)
    return request


def test_the_views_show_the_estimators_topics_and_stories_night_after_night(site):
    expected, story_ids = TitleTopics(warm_start=True), set()
    for partitions, (day, titles) in enumerate(NIGHTS.items(), start=2):
        titles = [f"<b>{title}</b> - The Bugle" for title in titles]
        request = publish(site, day, titles, partitions)
        expected.fit(titles)
        columns = "coalesce(topic_id, -1), coalesce(story_id, -1)"
        rows = site.query(f"SELECT {columns} FROM title_members_latest ORDER BY id")
        topics, stories = zip(*rows, strict=True)
        story_ids |= set(zip(stories, expected.story_labels_, strict=True))

        assert list(topics) == expected.stable_labels_.tolist()
        assert len(story_ids) == len(dict(story_ids)) == len({ours for _, ours in story_ids})

    columns = "size, previous_size, trend, first_day, topic_id, representative"
    dam, vote = (
        site.query(f"SELECT {columns} FROM title_stories_latest WHERE story_id = {stories[row]}")[0]
        for row in (80, 110)
    )
    assert (dam[:3], vote[:3]) == ((30, 4, "rising"), (4, 3, "steady"))
    assert (str(dam[3]), dam[4]) == ("2026-01-10", topics[80])
    assert dam[5] in titles[80:110]
    assert sorted(site.query("SELECT name FROM title_topics_latest")) == sorted(
        (topic.name,) for topic in expected.topics_
    )
    summaries = Findings.read(request, TITLE_TOPICS.outline, LocalFiles()).summaries
    with site.engine.connect() as connection:
        latest = ledger.published(connection, "title")[0]
        findings = Findings(
            request,
            TITLE_TOPICS.outline,
            summaries,
            TITLE_TOPICS.status(connection, latest.result_id),
        )
    first, *_ = shown = shown_stories(findings)
    assert (first.sizes, first.is_rising) == ([4, 30], True)
    assert ([3, 4], False) in [(story.sizes, story.is_rising) for story in shown]
    assert set(first.samples) < set(titles[80:110])
    row = map(re.escape, [str(stories[80]), dam[5], "30", "rising", "2026-01-10"])
    assert re.search(".*?".join(row), Page(findings).text)
    result = findings.result
    placed = sum(topic.size for topic in expected.topics_)
    assert (result.warm, result.marked_up, result.boilerplate) == (
        True,
        placed,
        {"the bugle": placed},
    )
