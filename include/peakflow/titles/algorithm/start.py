"""Fit the space and choose the starting centres, on a capped sample of the distinct titles."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from peakflow.errors import InputError
from peakflow.settings import MAX_K, Settings
from peakflow.titles.algorithm.dictionary import Dictionary, Lines, numbered_lines
from peakflow.titles.algorithm.distinct import sample_weights
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.seeding import first_labels, leaders
from peakflow.titles.algorithm.sharpening import sharpen
from peakflow.titles.algorithm.spectrum import Spectrum
from peakflow.titles.algorithm.terms import TermSpace
from peakflow.titles.algorithm.text import RUN, normalize
from peakflow.titles.algorithm.topic_count import choose_k
from peakflow.titles.algorithm.words import segment


@dataclass(frozen=True)
class Recipe:
    """The settings that shape the topics, with the files that they name."""

    settings: Settings
    dictionary: Dictionary
    initial_centers: tuple[str, ...]

    @classmethod
    def read(cls, settings: Settings, file_of: Callable[[str], Lines]) -> "Recipe":
        """`file_of` gives the contents of a setting's file, or None."""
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
    """The normalised titles of an `initial_centers` file."""
    lines: dict[str, int] = {}
    for number, line in numbered_lines(source, "initial_centers"):
        text = normalize(line)
        if not RUN.search(text):
            raise InputError(
                f"initial_centers, line {number}: {line[:80]!r} has no words. Write a title a line."
            )
        if lines.setdefault(text, number) != number:
            raise InputError(
                f"initial_centers, line {number} repeats line {lines[text]}. Remove one of them."
            )
    if source is not None and not lines:
        raise InputError("initial_centers holds no title. Write a title a line, or leave it out.")
    return tuple(lines)


def start(recipe: Recipe, sample: Sample) -> TopicModel:
    """The model before the first round."""
    titles = np.array(segment(sample.texts, recipe.dictionary), dtype=object)
    usable = titles != ""
    if recipe.k and recipe.k > usable.sum():
        raise InputError(
            f"k is {recipe.k}, but there are only {usable.sum()} distinct titles with words. "
            "Lower k, or leave it empty to choose it from the data."
        )
    weights = sample_weights(sample.weights, sample.rows)
    # With several threads, BLAS adds in an order that depends on their number.
    with threadpool_limits(1):
        if recipe.settings.similarity == "terms" or not usable.any():
            return _start_terms(recipe, titles, sample.weights, weights)
        embeddings = None if sample.embeddings is None else sample.embeddings[usable]
        return _start_semantic(recipe, titles[usable].tolist(), weights[usable], embeddings)


def _start_semantic(
    recipe: Recipe, titles: list[str], weights: np.ndarray, embeddings: np.ndarray | None
) -> TopicModel:
    spectrum = Spectrum(titles, weights, embeddings, recipe.k)
    k = recipe.k or choose_k(spectrum, weights)
    space, points = spectrum.space(k)
    model = TopicModel(recipe.dictionary, space, recipe.settings.embedding_model, [])
    if recipe.initial_centers:
        return replace(model, centers=model.encode(list(recipe.initial_centers)).tolist())
    space, labels = sharpen(spectrum.graph, space, points, first_labels(points, weights, k))
    points = spectrum.points(space)
    return replace(model, space=space, centers=points[leaders(points, weights, labels)].tolist())


def _start_terms(
    recipe: Recipe, titles: np.ndarray, copies: np.ndarray, weights: np.ndarray
) -> TopicModel:
    space = TermSpace(recipe.settings.density_threshold)
    centers = segment(recipe.initial_centers, recipe.dictionary)
    leads = space.can_lead(titles, copies)
    if leads.any() and not centers:
        # Term cosines are mostly zero and can't spread seeds, so the semantic space does that.
        titles, weights = titles[leads], weights[leads]
        spectrum = Spectrum(titles.tolist(), weights, None, recipe.k)
        k = recipe.k or choose_k(spectrum, weights)
        points = spectrum.space(k)[1]
        centers = titles[leaders(points, weights, first_labels(points, weights, k))].tolist()
    return TopicModel(recipe.dictionary, space, None, centers)
