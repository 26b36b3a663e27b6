import pytest

from peakflow.results.gates import judge, judge_links
from peakflow.results.ledger import LINKED_ROWS
from peakflow.settings import ResultSettings
from peakflow.summaries import Cluster, ResultSummary


def failed(rows, sizes, last_rows=None, **settings):
    result = ResultSummary(
        rows=rows, clusters=[Cluster(cluster=0, size=n, signature=0) for n in sizes]
    )
    gates = judge(result, last_rows, ResultSettings(**settings))
    return [gate.override for gate in gates if gate.outcome == "failed"]


@pytest.mark.parametrize(
    ("rows", "sizes", "last_rows", "overrides"),
    [
        (499, [250, 249], 1000, ["min_volume=0"]),
        (500, [250, 250], 1000, []),
        (10, [5, 5], 999, []),
        (1000, [250, 249], None, ["max_unclustered=1"]),
        (1000, [250, 250], None, []),
        (999, [1], None, []),
        (1000, [951, 49], None, ["max_cluster_share=1"]),
        (1000, [950, 50], None, []),
        (1000, [1000], None, []),
    ],
)
def test_each_gate_at_its_edge(rows, sizes, last_rows, overrides):
    assert failed(rows, sizes, last_rows) == overrides
    assert (
        failed(rows, sizes, last_rows, min_volume=0, max_unclustered=1, max_cluster_share=1) == []
    )


@pytest.mark.parametrize(
    ("last", "rows", "is_held_back"),
    [(100, 0, True), (1, 0, True), (100, 49, True), (100, 50, False), (3, 1, False), (0, 0, False)],
)
def test_an_emptied_or_shrunken_linked_table_is_held_back(last, rows, is_held_back):
    def fails(metrics, **settings):
        gates = judge_links({"exclusions": rows}, metrics, ResultSettings(**settings))
        return any(gate.outcome == "failed" for gate in gates)

    assert fails({LINKED_ROWS: {"exclusions": last}}) == is_held_back
    assert not fails({LINKED_ROWS: {"exclusions": last}}, min_volume=0)
    assert not fails(None)
