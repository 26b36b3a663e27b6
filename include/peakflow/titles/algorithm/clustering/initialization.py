"""Fit the space and choose the starting centres, on a capped sample of the distinct titles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from peakflow.errors import InputError
from peakflow.limits import MAX_K
from peakflow.titles.algorithm.clustering.naive_bayes_refinement import refine
from peakflow.titles.algorithm.clustering.seeding import initial_labels, medoids
from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.dictionary import (
    QUOTED_CHARACTERS,
    Dictionary,
    Lines,
    numbered_lines,
)
from peakflow.titles.algorithm.text.distinct import sample_weights
from peakflow.titles.algorithm.text.normalization import RUN, normalize
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding
from peakflow.titles.algorithm.vectors.terms import TermSpace

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings


@dataclass(frozen=True)
class TopicOptions:
    """The settings that shape the topics, with the files that they name."""

    settings: TopicSettings
    dictionary: Dictionary
    initial_centers: tuple[str, ...]

    @classmethod
    def read(cls, settings: TopicSettings, file_of: Callable[[str], Lines]) -> TopicOptions:
        """Read the files that the settings name. `file_of` gives a setting's file, or None."""
        files = map(file_of, ("user_dictionary", "stop_words", "synonyms"))
        return cls(settings, Dictionary.read(*files), _initial_centers(file_of("initial_centers")))

    def __post_init__(self) -> None:
        if self.settings.embedding_model and self.settings.similarity == "terms":
            raise InputError("embedding_model needs similarity=semantic. Drop one of the two.")
        named = len(self.initial_centers)
        if named > MAX_K:
            raise InputError(f"initial_centers holds {named} titles; the limit is {MAX_K}.")
        if named and self.settings.k not in (None, named):
            raise InputError(
                f"k is {self.settings.k}, but initial_centers holds {named} titles. Leave k empty."
            )

    @property
    def k(self) -> int | None:
        return len(self.initial_centers) or self.settings.k


@dataclass(frozen=True)
class Sample:
    """Distinct normalised titles, by rising priority, out of a table of `rows` rows."""

    texts: list[str]
    weights: np.ndarray
    embeddings: np.ndarray | None
    rows: int


def _initial_centers(source: Lines) -> tuple[str, ...]:
    """Read the normalised titles of an `initial_centers` file."""
    lines: dict[str, int] = {}
    for number, line in numbered_lines(source, "initial_centers"):
        text = normalize(line)
        if not RUN.search(text):
            raise InputError(
                f"initial_centers, line {number}: {line[:QUOTED_CHARACTERS]!r} has no words. "
                "Write a title a line."
            )
        if lines.setdefault(text, number) != number:
            raise InputError(
                f"initial_centers, line {number} repeats line {lines[text]}. Remove one of them."
            )
    if source is not None and not lines:
        raise InputError("initial_centers holds no title. Write a title a line, or leave it out.")
    return tuple(lines)


def initial_model(options: TopicOptions, sample: Sample) -> TopicModel:
    """Fit the model that the first round starts from."""
    titles = np.array(segment(sample.texts, options.dictionary), dtype=object)
    usable = titles != ""
    if options.k and options.k > usable.sum():
        raise InputError(
            f"k is {options.k}, but there are only {usable.sum()} distinct titles with words. "
            "Lower k, or leave it empty to choose it from the data."
        )
    weights = sample_weights(sample.weights, sample.rows)
    # With several threads, BLAS adds in an order that depends on their number.
    with threadpool_limits(1):
        if options.settings.similarity == "terms" or not usable.any():
            return _terms_model(options, titles, sample.weights, weights)
        embeddings = None if sample.embeddings is None else sample.embeddings[usable]
        return _semantic_model(options, titles[usable].tolist(), weights[usable], embeddings)


def _semantic_model(
    options: TopicOptions, titles: list[str], weights: np.ndarray, embeddings: np.ndarray | None
) -> TopicModel:
    spectral = SpectralEmbedding(titles, weights, embeddings, options.k)
    k = options.k or choose_k(spectral, weights)
    space, points = spectral.space(k)
    model = TopicModel(options.dictionary, space, options.settings.embedding_model, [])
    if options.initial_centers:
        return replace(model, centers=model.encode(list(options.initial_centers)).tolist())
    refined, labels = refine(spectral.graph, space, points, initial_labels(points, weights, k))
    if refined is not space:
        points = spectral.points(refined)
    return replace(model, space=refined, centers=points[medoids(points, weights, labels)].tolist())


def _terms_model(
    options: TopicOptions, titles: np.ndarray, copies: np.ndarray, weights: np.ndarray
) -> TopicModel:
    space = TermSpace(options.settings.density_threshold)
    centers = segment(options.initial_centers, options.dictionary)
    eligible = space.can_be_center(titles, copies)
    if eligible.any() and not centers:
        # Term cosines are mostly zero and can't spread seeds, so the semantic space does that.
        titles, weights = titles[eligible], weights[eligible]
        spectral = SpectralEmbedding(titles.tolist(), weights, None, options.k)
        k = options.k or choose_k(spectral, weights)
        points = spectral.space(k)[1]
        centers = titles[medoids(points, weights, initial_labels(points, weights, k))].tolist()
    return TopicModel(options.dictionary, space, None, centers)
