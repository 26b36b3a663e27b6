"""Fit each language of a mixed table by itself, and join the results."""

from __future__ import annotations

import numpy as np
from scipy.linalg import block_diag

from peakflow.titles.algorithm.clustering.sample import FittedTitles
from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.text.distinct import influence
from peakflow.titles.algorithm.text.languages import find_languages, language_numbers

# A language's claim on a given k grows with this power of its titles, since a small sample chooses
# too many topics. More starves a small language that does have many.
_SIZE_POWER = 0.25


def by_language(titles: FittedTitles, k: int | None) -> dict[str, FittedTitles]:
    """Split the titles by language, unless k is too small. One that tonight lacks is left out."""
    scripts = find_languages(titles.state.titles)
    if len(scripts) > 1:
        numbers, tonight = language_numbers(titles.state.titles, scripts), titles.history.tonight
        present = np.unique(numbers[tonight])
        if 0 < len(present) <= (k or len(present)):
            return {scripts[number]: titles[numbers == number] for number in present}
    return {scripts[0]: titles}


def chosen_k_of(titles: FittedTitles) -> int:
    return choose_k(titles.spectral(None), influence(titles.copies), titles.history.k)


def share_out(k: int | None, languages: dict[str, FittedTitles]) -> list[int | None]:
    """Divide a given k in proportion to what each language would choose, by Adams's method."""
    if not k or len(languages) == 1:
        return [k] * len(languages)
    room, shares = (
        np.array([len(own.state) for own in languages.values()]),
        np.zeros(len(languages)),
    )
    claims = np.array(list(map(chosen_k_of, languages.values()))) * room**_SIZE_POWER
    for _ in range(k):
        shares[np.argmin(np.where(shares < room, shares / claims, np.inf))] += 1
    return shares.astype(int).tolist()


def side_by_side(parts: list[np.ndarray], sections: int) -> np.ndarray:
    """Join the languages' rows. A section has coordinates in all, and another topic in one."""
    shared = np.hstack([part[:sections] for part in parts])
    return np.vstack([shared, block_diag(*(part[sections:] for part in parts))])
