"""The gate that holds back a night of error pages."""

from types import SimpleNamespace

import pytest

from peakflow.titles.algorithm.text.distinct import collapse, repetition
from peakflow.titles.settings import TitleTopicsSettings
from peakflow.titles.summaries import DescribeSummary
from peakflow.titles.tables import TitleTables
from tests.titles.algorithm.headlines import headlines

GOOD = headlines(1200)[0]
TWO_ERRORS = ["Error 503", "Bad gateway"] * 600


def night(titles):
    distinct, rows = collapse(titles), len(titles)
    commonest, share = repetition(distinct.texts, distinct.weights, rows)
    variety = share * len(distinct.texts) / rows
    return DescribeSummary(rows=rows, clusters=[], commonest=commonest, variety=variety)


@pytest.mark.parametrize(
    ("titles", "before", "settings", "outcome"),
    [
        (["Error 503"] * 1200, None, {}, "failed"),
        ([f"Error 503, request {n * 7919:x}0" for n in range(1200)], GOOD, {}, "failed"),
        (TWO_ERRORS, GOOD, {}, "failed"),
        (TWO_ERRORS, TWO_ERRORS, {}, "passed"),
        (["Error 503"] * 1200, GOOD, {"max_cluster_share": 1}, "passed"),
        (GOOD + GOOD[:5] * 1000, GOOD, {}, "passed"),
        (GOOD, ["Error 503"] * 1200, {}, "passed"),
        (["Error 503"] * 12, GOOD, {}, "not applied"),
    ],
)
def test_a_night_of_copies_is_held_back(titles, before, settings, outcome):
    last = before and SimpleNamespace(metrics=night(before).metrics)
    (gate,) = TitleTables().gates(night(titles), last, TitleTopicsSettings(**settings))
    assert gate.outcome == outcome
