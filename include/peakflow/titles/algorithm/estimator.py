"""The title topics' method as a scikit-learn estimator, on the same code as the Spark jobs."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from peakflow.clusters.ids import IdRegistry
from peakflow.core.estimator_input import as_pandas, python_values
from peakflow.errors import InputError
from peakflow.rows.arrow_rows import ArrowRows
from peakflow.titles.algorithm.clustering.initialization import initial_model
from peakflow.titles.algorithm.clustering.rounds import KMeansLoop, Tally, tally, total_of
from peakflow.titles.algorithm.clustering.sample import Sample
from peakflow.titles.algorithm.description.topics import TopicSample, topic_sample_cap
from peakflow.titles.algorithm.matching import similarity
from peakflow.titles.algorithm.model import BATCH_TITLES, TopicModel, in_batches
from peakflow.titles.algorithm.night import end_night
from peakflow.titles.algorithm.options import TopicOptions
from peakflow.titles.algorithm.state import TopicState
from peakflow.titles.algorithm.stories.model import Stories
from peakflow.titles.algorithm.story_search import find_stories, with_rows
from peakflow.titles.algorithm.text import distinct
from peakflow.titles.algorithm.text.affixes import strip_affixes
from peakflow.titles.algorithm.text.dictionary import Lines
from peakflow.titles.algorithm.text.section_examples import Sections
from peakflow.titles.algorithm.text.segmentation import segment
from peakflow.titles.algorithm.vectors.sentence_embedding import embed
from peakflow.titles.algorithm.vectors.space import NO_TOPIC, Centers, TitleBlock
from peakflow.titles.algorithm.vectors.terms import TermSpace
from peakflow.titles.settings import FILE_SETTINGS, FRESH_START_SETTINGS, TopicSettings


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
    sections : a few example titles or words for each section, by its name; or the path of a CSV
        file with the columns `section` and `example`. Each section is a topic with that name.
    embedding_model : a sentence-transformers model's name or folder.
    warm_start : if true, each later `fit` is the next night, and builds on the earlier ones.

    Attributes
    ----------
    labels_ : each title's topic; -1 if it has no words, or is unrelated to every topic.
    stable_labels_ : each title's topic as an id that lasts across warm fits, or -1.
    story_labels_ : each title's story as an id that lasts across warm fits, or -1.
    similarities_ : each title's similarity to its centre.
    n_clusters_ : the number of topics.
    topics_ : each topic's `name`, `size`, `representative` and `keywords`, and whether it is
        `miscellaneous`, which means that its titles have little in common.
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
        sections: Sections = None,
        embedding_model: str | None = None,
        warm_start: bool = False,
    ) -> None:
        self.k = k
        self.similarity = similarity
        self.max_iterations = max_iterations
        self.density_threshold = density_threshold
        self.synonyms = synonyms
        self.stop_words = stop_words
        self.user_dictionary = user_dictionary
        self.initial_centers = initial_centers
        self.sections = sections
        self.embedding_model = embedding_model
        self.warm_start = warm_start

    def fit(self, X: Iterable[Any], y: None = None) -> Self:
        """Find the topics of a sequence of titles, or of a table's one column."""
        params = python_values(self.get_params())
        del params["warm_start"]
        files = {name: params.pop(name) for name in FILE_SETTINGS}
        options = TopicOptions.read(TopicSettings.parse(params), files.get)
        rows = _titles(X)
        if not rows:
            raise InputError("There are no titles to fit. Give at least one.")
        titles = distinct.collapse(rows)
        last = getattr(self, "model_", None) if self.warm_start else None
        shaping = options.settings.model_dump(include=set(FRESH_START_SETTINGS))
        is_warm = (
            last and options.can_build_on(last) and getattr(self, "_shaping", shaping) == shaping
        )
        model, words, embeddings, block = _start(options, titles, last if is_warm else None)
        model = self._loop(model, block, options.settings.max_iterations)
        labels, similarities = model.place(block.points)
        samples = _topic_samples(titles.originals, block, labels, len(model.centers))
        state = replace(model.state, next_story_id=last.state.next_story_id if last else 1)
        story_ids, state = _stories(state, words, embeddings, titles.keys)
        model, _ = end_night(replace(model, state=state), samples)
        model = _with_stable_ids(model, last.registry if last else IdRegistry())
        self.labels_, self.similarities_ = labels[titles.places], similarities[titles.places]
        self.stable_labels_ = np.array([*model.registry.ids, NO_TOPIC])[self.labels_]
        self.story_labels_, self._shaping = story_ids[titles.places], shaping
        return self._keep(model)

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Return the topic of each title, or -1."""
        return self.place(X)[0]

    def predict_ids(self, X: Iterable[Any]) -> np.ndarray:
        """Return the stable id of each title's topic, or -1."""
        labels, ids = self.predict(X), self.model_.registry.ids
        if len(ids) != self.n_clusters_:
            raise InputError(
                "This model holds no stable ids: it is of an older format, or of a run that was "
                "not published. Use predict, or load the model of a newer published result."
            )
        return np.array([*ids, NO_TOPIC])[labels]

    def predict_stories(self, X: Iterable[Any]) -> np.ndarray:
        """Return the id of each title's story, or -1."""
        check_is_fitted(self)
        dictionary, name = self.model_.dictionary, self.model_.embedding_model
        texts = list(map(dictionary.clean, _titles(X)))
        embeddings = embed(name, texts) if name else None
        return _place(self.model_.state.stories, segment(texts, dictionary), embeddings)

    def place(self, X: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Return the topic of each title, or -1, and its similarity to that topic's centre."""
        check_is_fitted(self)
        points = self.model_.encode(list(map(self.model_.dictionary.clean, _titles(X))))
        return self.model_.place(points)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, in the format that the DAG saves with each result."""
        check_is_fitted(self)
        Path(path).write_bytes(self.model_.to_bytes())

    @classmethod
    def load(cls, source: bytes | str | PathLike[str]) -> Self:
        """Load an estimator that is ready to predict, from a saved model's path or contents."""
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        model = TopicModel.from_bytes(content)
        k = len(model.centers) if model.least_size == 1 else None  # only a chosen k sets a size
        topics = cls(k or None, embedding_model=model.embedding_model)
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
        def tally_all(centers: Centers, previous: Centers) -> Tally:
            starts = range(0, len(block.points), BATCH_TITLES)
            batches = (block[at : at + BATCH_TITLES] for at in starts)
            return total_of(tally(model.space, batch, centers, previous) for batch in batches)

        loop = KMeansLoop(model, tally_all, lambda: block[: distinct.SAMPLE_CAP], model.centers, [])
        moved: list[int] = []
        while len(moved) < max_iterations and not loop.converged:
            moved.append(loop.run_round().moved)
        self.n_iter_, self.converged_, self.moved_ = len(moved), loop.converged, moved
        return loop.finish()[0]


def _titles(X: Any) -> list[str]:
    if isinstance(X, str | bytes):
        raise InputError("Give a sequence of titles. Put a single title in a list.")
    X = as_pandas(X)
    table = np.array(X if hasattr(X, "shape") else list(X), dtype=object)
    if table.size != len(table):
        raise InputError(f"Give one column of titles, not a table of shape {table.shape}.")
    column = table.ravel()
    return [str(title) for title in np.where(pd.isna(column), "", column)]


def _start(
    options: TopicOptions, titles: distinct.DistinctTitles, earlier: TopicModel | None
) -> tuple[TopicModel, list[str], np.ndarray | None, TitleBlock]:
    """Return the starting model, and the titles as words, embeddings and points."""
    name, first = options.settings.embedding_model, slice(distinct.SAMPLE_CAP)
    options = options.with_boilerplate(titles.texts[first], earlier)
    texts = [strip_affixes(text, options.dictionary.boilerplate) for text in titles.texts]
    embeddings = embed(name, texts) if name else None
    sampled = None if embeddings is None else embeddings[first]
    model = initial_model(
        options, Sample(texts[first], titles.weights[first], sampled, len(titles.places)), earlier
    )
    words = segment(texts, model.dictionary)
    points = model.encode_words(words, embeddings)
    return model, words, embeddings, TitleBlock(points, titles.weights, titles.priorities)


def _stories(
    state: TopicState, words: list[str], embeddings: np.ndarray | None, keys: np.ndarray
) -> tuple[np.ndarray, TopicState]:
    """Return each distinct title's story id, and the state with tonight's stories."""
    table = pa.table({"key": keys, "words": pa.array(words, pa.string())})
    if embeddings is not None:
        table = table.append_column("embedding", [[row.tobytes() for row in embeddings]])
    stories, lineages = find_stories(state, ArrowRows.of(table), len(words), 1, state.next_story_id)
    ids, next_id = _place(stories, words, embeddings), 1 + max([state.next_story_id - 1, *lineages])
    stories = with_rows(stories, lineages, np.unique(ids).tolist())
    return ids, replace(state, stories=stories, next_story_id=next_id)


def _place(stories: Stories, words: list[str], embeddings: np.ndarray | None) -> np.ndarray:
    return in_batches(lambda *batch: stories.place(*batch)[0], words, embeddings)


def _with_stable_ids(model: TopicModel, registry: IdRegistry) -> TopicModel:
    continues = model.state.topic_ids[: len(model.topics)]
    signatures = [topic.signature for topic in model.topics]
    return model.with_ids(registry.after(continues, signatures, similarity))


def _topic_samples(
    titles: list[str], block: TitleBlock, labels: np.ndarray, k: int
) -> list[TopicSample]:
    samples = []
    for label in range(k):
        members = np.flatnonzero(labels == label)
        first, size = members[: topic_sample_cap(k)], int(block.weights[members].sum())
        samples.append(TopicSample(size, [titles[row] for row in first], block[first]))
    return samples
