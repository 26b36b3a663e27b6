from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peakflow import TitleTopics
from peakflow.core.text_digest import text_digest
from peakflow.errors import InputError
from peakflow.spark import main
from peakflow.titles.algorithm.text import distinct
from peakflow.titles.algorithm.text.normalization import MAX_CHARACTERS, normalize
from peakflow.titles.jobs import kmeans, members, points
from peakflow.titles.summaries import MODEL
from tests.titles.algorithm.headlines import EMBEDDING_MODEL, headlines

ODD = [None, " \t", "？！…", "the of", "zzzz qqqq", '足球😀\t"联赛"\n冠军', "股票 基金 " * 200]
TITLES = [*headlines(400, noise=0.5)[0], *["足球 联赛 冠军"] * 20, "ＰＹＴＨＯＮ Thread", *ODD]
START = ("export", "vectorize")


def load(site, titles, seed=0, **settings):
    site.load(
        "titles",
        pd.DataFrame({"id": range(len(titles)), "title": titles}).sample(frac=1, random_state=seed),
    )
    return site.request("title_topics", table="titles", **settings)


def topics_of(site, request):
    return site.table(request, "members").sort_values("id").topic_id.fillna(-1).tolist()


def stories_of(site, request):
    """The stories of a first night, numbered as the estimator numbers them."""
    ids = site.table(request, "members").sort_values("id").story_id
    return (ids % 100_000).fillna(-1).tolist()


@pytest.mark.parametrize(
    ("partitions", "settings"),
    [(1, {"k": 6}), (3, {}), (3, {"k": 5, "similarity": "terms"})],
)
def test_the_jobs_equal_the_estimator_for_any_partitioning(site, partitions, settings):
    request = load(site, TITLES, seed=partitions, partitions=partitions, **settings)
    result = site.run(request, *START, "kmeans", "stories", "describe")
    expected = TitleTopics(**settings).fit(TITLES)

    assert topics_of(site, request) == expected.labels_.tolist()
    assert [each["moved"] for each in result["rounds"]] == expected.moved_
    assert result["converged"]
    assert [(c["size"], c["representative"], c["keywords"]) for c in result["clusters"]] == [
        (topic.size, topic.representative, topic.keywords) for topic in expected.topics_
    ]
    assert stories_of(site, request) == expected.story_labels_.tolist()
    unrelated = (expected.labels_ == -1).sum() - 4
    assert result["reasons"] == {
        members.BLANK: 2,
        members.NO_WORDS: 2,
        members.UNRELATED: unrelated,
    }
    assert set(result["map"]["cluster"]) == set(range(expected.n_clusters_))
    assert np.isfinite(result["map"]["x"] + result["map"]["y"]).all()
    saved = TitleTopics.load(f"{request.output}/{MODEL}")
    assert saved.predict(TITLES).tolist() == expected.labels_.tolist()


def test_above_the_sample_cap_the_jobs_still_equal_the_estimator(site, monkeypatch):
    monkeypatch.setattr(distinct, "SAMPLE_CAP", 150)
    monkeypatch.setattr(points, "SAMPLE_CAP", 150)
    request = load(site, TITLES, partitions=4, k=4)
    site.run(request, *START, "kmeans", "stories")

    assert topics_of(site, request) == TitleTopics(4).fit_predict(TITLES).tolist()


def test_passes_share_the_rounds_and_stop_at_the_cap(site):
    Path(site.root).mkdir()
    Path(site.root, "centers.txt").write_text("足球 联赛\n足球 冠军\n球队 股票\n", "utf-8-sig")
    request = load(site, TITLES, initial_centers="centers.txt", max_iterations=3)
    site.run(request, *START)
    request = replace(request, pipeline="density_kmeans", output=f"{request.output}-loop")
    passes = [main.run(lambda: site.spark, "kmeans", request, number) for number in (2, 3, 4)]
    expected = TitleTopics(initial_centers=f"{site.root}/centers.txt", max_iterations=3).fit(TITLES)

    assert [(len(p.rounds), p.done) for p in passes] == [(2, False), (3, True), (3, True)]
    assert not passes[-1].converged
    assert passes[2] == passes[1]
    assert [each.moved for each in passes[-1].rounds] == expected.moved_
    assert topics_of(site, request) == expected.labels_.tolist()
    assert len(site.table(request, "iter_3/centers")) == 3


def test_a_retry_resumes_at_the_last_whole_round(site, monkeypatch):
    request = load(site, TITLES, k=6)
    site.run(request, *START)
    run_round, started = kmeans._run_round, []

    def fail_once(step, loop, number):
        started.append(number)
        if started == [1, 2]:
            raise OSError("lost the driver")
        return run_round(step, loop, number)

    monkeypatch.setattr(kmeans, "_run_round", fail_once)
    with pytest.raises(OSError, match="lost the driver"):
        site.run(request, "kmeans")
    site.run(request, "kmeans", "stories")

    assert started[:3] == [1, 2, 2]
    assert topics_of(site, request) == TitleTopics(6).fit_predict(TITLES).tolist()


def test_a_table_without_any_words_gives_reasons_and_no_topic(site):
    result = site.run(load(site, [None, "", "!!!"]), *START, "kmeans", "stories", "describe")

    assert result["clusters"] == []
    assert result["reasons"] == {members.BLANK: 2, members.NO_WORDS: 1}


def test_k_above_the_distinct_titles_is_refused(site):
    with pytest.raises(InputError, match="k is 3, but there are only 2 distinct titles"):
        site.run(load(site, ["Big match", "BIG  match", "Small match"], k=3), *START)


def test_the_executors_embed_the_titles(site):
    pytest.importorskip("sentence_transformers")
    titles = ["足球比赛", "soccer match", "股市下跌", "stocks fall", None]
    request = load(site, titles, k=2, embedding_model=EMBEDDING_MODEL)
    site.run(request, *START, "kmeans", "stories", "describe")

    assert topics_of(site, request) in ([0, 0, 1, 1, -1], [1, 1, 0, 0, -1])


def test_long_titles_are_cut_as_they_are_read_and_as_the_estimator_cuts_them(site):
    padding = ["", " " * 400, "\u3000\x1c\xa0\n"]
    titles = [padding[at % 3] + f"😀{title} " * 500 for at, title in enumerate(TITLES[:60])]
    request = load(site, [*titles, " " * 999], k=3)
    result = site.run(request, *START, "kmeans", "stories", "describe")
    expected = TitleTopics(3).fit([*titles, " " * 999])

    for table in ("distinct", "points"):
        assert site.table(request, table).title.str.len().max() == MAX_CHARACTERS
    keys = distinct.text_keys([normalize(title) for title in [*titles, ""]])
    assert set(site.table(request, "distinct").key) == set(keys)
    digests = site.table(request, "members").sort_values("id").text_digest
    assert digests.tolist() == list(map(text_digest, [*titles, " " * 999]))
    assert topics_of(site, request) == expected.labels_.tolist()
    representatives = [topic.representative for topic in expected.topics_]
    assert [cluster["representative"] for cluster in result["clusters"]] == representatives
