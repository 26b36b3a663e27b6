"""Fit the space and choose the starting centres, on a capped sample of the distinct titles."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

from peakflow.errors import InputError
from peakflow.titles.algorithm.clustering.naive_bayes_refinement import refine
from peakflow.titles.algorithm.clustering.sample import (
    FittedTitles,
    Sample,
    by_language,
    chosen_k_of,
    share_out,
)
from peakflow.titles.algorithm.clustering.topic_count import choose_k
from peakflow.titles.algorithm.clustering.warm_start import continued_labels, of_quiet_topics
from peakflow.titles.algorithm.model import TopicModel
from peakflow.titles.algorithm.options import TopicOptions
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.text.distinct import influence, sample_weights
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.sections import SectionClassifier, SectionSpace
from peakflow.titles.algorithm.vectors.seeding import medoids
from peakflow.titles.algorithm.vectors.semantic import MultilingualSpace, SemanticSpace, as_centers
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, TitleBlock, assign
from peakflow.titles.algorithm.vectors.terms import TermSpace

# With k chosen, fewer rows than this are no topic.
LEAST_TOPIC_SIZE = 3
# That minimum does not apply to a table with fewer titles than this, which may have no such group.
_FEW_ROWS = 10


@dataclass(frozen=True)
class _Start:
    """One language's space and starting centres, and the `places` of the titles that gave them."""

    space: SemanticSpace
    centers: np.ndarray
    anchors: np.ndarray
    places: np.ndarray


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
    state = (earlier.state if earlier else TopicState()).with_tonight(
        words[usable].tolist(), sample.weights[usable].tolist(), embeddings
    )
    rows = sample_weights(sample.weights, sample.rows)[usable]
    remembered = len(state) - len(rows)
    titles = FittedTitles(
        state,
        np.append(sample.weights[usable], np.ones(remembered, int)),
        np.append(rows, np.full(remembered, rows.min(initial=sample.rows))),
        np.arange(len(state)),
    )
    # With several threads, BLAS adds in an order that depends on their number.
    with threadpool_limits(1):
        if options.settings.similarity == "terms" or not usable.any():
            model = _terms_model(options, titles, has_words=usable.any())
        elif options.sections:
            model = _sections_model(options, titles)
        else:
            model = _semantic_model(options, titles, options.k)
    return (
        model
        if options.k or rows.sum() < _FEW_ROWS
        else replace(model, least_size=LEAST_TOPIC_SIZE)
    )


def _sections_model(options: TopicOptions, titles: FittedTitles) -> TopicModel:
    """Train the sections' classifier, and find the topics of the titles that it leaves out."""
    name, state, count = options.settings.embedding_model, titles.state, len(options.sections)
    texts = [text for examples in options.sections.values() for text in examples]
    labels = np.repeat(np.arange(count), list(map(len, options.sections.values())))
    embeddings = state.embedding_matrix()
    every = (
        None if name is None or embeddings is None else np.vstack([embeddings, embed(name, texts)])
    )
    words = state.titles + segment(texts, options.dictionary)
    classifier = SectionClassifier.fit(words, every, labels, options.k)
    is_left = classifier.classify(state.titles, embeddings)[0] == NO_TOPIC
    left, k = titles[is_left], options.k and options.k - count
    model = TopicModel(
        options.dictionary, classifier.space, name, [], set_aside=left.places.tolist()
    )
    if k != 0 and left.history.tonight.any():
        model = _semantic_model(options, left, k and min(k, len(left.places)))
    assert isinstance(model.space, SemanticSpace | MultilingualSpace)
    space = SectionSpace(classifier, model.space)
    axes = as_centers(np.eye(count, count + classifier.subjects.shape[1]))
    width = space.encode(words[:1], every if every is None else every[:1]).shape[1] - axes.shape[1]

    def after(first: np.ndarray, rows: list) -> list:
        return block_diag(first, np.array(rows, int).reshape(len(rows), width)).tolist()

    return replace(
        model,
        space=space,
        centers=after(axes, model.centers),
        anchors=after(0 * axes, model.anchors) if model.anchors else [],
        sections={section: at for at, section in enumerate(options.sections)},
        state=state,
    )


def _semantic_model(options: TopicOptions, titles: FittedTitles, k: int | None) -> TopicModel:
    name = options.settings.embedding_model
    if options.initial_centers:
        space = titles.spectral(k).space(len(options.initial_centers))[0]
        model = TopicModel(options.dictionary, space, name, [], state=titles.state)
        return replace(model, centers=model.encode(list(options.initial_centers)).tolist())
    languages = by_language(titles, k)
    if name and len(languages) > 1:  # the embeddings join the languages in one space
        present = np.concatenate([own.places for own in languages.values()])
        together = titles[np.isin(titles.places, present)]
        starts = [_start(together, k, 0 if k else sum(map(chosen_k_of, languages.values())))]
    else:
        starts = list(map(_start, languages.values(), share_out(k, languages)))
    anchors = block_diag(*(each.anchors for each in starts))
    spaces = {script: each.space for script, each in zip(languages, starts, strict=False)}
    return TopicModel(
        options.dictionary,
        MultilingualSpace(spaces) if len(starts) > 1 else starts[0].space,
        name,
        block_diag(*(each.centers for each in starts)).tolist(),
        anchors=anchors.tolist() if anchors.any() else [],
        set_aside=np.setdiff1d(titles.places, np.concatenate([s.places for s in starts])).tolist(),
        state=titles.state,
    )


def _start(titles: FittedTitles, k: int | None, chosen_k: int = 0) -> _Start:
    """Fit one space and its centres, for k topics or for as many as the titles call for."""
    spectral = titles.spectral(k)
    if titles.history.k:
        quiet = of_quiet_topics(spectral.space(k or titles.history.k)[1], titles.history)
        if quiet.any():
            titles = titles[~quiet]
            spectral = titles.spectral(k)
    weights, history = influence(titles.copies), titles.history
    count = k or chosen_k or choose_k(spectral, weights, history.k)
    space, points = spectral.space(count)
    labels = continued_labels(points, weights, history, count, k is not None)
    refined, labels = refine(spectral.graph, space, points, labels)
    if refined is not space:
        points = spectral.points(refined)
    seeds = medoids(points, weights, labels)
    centers = points[seeds]
    if not titles.state.embeddings and len(centers):
        # A given k must be met, so every title that is a starting centre keeps its point.
        refined = refined.calibrated(titles.state.titles, seeds if k else seeds[:0])
    old = ~history.tonight & (labels != NO_TOPIC)
    block = TitleBlock(points[old], weights[old], np.zeros(old.sum()))
    similarity = assign(refined, block.points, centers.tolist())[1]
    anchors = refined.statistics(block, labels[old], similarity, len(centers))
    return _Start(refined, centers, anchors, titles.places)


def _terms_model(options: TopicOptions, titles: FittedTitles, has_words: bool) -> TopicModel:
    space, state = TermSpace(options.settings.density_threshold), titles.state
    centers = segment(options.initial_centers, options.dictionary)
    words = np.array(state.titles, dtype=object)
    eligible = space.can_be_center(words, titles.copies)
    if has_words and eligible.any() and not centers:
        languages = by_language(titles[eligible], options.k)
        for own, k in zip(languages.values(), share_out(options.k, languages), strict=True):
            # Term cosines are mostly zero and can't spread seeds, so the semantic space does that.
            spectral, weights = own.spectral(k), influence(own.copies)
            count = k or choose_k(spectral, weights, own.history.k)
            points = spectral.space(count)[1]
            labels = continued_labels(points, weights, own.history, count, k is not None)
            centers += words[own.places[medoids(points, weights, labels)]].tolist()
    # Without a word tonight there is no centre, and the earlier topics wait for the next night.
    set_aside = [] if centers else titles.places[~titles.history.tonight].tolist()
    return TopicModel(options.dictionary, space, None, centers, set_aside=set_aside, state=state)
