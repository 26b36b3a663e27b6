"""Recognise a title that says too little about any topic, and so should get none.

Limits are shares of what the median sampled title has. Chinese titles have more features than
others, so each of the two kinds has its own limits.
"""

from dataclasses import dataclass

import numpy as np

# A title has too little evidence if it is below all three of these. More would leave more real
# headlines without a topic; less would place more small talk.
_LENGTH, _DENSITY, _STRONGEST_WORD = 0.4, 0.58, 0.9
# A limit stays this far below a title that must pass it, whatever the rounding.
_MARGIN = 0.999

NO_LIMITS = np.zeros((2, 3))


@dataclass(frozen=True)
class Evidence:
    """Holds each title's vector length, that length for its size, and its strongest word."""

    lengths: np.ndarray
    densities: np.ndarray
    strongest_words: np.ndarray
    is_chinese: np.ndarray

    def is_lacking(self, limits: np.ndarray) -> np.ndarray:
        return np.all(self._measures() < limits[self.is_chinese.astype(int)], axis=1)

    def limits(self, ample_length: float, spared: int) -> np.ndarray:
        """Derive limits that the first `spared` titles pass, as does any with `ample_length`."""
        measures, limits = self._measures(), NO_LIMITS.copy()
        for chinese, own in enumerate(limits):
            is_kind = self.is_chinese == chinese
            usual = np.median(measures[is_kind] if is_kind.any() else measures, axis=0)
            own[:] = usual * (_LENGTH, _DENSITY, _STRONGEST_WORD)
            lacking = (is_kind & self.is_lacking(limits))[:spared]
            own[0] = _MARGIN * self.lengths[:spared][lacking].min(initial=min(own[0], ample_length))
        return limits

    def _measures(self) -> np.ndarray:
        return np.column_stack([self.lengths, self.densities, self.strongest_words])
