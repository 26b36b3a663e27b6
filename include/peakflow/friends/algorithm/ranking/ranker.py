"""Train a small neural network to put a user's hidden friends first among the candidates.

It has one hidden layer of rectifiers. Training lowers the cross-entropy of a softmax over each
user's candidates (ListNet; Cao and colleagues, 2007), by Adam with weight decay.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

# More units or steps gain under 1% of recall, and cost time in proportion.
HIDDEN_UNITS = 32
STEPS = 600
_LISTS_A_STEP = 64
_LEARNING_RATE = 0.012  # at the first step; it falls evenly to 0
# Weight decay keeps the network from memorising a small graph's few examples. Windows in time
# overlap, and so repeat their examples, which calls for more decay.
WEIGHT_DECAY, WINDOWS_DECAY = 0.5, 1.0
_MEAN_RATE, _SQUARE_RATE = 0.1, 0.01  # how fast Adam's two running averages forget
_LARGEST_INPUT = 8  # in standard deviations, so that one odd value cannot rule a score
# Inputs and weights are multiples of these, and weights are bounded. The products and sums of up
# to 127 inputs are then exact in single precision, so a score does not depend on the order in which
# a matrix product adds them up.
_INPUT_GRAIN, _WEIGHT_GRAIN, _LARGEST_WEIGHT = 2.0**-5, 2.0**-8, 2
_LEAST_DEVIATION = 0.001  # of a feature that does not vary


@dataclass(frozen=True)
class Ranker:
    mean: np.ndarray
    deviation: np.ndarray
    hidden: np.ndarray  # the hidden layer's weights, with one row per unit
    bias: np.ndarray
    output: np.ndarray

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        valid: np.ndarray,
        gains: np.ndarray,
        networks: int = 1,
        decay: float = WEIGHT_DECAY,
    ) -> "Ranker":
        """Train on `PairFeatures`, and on the gain in recall from finding each candidate.

        Several `networks` are trained separately, and joined into one that gives their mean score.
        """
        mean = np.array([feature[valid].mean() for feature in features])
        deviation = np.array([feature[valid].std() for feature in features]) + _LEAST_DEVIATION
        standard = _standardize(features, mean, deviation).reshape(features.shape)
        random = np.random.default_rng(0)
        with threadpool_limits(1):  # several threads would add up in another order
            trained = [_train(standard, valid, gains, decay, random) for _ in range(networks)]
        hidden, bias, output = map(np.concatenate, zip(*trained, strict=True))
        return cls(mean, deviation, *map(_to_grain, (hidden, bias, output / networks)))

    def chances(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Return each candidate's chance of being the next friend among those of its row."""
        grains = _standardize(features, self.mean, self.deviation, _INPUT_GRAIN)
        units = self.hidden * _INPUT_GRAIN @ np.rint(grains, out=grains)
        units += self.bias[:, None]
        return _softmax(self.output.astype(float) @ np.maximum(units, 0, out=units), valid)


def _train(
    standard: np.ndarray,
    valid: np.ndarray,
    gains: np.ndarray,
    decay: float,
    random: np.random.Generator,
) -> list[np.ndarray]:
    count = len(standard)
    weights = [
        random.standard_normal((HIDDEN_UNITS, count), np.float32) / count**0.5,
        np.zeros(HIDDEN_UNITS, np.float32),
        random.standard_normal(HIDDEN_UNITS, np.float32) / HIDDEN_UNITS**0.5,
    ]
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(STEPS):
        lists = random.integers(len(gains), size=_LISTS_A_STEP)
        inputs = standard.take(lists, axis=1).reshape(count, -1)
        gradients = _gradients(weights, inputs, valid[lists], gains[lists])
        for each, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean += _MEAN_RATE * (gradient - mean)
            square += _SQUARE_RATE * (gradient**2 - square)
            slope = mean / (1 - (1 - _MEAN_RATE) ** (step + 1))
            scale = np.sqrt(square / (1 - (1 - _SQUARE_RATE) ** (step + 1))) + 1e-8
            each -= _LEARNING_RATE * (1 - step / STEPS) * (slope / scale + decay * each)
    return weights


def _gradients(
    weights: list[np.ndarray], inputs: np.ndarray, valid: np.ndarray, gains: np.ndarray
) -> list[np.ndarray]:
    hidden, bias, output = weights
    units = hidden @ inputs
    units += bias[:, None]
    np.maximum(units, 0, out=units)
    errors = (_softmax(output @ units, valid) * gains.sum(axis=1, keepdims=True) - gains).ravel()
    slopes = units @ errors
    back = np.sign(units, out=units)
    back *= errors
    return [back @ inputs.T * output[:, None], back.sum(axis=1) * output, slopes]


def _standardize(
    features: np.ndarray, mean: np.ndarray, deviation: np.ndarray, unit: float = 1
) -> np.ndarray:
    """Standardise the features, with one row per feature and one column per pair, in `unit`s."""
    inputs = features.reshape(len(mean), -1) - mean[:, None]
    inputs *= 1 / (deviation[:, None] * unit)
    return inputs.clip(-_LARGEST_INPUT / unit, _LARGEST_INPUT / unit, out=inputs)


def _softmax(scores: np.ndarray, valid: np.ndarray) -> np.ndarray:
    lowest = np.finfo(scores.dtype).min / 2  # not -inf, as a row may have no valid candidate
    return softmax(np.where(valid, scores.reshape(valid.shape), lowest), axis=1)


def _to_grain(weights: np.ndarray) -> np.ndarray:
    return np.rint(weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT) / _WEIGHT_GRAIN) * _WEIGHT_GRAIN
