import pytest

from peakflow.friends.recommendation_gates import recommendation_gates

LAST = {
    "method": "learnt",
    "recall": {"learnt": 0.2, "most popular": 0.05},
    "measured_users": 2000,
    "coverage": 0.6,
    "hold_out": "latest",
    "list_length": 10,
    "pair_counts": {"pairs": 900},
}


@pytest.mark.parametrize(
    ("change", "least", "outcomes"),
    [
        ({"recall": {"learnt": 0.15}, "coverage": 0.4}, 0.5, ["passed", "passed"]),
        ({"method": "most popular"}, 0.5, ["failed", "passed"]),
        ({"coverage": 0.02}, 0.5, ["passed", "failed"]),
        ({"method": "most popular", "coverage": 0.02}, 0, ["passed", "passed"]),
        ({"recall": {"learnt": 0.09}, "measured_users": 100}, 0.5, ["passed", "passed"]),
        ({"list_length": 1, "coverage": 0.1}, 0.5, ["not applied"] * 2),
        ({"hold_out": "random"}, 0.5, ["not applied"] * 2),
        ({"recall": {}}, 0.5, ["not applied"]),
        ({"recall": {}, "pair_counts": {"pairs": 40}}, 0.5, ["failed"]),
        ({"recall": {}, "pair_counts": None}, 0.5, []),
    ],
)
def test_a_collapse_is_held_back_where_the_figures_are_comparable(change, least, outcomes):
    assert [gate.outcome for gate in recommendation_gates(LAST | change, LAST, least)] == outcomes


def test_the_first_result_is_not_held_back():
    assert {gate.outcome for gate in recommendation_gates(LAST, {}, 0.5)} == {"not applied"}
