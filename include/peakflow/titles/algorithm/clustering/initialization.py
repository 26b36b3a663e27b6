"""Fit the space and choose the starting centres, on a capped sample of the distinct titles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from peakflow.core.limits import MAX_K
from peakflow.errors import InputError
from peakflow.titles.algorithm.clustering.naive_bayes_refinement import refine
from peakflow.titles.algorithm.clustering.seeding import medoids
from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.clustering.warm_start import (
    EarlierTopics,
    continued_labels,
    of_dead_topics,
)
from peakflow.titles.algorithm.memory import Memory
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.text.affixes import strip_affixes
from peakflow.titles.algorithm.text.boilerplate import with_boilerplate
from peakflow.titles.algorithm.text.dictionary import (
    QUOTED_CHARACTERS,
    Dictionary,
    Lines,
    numbered_lines,
)
from peakflow.titles.algorithm.text.distinct import influence, sample_weights
from peakflow.titles.algorithm.text.markup import plain_text
from peakflow.titles.algorithm.text.normalization import RUN
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.semantic import SemanticSpace
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, TitleBlock, assign
from peakflow.titles.algorithm.vectors.spectral_embedding import SpectralEmbedding
from peakflow.titles.algorithm.vectors.terms import TermSpace

if TYPE_CHECKING:  # executors import this module, and need not have pydantic
    from peakflow.titles.settings import TopicSettings

# With k chosen, fewer rows than this are no topic.
LEAST_TOPIC_SIZE = 3
# A table with fewer titles than this is exempt, as it may have no larger group to offer.
_FEW_ROWS = 10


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

    def can_build_on(self, earlier: TopicModel) -> bool:
        """Tell whether a model remembers titles, and read them with these word lists."""
        lists = replace(earlier.dictionary, boilerplate=self.dictionary.boilerplate)
        is_alike = (
            lists == self.dictionary and earlier.embedding_model == self.settings.embedding_model
        )
        return is_alike and len(earlier.memory) > 0

    def with_boilerplate(self, texts: list[str], earlier: TopicModel | None) -> TopicOptions:
        """Learn the boilerplate from the sample's plain texts."""
        known = earlier.dictionary.boilerplate if earlier else frozenset()
        dictionary = with_boilerplate(self.dictionary, texts, known)
        centers = (strip_affixes(text, dictionary.boilerplate) for text in self.initial_centers)
        return replace(self, dictionary=dictionary, initial_centers=tuple(centers))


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
class _Titles:
    """Tonight's sampled titles and the remembered ones, which count as one row each."""

    memory: Memory
    copies: np.ndarray
    rows: np.ndarray  # what each stands for in the whole table

    def __getitem__(self, kept: np.ndarray) -> _Titles:
        return _Titles(
            self.memory.take(np.flatnonzero(kept).tolist()), self.copies[kept], self.rows[kept]
        )

    @property
    def history(self) -> EarlierTopics:
        return EarlierTopics(np.array(self.memory.topics), np.array(self.memory.ages) == 0)

    def spectral(self, k: int | None) -> SpectralEmbedding:
        return SpectralEmbedding(self.memory.titles, self.rows, self.memory.embedding_matrix(), k)


def _initial_centers(source: Lines) -> tuple[str, ...]:
    """Read the plain texts of an `initial_centers` file."""
    lines: dict[str, int] = {}
    for number, line in numbered_lines(source, "initial_centers"):
        text = plain_text(line)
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


def initial_model(options: TopicOptions, sample: Sample, earlier: TopicModel | None) -> TopicModel:
    """Fit the model that the first round starts from, on the sample and what is remembered."""
    sample = sample.collapsed()
    words = np.array(segment(sample.texts, options.dictionary), dtype=object)
    usable = words != ""
    if options.k and options.k > usable.sum():
        raise InputError(
            f"k is {options.k}, but there are only {usable.sum()} distinct titles with words. "
            "Lower k, or leave it empty to choose it from the data."
        )
    embeddings = None if sample.embeddings is None else sample.embeddings[usable]
    memory = (earlier.memory if earlier else Memory()).with_tonight(
        words[usable].tolist(), embeddings
    )
    rows = sample_weights(sample.weights, sample.rows)[usable]
    remembered = len(memory) - len(rows)
    titles = _Titles(
        memory,
        np.append(sample.weights[usable], np.ones(remembered, int)),
        np.append(rows, np.full(remembered, rows.min(initial=sample.rows))),
    )
    # With several threads, BLAS adds in an order that depends on their number.
    with threadpool_limits(1):
        if options.settings.similarity == "terms" or not usable.any():
            model = _terms_model(options, titles, has_words=usable.any())
        else:
            model = _semantic_model(options, titles)
    return (
        model
        if options.k or rows.sum() < _FEW_ROWS
        else replace(model, least_size=LEAST_TOPIC_SIZE)
    )


def _semantic_model(options: TopicOptions, titles: _Titles) -> TopicModel:
    name, spectral = options.settings.embedding_model, titles.spectral(options.k)
    if options.initial_centers:
        space = spectral.space(len(options.initial_centers))[0]
        model = TopicModel(options.dictionary, space, name, [], memory=titles.memory)
        return replace(model, centers=model.encode(list(options.initial_centers)).tolist())
    if titles.history.k:
        dead = of_dead_topics(spectral.space(options.k or titles.history.k)[1], titles.history)
        if dead.any():
            titles = titles[~dead]
            spectral = titles.spectral(options.k)
    space, points, labels = _cluster(spectral, titles, options.k)
    refined, labels = refine(spectral.graph, space, points, labels)
    if refined is not space:
        points = spectral.points(refined)
    weights = influence(titles.copies)
    centers = medoids(points, weights, labels)
    if not name and len(centers):
        # A given k is a promise, so then no starting centre may lose its point.
        refined = refined.calibrated(titles.memory.titles, centers if options.k else centers[:0])
    model = TopicModel(
        options.dictionary, refined, name, points[centers].tolist(), memory=titles.memory
    )
    old = ~titles.history.tonight & (labels != NO_TOPIC)
    if not old.any():
        return model
    block = TitleBlock(points[old], weights[old], np.zeros(old.sum()))
    similarity = assign(refined, block.points, model.centers)[1]
    return replace(
        model, anchors=refined.statistics(block, labels[old], similarity, len(centers)).tolist()
    )


def _terms_model(options: TopicOptions, titles: _Titles, has_words: bool) -> TopicModel:
    space, memory = TermSpace(options.settings.density_threshold), titles.memory
    centers = segment(options.initial_centers, options.dictionary)
    words = np.array(memory.titles, dtype=object)
    eligible = space.can_be_center(words, titles.copies)
    if has_words and eligible.any() and not centers:
        # Term cosines are mostly zero and can't spread seeds, so the semantic space does that.
        titles = titles[eligible]
        _, points, labels = _cluster(titles.spectral(options.k), titles, options.k)
        centers = words[eligible][medoids(points, influence(titles.copies), labels)].tolist()
    return TopicModel(options.dictionary, space, None, centers, memory=memory)


def _cluster(
    spectral: SpectralEmbedding, titles: _Titles, given_k: int | None
) -> tuple[SemanticSpace, np.ndarray, np.ndarray]:
    """Return the space, and the titles' points and rough labels in it."""
    weights, history = influence(titles.copies), titles.history
    k = given_k or choose_k(spectral, weights, history.k)
    space, points = spectral.space(k)
    return space, points, continued_labels(points, weights, history, k, given_k is not None)
