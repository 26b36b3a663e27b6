"""How much one day's topics resemble another's, by their words alone."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

# The cosine that maps to a likeness of 0.5.
_CONTINUED = 0.2


def similarity(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """Compare signatures, which are Topic.terms. From 0.5 up, a topic continues."""
    signatures = [*earlier, *later]
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for terms in signatures for word in terms]
    shares = [score / sum(terms.values()) for terms in signatures for score in terms.values()]
    bounds = np.cumsum([0, *map(len, signatures)])
    vectors = sparse.csr_array(
        (np.sqrt(shares), np.array(columns, int), bounds), shape=(len(signatures), len(numbers))
    )
    cosines = (vectors[: len(earlier)] @ vectors[len(earlier) :].T).toarray()
    return np.interp(cosines, [0, _CONTINUED, 1], [0, 0.5, 1])
