"""The titles that stories are found among."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pool:
    """Distinct segmented titles: tonight's sample, the remembered ones, and the nominees."""

    words: list[str]
    ages: np.ndarray  # in days; tonight's are 0
    weights: np.ndarray  # the table's distinct titles that each stands for
    embeddings: np.ndarray | None

    def with_nominees(self, words: list[str], embeddings: np.ndarray | None) -> "Pool":
        """Add titles of tonight. They were not drawn at random, so each stands for itself alone."""
        rows = {title: row for row, title in enumerate(words)}
        kept = [row for row, title in enumerate(self.words) if title not in rows]
        vectors = self.embeddings
        if vectors is not None and embeddings is not None and rows:
            vectors = np.concatenate([vectors[kept], embeddings[list(rows.values())]])
        return Pool(
            [*(self.words[row] for row in kept), *rows],
            np.append(self.ages[kept], np.zeros(len(rows), int)),
            np.append(self.weights[kept], np.ones(len(rows))),
            vectors,
        )
