"""The search for small stories, on the executors."""

import pandas as pd

from peakflow import TitleTopics
from peakflow.titles.algorithm.text import distinct
from peakflow.titles.jobs import points
from tests.titles.algorithm.headlines import event, one_offs
from tests.titles.algorithm.stories.test_events import DAM


def test_five_titles_outside_the_sample_are_found_as_the_estimator_finds_them(site, monkeypatch):
    for module in (distinct, points):
        monkeypatch.setattr(module, "SAMPLE_CAP", 200)
    titles = DAM + event("vote", 300) + one_offs(3700)
    site.load("titles", pd.DataFrame({"id": range(len(titles)), "title": titles}))
    request = site.request("title_topics", day="2026-01-10", partitions=3, k=2)
    site.run(request, "export", "vectorize", "kmeans", "stories", "describe", "publish")

    found = site.query("SELECT story_id % 100000 FROM title_members_latest ORDER BY id")
    expected = TitleTopics(2).fit(titles).story_labels_
    assert [story or -1 for (story,) in found] == expected.tolist()
    small, large = site.query("SELECT size, representative FROM title_stories_latest ORDER BY size")
    assert (small[0], large[0]) == (5, 300)
    assert small[1] in DAM
