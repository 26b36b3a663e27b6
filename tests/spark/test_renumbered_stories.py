"""Stories whose ids were taken by an earlier run of their day."""

from dataclasses import replace
from datetime import date

import pandas as pd

from peakflow.results import ledger
from tests.results.results import Draft
from tests.titles.algorithm.headlines import event, one_offs

TAKEN = [2026011000001, 2026011000002]


def test_members_get_their_stories_new_ids_in_the_database_and_in_files(site):
    earlier = Draft(site.url, "2026-01-10", ["a"])
    other = {"size": 1, "first_day": date(2026, 1, 10), "keywords": "tax"}
    earlier.publication.add_subclusters([other | {"story_id": id} for id in TAKEN])
    earlier.publish()
    titles = event("dam", 12) + event("vote", 8) + one_offs(40)
    site.load("titles", {"id": range(len(titles)), "title": titles})
    request = site.request("title_topics")

    published = site.run(request, "export", "vectorize", "kmeans", "stories", "describe", "publish")

    assert sorted(published["renumbered"]) == TAKEN
    dam, vote = site.query("SELECT story_id FROM title_stories ORDER BY size DESC")
    assert not {*dam, *vote} & {*TAKEN}
    expected = [dam] * 12 + [vote] * 8 + [(None,)] * 40
    assert site.query("SELECT story_id FROM title_members ORDER BY id") == expected

    ledger.roll_back(site.engine, "title", None)
    settings = request.settings.model_copy(update={"store_in": "parquet"})
    result_id = site.run(replace(request, settings=settings), "publish")["result_id"]
    folder = f"{site.root}/results/title/{result_id}"
    members = pd.read_parquet(f"{folder}/members").sort_values("id").story_id
    assert members.dropna().tolist() == [*dam * 12, *vote * 8]
    assert {*pd.read_parquet(f"{folder}/stories").story_id} == {*dam, *vote}
