"""The titles that the space and the starting centres are fitted on, and their languages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.clustering.warm_start import EarlierTopics
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.text.distinct import influence
from peakflow.titles.algorithm.text.languages import find_languages, language_numbers
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding

# A language's share of a given k grows with this power of its titles, since a small sample chooses
# too many topics. More gives too few to a small language that does have many.
_SIZE_POWER = 0.25


@dataclass(frozen=True)
class Sample:
    """Distinct titles, cleaned and by rising priority, out of a table of `rows` rows."""

    texts: list[str]
    weights: np.ndarray
    embeddings: np.ndarray | None
    rows: int

    def collapsed(self) -> Sample:
        """Collapse the titles that differed only in their boilerplate."""
        numbers: dict[str, int] = {}
        places = [numbers.setdefault(text, len(numbers)) for text in self.texts]
        firsts = np.unique(places, return_index=True)[1]
        embeddings = None if self.embeddings is None else self.embeddings[firsts]
        return Sample(
            list(numbers), np.bincount(places, self.weights).astype(int), embeddings, self.rows
        )


@dataclass(frozen=True)
class FittedTitles:
    """Tonight's sampled titles and the remembered ones, which count as one row each."""

    state: TopicState
    copies: np.ndarray
    rows: np.ndarray  # how many rows of the whole table each title stands for
    places: np.ndarray  # each title's index in the whole state

    def __getitem__(self, kept: np.ndarray) -> FittedTitles:
        state = self.state.take(np.flatnonzero(kept).tolist())
        return FittedTitles(state, self.copies[kept], self.rows[kept], self.places[kept])

    @property
    def history(self) -> EarlierTopics:
        return EarlierTopics(np.array(self.state.topics), np.array(self.state.ages) == 0)

    def spectral(self, k: int | None) -> SpectralEmbedding:
        return SpectralEmbedding(self.state.titles, self.rows, self.state.embedding_matrix(), k)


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
