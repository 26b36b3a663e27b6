"""Sentence embeddings, from the optional `sentence-transformers` package."""

from functools import lru_cache
from typing import Any

import numpy as np

from peakflow.errors import InputError
from peakflow.titles.algorithm.text.normalization import RUN
from peakflow.titles.algorithm.vectors.semantic import quantize


def embed(model_name: str, texts: list[str]) -> np.ndarray:
    """Embed each normalised title as bytes. A title without letters or digits gets zeros."""
    vectors = quantize(load_model(model_name).encode(texts or [""], show_progress_bar=False))
    return vectors[: len(texts)] * np.array([bool(RUN.search(t)) for t in texts], bool)[:, None]


@lru_cache(maxsize=1)
def load_model(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(
            "embedding_model needs the sentence-transformers package, on Spark's workers too. "
            "Run `pip install 'peakflow[embeddings]'`, or leave embedding_model empty."
        ) from error
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"embedding_model {name!r} could not be loaded: {str(error).splitlines()[0]} "
            "Give a sentence-transformers model's name or folder."
        ) from error
