"""Match one day's topics to another's by their words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

# Two topics match if their word scores have at least this cosine. Less keeps more ids from day to
# day, and hands more of them to unrelated topics.
_MATCHING_COSINE = 0.2
_MATCHING_SCORE = 0.5  # the score that publishing requires of a match


def similarity(earlier: Sequence[dict], later: Sequence[dict]) -> np.ndarray:
    """Score each earlier `Topic.terms` against each later one, from 0 to 1. A match needs 0.5."""
    signatures = [*earlier, *later]
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for terms in signatures for word in terms]
    shares = [score / sum(terms.values()) for terms in signatures for score in terms.values()]
    bounds = np.cumsum([0, *map(len, signatures)])
    vectors = sparse.csr_array(
        (np.sqrt(shares), np.array(columns, int), bounds), shape=(len(signatures), len(numbers))
    )
    cosines = (vectors[: len(earlier)] @ vectors[len(earlier) :].T).toarray()
    return np.interp(cosines, [0, _MATCHING_COSINE, 1], [0, _MATCHING_SCORE, 1])
