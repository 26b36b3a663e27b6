"""The title topics' method as a scikit-learn estimator, on the same code as the Spark jobs."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from peakflow.errors import InputError
from peakflow.parameters import python_values
from peakflow.titles.algorithm.clustering.initialization import Sample, TopicOptions, initial_model
from peakflow.titles.algorithm.clustering.rounds import Tally, next_centers, tally
from peakflow.titles.algorithm.description.topics import TopicSample, describe, topic_sample_cap
from peakflow.titles.algorithm.model import BATCH_TITLES, TopicModel
from peakflow.titles.algorithm.text import distinct
from peakflow.titles.algorithm.text.dictionary import Lines
from peakflow.titles.algorithm.text.normalization import normalize
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import Centers, TitleBlock, assign
from peakflow.titles.algorithm.vectors.terms import TermSpace
from peakflow.titles.settings import DICTIONARIES, TopicSettings


class TitleTopics(ClusterMixin, BaseEstimator):
    """Group short Chinese and English texts into topics by density K-means.

    It gives the same topics as the `title_topics` DAG, whatever the order of the rows.

    Parameters
    ----------
    k : the number of topics. None: chosen from the data.
    similarity : "semantic" finds topics; "terms" compares shared words, and groups near-copies.
    max_iterations : the loop stops here if the centres still move.
    density_threshold : for "terms", the similarity at which two titles are neighbours.
    synonyms, stop_words, user_dictionary, initial_centers : a file's path, or a list of its lines.
    embedding_model : a sentence-transformers model's name or folder.

    Attributes
    ----------
    labels_ : each title's topic; -1 if it has no words, or shares nothing with any topic.
    similarities_ : each title's similarity to its centre.
    n_clusters_ : the number of topics.
    topics_ : each topic's `size`, `representative` and `keywords`.
    n_iter_, converged_, moved_ : the rounds run, whether the centres came to stand still, and
        the rows that changed topic in each round.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        similarity: str = "semantic",
        max_iterations: int = 50,
        density_threshold: float = 0.75,
        synonyms: Lines = None,
        stop_words: Lines = None,
        user_dictionary: Lines = None,
        initial_centers: Lines = None,
        embedding_model: str | None = None,
    ) -> None:
        self.k = k
        self.similarity = similarity
        self.max_iterations = max_iterations
        self.density_threshold = density_threshold
        self.synonyms = synonyms
        self.stop_words = stop_words
        self.user_dictionary = user_dictionary
        self.initial_centers = initial_centers
        self.embedding_model = embedding_model

    def fit(self, X: Iterable[Any], y: None = None) -> Self:
        """Find the topics of a sequence of titles, or of a table's one column."""
        params = python_values(self.get_params())
        files = {name: params.pop(name) for name in DICTIONARIES}
        options = TopicOptions.read(TopicSettings.parse(params), files.get)
        rows = _titles(X)
        if not rows:
            raise InputError("There are no titles to fit. Give at least one.")
        titles = distinct.collapse(rows)
        model, block = _start(options, titles)
        model = self._loop(model, block, options.settings.max_iterations)
        labels, similarities = assign(model.space, block.points, model.centers)
        self.labels_, self.similarities_ = labels[titles.places], similarities[titles.places]
        samples = _topic_samples(titles.originals, block, labels, len(model.centers))
        return self._keep(replace(model, topics=describe(model.space, model.dictionary, samples)))

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Return the topic of each title, or -1."""
        return self.place(X)[0]

    def place(self, X: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Return the topic of each title, or -1, and its similarity to that topic's centre."""
        check_is_fitted(self)
        points = self.model_.encode([normalize(title) for title in _titles(X)])
        return assign(self.model_.space, points, self.model_.centers)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, in the format that the DAG saves with each result."""
        check_is_fitted(self)
        Path(path).write_bytes(self.model_.to_bytes())

    @classmethod
    def load(cls, source: bytes | str | PathLike[str]) -> Self:
        """Load an estimator that is ready to predict, from a saved model's path or contents."""
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        model = TopicModel.from_bytes(content)
        topics = cls(len(model.centers) or None, embedding_model=model.embedding_model)
        if isinstance(model.space, TermSpace):
            topics.set_params(similarity="terms", density_threshold=model.space.density_threshold)
        return topics._keep(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _keep(self, model: TopicModel) -> Self:
        self.model_, self.topics_, self.n_clusters_ = model, model.topics, len(model.centers)
        return self

    def _loop(self, model: TopicModel, block: TitleBlock, max_iterations: int) -> TopicModel:
        def count(centers: Centers, previous: Centers) -> Tally:
            starts = range(0, len(block.points), BATCH_TITLES)
            batches = (block[at : at + BATCH_TITLES] for at in starts)
            return reduce(operator.add, (tally(model.space, b, centers, previous) for b in batches))

        previous: Centers = []
        centers, moved = model.centers, []
        for _ in range(max_iterations):
            total = count(centers, previous)
            moved.append(total.moved)
            previous = centers
            centers = next_centers(
                model.space, centers, total, lambda: block[: distinct.SAMPLE_CAP]
            )
            if centers == previous:
                break
        self.n_iter_, self.converged_, self.moved_ = len(moved), centers == previous, moved
        return model.with_centers(centers, count(centers, []).sizes)


def _titles(X: Any) -> list[str]:
    if isinstance(X, str | bytes):
        raise InputError("Give a sequence of titles. Put a single title in a list.")
    table = np.array(X if hasattr(X, "shape") else list(X), dtype=object)
    if table.size != len(table):
        raise InputError(f"Give one column of titles, not a table of shape {table.shape}.")
    column = table.ravel()
    return [str(title) for title in np.where(pd.isna(column), "", column)]


def _start(options: TopicOptions, titles: distinct.DistinctTitles) -> tuple[TopicModel, TitleBlock]:
    name, first = options.settings.embedding_model, slice(distinct.SAMPLE_CAP)
    embeddings = embed(name, titles.texts) if name else None
    sampled = None if embeddings is None else embeddings[first]
    model = initial_model(
        options, Sample(titles.texts[first], titles.weights[first], sampled, len(titles.places))
    )
    return model, TitleBlock(
        model.encode(titles.texts, embeddings), titles.weights, titles.priorities
    )


def _topic_samples(
    titles: list[str], block: TitleBlock, labels: np.ndarray, k: int
) -> list[TopicSample]:
    samples = []
    for label in range(k):
        members = np.flatnonzero(labels == label)
        first, size = members[: topic_sample_cap(k)], int(block.weights[members].sum())
        samples.append(TopicSample(size, [titles[row] for row in first], block[first]))
    return samples
