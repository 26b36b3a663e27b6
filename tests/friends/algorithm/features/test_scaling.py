import numpy as np

from peakflow.friends.algorithm.features.scaling import Scaling


def test_log_keeps_the_sign_and_knows_one_zero():
    points = Scaling("log")(np.array([[10.0, -30.0, -0.0]]))
    np.testing.assert_allclose(points, [[np.log(2), -np.log(4), 0]])
    assert not np.signbit(points[0, 2])


def test_standard_counts_the_weights_and_passes_over_a_constant_column():
    values = np.array([[0.0, 0.1], [10.0, 0.1]])
    scaling = Scaling.fit("standard", values, np.array([4.0, 1.0]))  # mean 2, deviation 4
    np.testing.assert_allclose(scaling(values), [[-0.5, 0], [2, 0]])


def test_standard_survives_the_largest_doubles():
    values = np.array([[-1.7e308], [1.7e308]])
    scaling = Scaling.fit("standard", values, np.array([4.0, 1.0]))
    np.testing.assert_allclose(scaling(values), [[-0.5], [2]])
