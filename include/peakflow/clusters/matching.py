"""Which of today's clusters continue earlier ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

ALIKE = 0.5  # lower, a cluster that has ended would lend its id to a new one


def match(similarity: Any, origins: Sequence[int | None] | None = None) -> list[int | None]:
    """Return the row that each column continues, or None. The most alike pairs are taken first.

    `similarity` may be sparse. `origins` are matches that are settled already.
    """
    pairs = sparse.coo_array(similarity)
    matches = [None] * pairs.shape[1] if origins is None else list(origins)
    taken = set(matches)
    alike = np.flatnonzero(pairs.data >= ALIKE)
    alike = alike[np.argsort(-pairs.data[alike], kind="stable")]
    for old, new in zip(pairs.row[alike].tolist(), pairs.col[alike].tolist(), strict=True):
        if matches[new] is None and old not in taken:
            matches[new] = old
            taken.add(old)
    return matches
