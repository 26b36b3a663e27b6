import pytest

from peakflow.friends.algorithm.thresholds import Spans, next_threshold

SPANS = Spans(spacing=1, halves=[5, 9], diagonal=50)


@pytest.mark.parametrize(
    ("spans", "threshold", "max_threshold", "schedule"),
    [
        (SPANS, None, None, [1, 2, 4, 9, 18, 36, 50]),  # 5 is less than 1.5 times 4
        (SPANS, 3, 20, [3, 5, 9, 18, 20]),
        (SPANS, 70, None, [70]),
        (SPANS, None, 0, [0]),
        (Spans(1, [], 5), None, None, [1, 2, 4, 5]),
        (Spans(0, [], 0), None, None, [0]),
    ],
)
def test_schedules_worked_by_hand(spans, threshold, max_threshold, schedule):
    assert spans.schedule(threshold, max_threshold) == schedule


@pytest.mark.parametrize(
    ("last", "least_gap", "threshold"), [(0, 1, 1), (0, 3, 4), (2, 0.1, 4), (2, 99, 9), (9, 1, 9)]
)
def test_a_round_takes_the_next_value_that_reaches_a_row(last, least_gap, threshold):
    assert next_threshold([1, 2, 4, 9], last, least_gap) == threshold
