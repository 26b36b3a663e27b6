"""Which of today's clusters continue earlier ones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

_ALIKE = 0.5  # lower, a cluster that has ended would lend its id to a new one


def continued(similarity: np.ndarray) -> dict[int, int]:
    """Match later clusters (columns) to earlier ones (rows), one to one, most alike in sum."""
    similarity = np.asarray(similarity, float)
    alike = np.where(similarity >= _ALIKE, similarity, 0.0)
    earlier, later = linear_sum_assignment(alike, maximize=True)
    return {int(new): int(old) for old, new in zip(earlier, later, strict=True) if alike[old, new]}
