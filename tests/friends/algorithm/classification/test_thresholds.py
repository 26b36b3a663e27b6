import pytest

from peakflow.friends.algorithm.classification import DistanceScales, next_threshold

SCALES = DistanceScales(spacing=1, diagonal=50)


@pytest.mark.parametrize(
    ("scales", "threshold", "max_threshold", "schedule"),
    [
        (SCALES, None, None, [1, 2, 4, 8, 16, 32, 50]),
        (SCALES, 3, 20, [3, 6, 12, 20]),
        (SCALES, 70, None, [70]),
        (SCALES, None, 0, [0]),
        (DistanceScales(1, 4), None, None, [1, 2, 4]),
        (DistanceScales(0, 0), None, None, [0]),
    ],
)
def test_schedules_worked_by_hand(scales, threshold, max_threshold, schedule):
    assert scales.schedule(threshold, max_threshold) == schedule


@pytest.mark.parametrize(
    ("last", "least_gap", "threshold"), [(0, 1, 1), (0, 3, 4), (2, 0.1, 4), (2, 99, 9), (9, 1, 9)]
)
def test_a_round_takes_the_next_value_that_reaches_a_row(last, least_gap, threshold):
    assert next_threshold([1, 2, 4, 9], last, least_gap) == threshold
