"""The titles that the space and the starting centres are fitted on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from peakflow.titles.algorithm.clustering.warm_start import (
    EarlierTopics,
)
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding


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
    rows: np.ndarray  # what each stands for in the whole table
    places: np.ndarray  # in the whole state

    def __getitem__(self, kept: np.ndarray) -> FittedTitles:
        state = self.state.take(np.flatnonzero(kept).tolist())
        return FittedTitles(state, self.copies[kept], self.rows[kept], self.places[kept])

    @property
    def history(self) -> EarlierTopics:
        return EarlierTopics(np.array(self.state.topics), np.array(self.state.ages) == 0)

    def spectral(self, k: int | None) -> SpectralEmbedding:
        return SpectralEmbedding(self.state.titles, self.rows, self.state.embedding_matrix(), k)
